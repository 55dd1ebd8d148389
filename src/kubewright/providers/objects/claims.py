"""The claims that a StatefulSet makes from its templates, and what a change to it means for them. Pure."""

import re
from decimal import Decimal

from msgspec import UNSET

from kubewright.graph.diff import Difference
from kubewright.graph.identity import Key
from kubewright.graph.kinds import CLAIM, STATEFUL_SET
from kubewright.graph.values import Json, Manifest, dig

_UNITS = {f"{letter}i": Decimal(1024) ** power for power, letter in enumerate("KMGTPE", 1)} | {
    letter: Decimal(1000) ** power for power, letter in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)
}
_ADDED = (
    (("apiVersion",), "v1"),
    (("kind",), "PersistentVolumeClaim"),
    (("status",), {"phase": "Pending"}),
    (("metadata", "creationTimestamp"), None),
    (("spec", "volumeMode"), "Filesystem"),
)


def templates(stateful_set: Manifest) -> dict[str, Manifest]:
    return {dig(one, "metadata", "name"): one for one in dig(stateful_set, "spec", "volumeClaimTemplates") or ()}


def request(claim: Manifest) -> Json:
    return dig(claim, "spec", "resources", "requests", "storage")


def size(claim: Manifest) -> Decimal:
    """In bytes, of a claim or template that the server has accepted."""
    text = str(request(claim) or 0).strip()
    number = text.rstrip("inumkKMGTPE")
    return Decimal(number or 0) * _UNITS[text[len(number) :]]


def is_servers(difference: Difference) -> bool:
    """Whether it is only something that the server adds to every template."""
    in_template = difference.path[:2] == ("spec", "volumeClaimTemplates") and difference.after is UNSET
    return in_template and (difference.path[3:], difference.before) in _ADDED


def made_from(template: str, key: Key, claim: Manifest) -> bool:
    """Those of ordinals that were scaled away count too, as they come back into use."""
    return bool(re.fullmatch(re.escape(f"{template}-{key.name}-") + r"\d+", claim["metadata"]["name"]))


def ordinals(stateful_set: Manifest) -> range:
    start, replicas = dig(stateful_set, "spec", "ordinals", "start"), dig(stateful_set, "spec", "replicas")
    first = start if isinstance(start, int) else 0
    return range(first, first + (replicas if isinstance(replicas, int) else 1))


def scaled_away(key: Key, before: Manifest, after: Manifest) -> list[str]:
    """The claims that the controller deletes with the Pods that `after` no longer has."""
    policy = dig(after, "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled")
    if key.group_kind != STATEFUL_SET or policy != "Delete":
        return []
    gone = [ordinal for ordinal in ordinals(before) if ordinal not in ordinals(after)]
    names = (f"{template}-{key.name}-{ordinal}" for template in templates(before) for ordinal in gone)
    return [str(Key(*CLAIM, key.namespace, name, key.cluster)) for name in names]
