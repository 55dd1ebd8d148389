"""Who owns which field, as `metadata.managedFields` tells. Pure."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, TypeAlias

import msgspec

from kubewright.graph.fieldpath import FieldPath, Item, find
from kubewright.graph.values import Json, Manifest, Path

Fields: TypeAlias = dict[str, Any]
"""A tree in the FieldsV1 form: `f:name` is a field, `k:{...}` a keyed item, `v:...` a set's member, `.` the node."""

_BY_HAND = ("kubectl", "k9s", "node-fetch", "Mozilla", "dashboard", "headlamp")
_DEPLOY_TOOLS = ("helm", "pulumi-", "Terraform", "terraform-provider-", "HashiCorp")
_KUBERNETES = (
    *("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "k3s"),
    *("cloud-controller-manager", "clusterrole-aggregation-controller"),
)
_KUBECTL_APPLY = (
    "kubectl",
    "kubectl-client-side-apply",
    "kubectl-create",
    "kubectl-last-applied",
    "before-first-apply",
)


def entries(live: Manifest) -> list[Manifest]:
    """Leaves out those about status."""
    return [entry for entry in live["metadata"].get("managedFields", ()) if entry.get("subresource") != "status"]


def owned_by(live: Manifest, manager: str) -> Fields | None:
    for entry in live["metadata"].get("managedFields", ()):
        if entry.get("manager") == manager and entry["operation"] == "Apply":
            fields: Fields = entry.get("fieldsV1", {})
            return fields
    return None


def is_person(manager: str) -> bool:
    return manager.startswith(_BY_HAND)


def is_kubernetes(entry: Manifest) -> bool:
    """Whether the control plane or a node wrote this entry."""
    return entry.get("manager") in _KUBERNETES


def is_deploy_tool(entry: Manifest) -> bool:
    """Whether adoption takes over this entry's fields."""
    manager = entry.get("manager", "")
    return not entry.get("subresource") and (manager in _KUBECTL_APPLY or manager.startswith(_DEPLOY_TOOLS))


def union(trees: Iterable[Fields]) -> Fields:
    merged: Fields = {}
    for tree in trees:
        for step, below in tree.items():
            both = merged.get(step, below), below
            # An empty tree stands for the node itself, which beside others is spelled ".".
            merged[step] = union(one or {".": {}} for one in both) if step in merged and any(both) else below
    return merged


def merged(many: Iterable[Manifest]) -> list[Manifest]:
    """One entry for each manager, as the server tells them apart, and none that holds nothing."""
    found: dict[tuple[str | None, ...], Manifest] = {}
    for entry in many:
        version = entry.get("apiVersion") if entry.get("operation") == "Update" else None
        first = found.setdefault((*map(entry.get, ("manager", "operation", "subresource")), version), dict(entry))
        first["fieldsV1"] = union((first.get("fieldsV1", {}), entry.get("fieldsV1", {})))
    return [entry for entry in found.values() if entry["fieldsV1"]]


@cache
def _decoded(step: str) -> Json:
    return msgspec.json.decode(step[2:])


def step_for(fields: Fields, item: Json) -> str | None:
    for step in fields:
        if step[0] == "k":
            if isinstance(item, dict) and all(item.get(name, value) == value for name, value in _decoded(step).items()):
                return step
        elif step[0] == "v" and _decoded(step) == item:
            return step
    return None


def project(value: Json, fields: Fields) -> Json:
    """The part of `value` that `fields` covers. It shares its leaves with `value`."""
    if not fields:
        return value
    if isinstance(value, dict):
        return {
            name: project(value[name], below) if below else value[name]
            for step, below in fields.items()
            if (name := step[2:]) in value
        }
    if isinstance(value, list):
        return [project(item, fields[step]) for item in value if (step := step_for(fields, item))]
    return value


def without(value: Json, fields: Fields, kept: Fields) -> Json:
    """`value` less what `fields` covers and `kept` does not."""

    def goes(step: str | None) -> bool:
        return step in fields and step not in kept and ("." in fields[step] or not fields[step])

    def rest(item: Json, step: str | None) -> Json:
        return without(item, fields[step], kept.get(step, {})) if step in fields else item

    if isinstance(value, dict):
        return {name: rest(item, f"f:{name}") for name, item in value.items() if not goes(f"f:{name}")}
    if isinstance(value, list):
        steps = [step_for(fields, item) for item in value]
        return [rest(item, step) for item, step in zip(value, steps, strict=True) if not goes(step)]
    return value


def covers(fields: Fields, value: Json, path: Path) -> bool:
    """Whether `fields` holds what stands at `path` in `value`, some of it, or an atomic value around it."""
    for place in path:
        value = value[place]
        step = f"f:{place}" if isinstance(place, str) else step_for(fields, value)
        if step not in fields:
            return False
        fields = fields[step]
        if not fields:
            break
    return True


def managers_of(live: Manifest, path: FieldPath) -> list[str]:
    places = [place for place, _ in find(live, path)]
    return [
        entry.get("manager", "")
        for entry in entries(live)
        if any(covers(entry.get("fieldsV1", {}), live, place) for place in places)
    ]


def paths_beyond(fields: Fields, others: Fields, path: FieldPath = ()) -> Iterator[FieldPath]:
    """The outermost things that `fields` holds and `others` does not."""
    for step, below in fields.items():
        if step[0] == "f":
            here: FieldPath = (*path, step[2:])
        elif step[0] == "k":
            here = (*path, Item(tuple((name, str(value)) for name, value in _decoded(step).items())))
        else:
            if step[0] == "v" and step not in others:
                yield path
            continue
        if step not in others and (not below or step[0] == "k"):
            yield here
        else:
            yield from paths_beyond(below, others.get(step, {}), here)
