"""What Helm's annotations ask of a hook, and the order in which hooks run. Pure."""

import re
from collections.abc import Iterable

from kubewright.graph.values import Manifest, dig

TIMEOUT = 300.0
"""Helm's, for each hook and each wait."""
HOOK = "helm.sh/hook"
BEFORE_CREATION, ON_SUCCESS, ON_FAILURE = "before-hook-creation", "hook-succeeded", "hook-failed"

_EVENTS = {f"{time}-{verb}" for time in ("pre", "post") for verb in ("install", "upgrade", "delete", "rollback")}
_EVENTS |= {"test", "test-success"}


def _words(manifest: Manifest, annotation: str) -> set[str]:
    text = dig(manifest, "metadata", "annotations", annotation) or ""
    return {word.strip().lower() for word in text.split(",")} - {""}


def is_kept(manifest: Manifest) -> bool:
    return "keep" in _words(manifest, "helm.sh/resource-policy")


def delete_policies(hook: Manifest) -> set[str]:
    return _words(hook, "helm.sh/hook-delete-policy") or {BEFORE_CREATION}


def weight(hook: Manifest) -> int:
    text = dig(hook, "metadata", "annotations", "helm.sh/hook-weight") or ""
    return int(text) if re.fullmatch(r"[-+]?[0-9]{1,18}", text) else 0


def hooks_for(event: str, hooks: Iterable[Manifest]) -> list[Manifest]:
    """By weight, then name, then as Helm printed them, which is by kind. An unknown event drops its whole hook."""
    chosen = (hook for hook in hooks if event in (events := _words(hook, HOOK)) and events <= _EVENTS)
    return sorted(chosen, key=lambda hook: (weight(hook), hook["metadata"]["name"]))
