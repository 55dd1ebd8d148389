"""Defaults that the server derives from other fields. Nobody owns one, so an apply would leave it behind, outdated."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from kubewright.graph import fieldpath
from kubewright.graph.identity import Key
from kubewright.graph.kinds import (
    CRD,
    DAEMON_SET,
    DEPLOYMENT,
    JOB,
    POD,
    POD_TEMPLATES,
    SERVICE,
    STATEFUL_SET,
)
from kubewright.graph.values import Json, Manifest, Path, dig
from kubewright.ssa import managers
from kubewright.ssa.normalize import counterpart


class _Derived(NamedTuple):
    parent: str
    field: str
    basis: Callable[[Manifest], Json]
    """From the map that holds the field, what decides its default."""


def _is_latest(image: Json) -> bool:
    name, _, digest = str(image).partition("@")
    tag = name.rpartition("/")[2].partition(":")[2]
    return tag == "latest" or not (tag or digest)


def _rolls(strategy: Manifest) -> bool:
    return (strategy.get("type") or "RollingUpdate") == "RollingUpdate"


def _has_source(volume: Manifest) -> bool:
    return bool(volume.keys() - {"name", "emptyDir"})


def _of_pod_template(path: Path) -> list[_Derived]:
    spec = fieldpath.spell((*path, "spec"))
    return [
        _Derived(f"{spec}.containers[*]", "imagePullPolicy", lambda container: _is_latest(container.get("image"))),
        _Derived(f"{spec}.initContainers[*]", "imagePullPolicy", lambda container: _is_latest(container.get("image"))),
        _Derived(f"{spec}.volumes[*].image", "pullPolicy", lambda source: _is_latest(source.get("reference"))),
        _Derived(f"{spec}.volumes[*]", "emptyDir", _has_source),
    ]


_OF_KINDS = {
    DAEMON_SET: [_Derived("spec.updateStrategy", "rollingUpdate", _rolls)],
    DEPLOYMENT: [_Derived("spec.strategy", "rollingUpdate", _rolls)],
    ("networking.k8s.io", "NetworkPolicy"): [_Derived("spec", "policyTypes", lambda spec: bool(spec.get("egress")))],
    CRD: [
        _Derived("spec.names", "listKind", lambda names: names.get("kind")),
        _Derived("spec.names", "singular", lambda names: names.get("kind")),
    ],
    JOB: [_Derived("spec", "podReplacementPolicy", lambda spec: "podFailurePolicy" in spec)],
    SERVICE: [_Derived("spec", "internalTrafficPolicy", lambda spec: spec.get("type") == "ExternalName")],
    STATEFUL_SET: [_Derived("spec.updateStrategy", "rollingUpdate", _rolls)],
}


def outdated(key: Key, manifest: Manifest, live: Manifest) -> Iterator[Path]:
    """Where `live` has a default that follows from something that the manifest changes."""
    # A Pod's spec is immutable, and a default is no reason to replace it.
    template = POD_TEMPLATES.get(key.group_kind) if key.group_kind != POD else None
    for derived in (*_OF_KINDS.get(key.group_kind, ()), *(_of_pod_template(template) if template else ())):
        for place, declared in fieldpath.find(manifest, fieldpath.parse(derived.parent)):
            theirs = counterpart(manifest, place, live)
            current = dig(live, *theirs) if theirs else None
            if not (theirs and isinstance(declared, dict) and isinstance(current, dict)):
                continue
            default, is_left_behind = (*theirs, derived.field), derived.field in current.keys() - declared.keys()
            is_outdated = is_left_behind and derived.basis(declared) != derived.basis(current)
            if is_outdated and not managers.managers_of(live, default):
                yield default


def set_ip_family_policy(key: Key, manifest: Manifest, live: Manifest, owners: Collection[str]) -> None:
    """A headless Service's default follows from its selector, and the server keeps the old one unless it is told."""
    spec = dig(manifest, "spec")
    if key.group_kind != SERVICE or not dig(spec, "clusterIP") == dig(live, "spec", "clusterIP") == "None":
        return
    holders = set(managers.managers_of(live, ("spec", "ipFamilyPolicy")))
    is_outdated = bool(spec.get("selector")) != bool(live["spec"].get("selector"))
    if (holders or is_outdated) and holders <= set(owners) and not spec.get("ipFamilies"):
        spec.setdefault("ipFamilyPolicy", "SingleStack" if spec.get("selector") else "RequireDualStack")
