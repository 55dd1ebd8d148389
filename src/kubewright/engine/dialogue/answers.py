"""What a running program is told of its resources: the live object or the dry-run, and never a guess."""

from collections.abc import Iterator
from copy import deepcopy

import msgspec

from kubewright.contracts.component import Child
from kubewright.contracts.dialogue import ObjectState
from kubewright.contracts.steps import Resource
from kubewright.engine.resolve import references
from kubewright.engine.resolve.catalog import Catalog
from kubewright.engine.resolve.evaluate import Evaluated
from kubewright.graph import fieldpath
from kubewright.graph.identity import key_of
from kubewright.graph.kinds import ALLOCATED, POD, SERVICE
from kubewright.graph.values import UNKNOWN, Json, Manifest, Path, Secret, Unknown, Value, dig
from kubewright.readiness.rules import assess
from kubewright.readiness.verdict import Ready
from kubewright.ssa import ignored

_SET_BY_A_CREATE = ("uid", "creationTimestamp", "generation", "resourceVersion")
_RANDOM_FIELDS = {SERVICE: ("spec.clusterIPs",), POD: ("spec.volumes", "spec.containers[*].volumeMounts")}
"""Beside the allocated fields, what differs between a dry-run and the write. A Pod's token volume has a random name."""
_COMPLETE = {"conditions": [{"type": "Complete", "status": "True"}]}


def objects(catalog: Catalog, node: int, *, doubts_status: bool) -> list[ObjectState] | None:
    """With `doubts_status`, the status of what is not ready is unknown, as the run is going to wait for it."""
    if catalog.unfinished(node):
        return None
    if read := catalog.read.get(node):
        return [ObjectState(key_of(read.value), marked(read))]
    resources = (catalog.resources[key] for key in catalog.keys.get(node, ()))
    return [
        ObjectState(resource.key, _value_of(catalog, resource, doubts_status), _exists(catalog, resource))
        for resource in resources
        if not catalog.registry.is_marker(resource.record.type)
    ]


def _value_of(catalog: Catalog, resource: Resource, doubts_status: bool) -> Value:
    key, is_manifest = resource.key, catalog.registry.takes_manifest(resource.record.type)
    step, result = catalog.progress.steps.get(key), catalog.progress.results.get(key)
    if result and result.live:
        known = references.without_bookkeeping(result.live)
        if doubts_status and is_manifest and "status" in known and not (resource.record.skip_await or _is_ready(known)):
            known = known | {"status": UNKNOWN}
    elif step and step.action == "unchanged" and step.record.uid:  # A Job that has finished and was collected.
        known = resource.body | {"status": _COMPLETE}
    elif step and step.preview:
        known = _without_allocations(resource, step.preview, step.live if step.action != "create" else None)
    else:
        known = _identity(resource) if is_manifest else resource.body | {"status": UNKNOWN}
    if "stringData" in resource.body and isinstance(known.get("data"), dict):
        known = ignored.with_string_data(key, known, resource.body)
    return marked(references.take(step.record if step else resource.record, known, ()))


def _exists(catalog: Catalog, resource: Resource) -> bool:
    step = catalog.progress.steps.get(resource.key)
    if result := catalog.progress.results.get(resource.key):
        return bool(result.live or result.record.uid)
    return step is not None and step.action not in ("create", "replace")


def _is_ready(live: Manifest) -> bool:
    return isinstance(assess(live), Ready)


def _identity(resource: Resource) -> Manifest:
    """All that is sure of an object that the server has not checked."""
    declared = resource.body["metadata"]
    metadata = dict.fromkeys((*_SET_BY_A_CREATE, "labels", "annotations"), UNKNOWN) | declared
    head = {"apiVersion": resource.body["apiVersion"], "kind": resource.key.kind, "metadata": metadata}
    return dict.fromkeys((*resource.body, "status"), UNKNOWN) | head


def _without_allocations(resource: Resource, dry_run: Manifest, live: Manifest | None) -> Manifest:
    """What a dry-run allocates is thrown away, so only what is declared or live already will be there."""
    result, kind = deepcopy(references.without_bookkeeping(dry_run)), resource.key.group_kind
    for path in (*ALLOCATED.get(kind, ()), *_RANDOM_FIELDS.get(kind, ())):
        for place, value in list(fieldpath.find(result, fieldpath.parse(path))):
            if value not in (dig(resource.body, *place), dig(live, *place)):
                dig(result, *place[:-1])[place[-1]] = UNKNOWN
    if live is None and (uid := result["metadata"].get("uid")):
        for place in list(_places_of(result, uid)):  # As in the labels of a Job's Pods.
            dig(result, *place[:-1])[place[-1]] = UNKNOWN
    result["metadata"] |= dict.fromkeys(_SET_BY_A_CREATE if live is None else ("resourceVersion",), UNKNOWN)
    return result | {"status": UNKNOWN} if "status" in result else result


def _places_of(value: Json, text: str, place: Path = ()) -> Iterator[Path]:
    if value == text:
        yield place
    elif isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _places_of(item, text, (*place, step))


def marked(evaluated: Evaluated) -> Value:
    """The value, with its unknown parts as `Unknown` and its secret parts in `Secret`."""
    secret = set(evaluated.secret)

    def mark(value: Json, place: Path) -> Value:
        if value == UNKNOWN:
            return Unknown()
        if isinstance(value, dict):
            value = {name: mark(item, (*place, name)) for name, item in value.items()}
        elif isinstance(value, list):
            value = [mark(item, (*place, index)) for index, item in enumerate(value)]
        return Secret(value) if place in secret else value

    return mark(evaluated.value, ())


def manifests(children: list[Child]) -> list[Manifest]:
    """Those that a child only embeds, as a chart's hooks are, count too."""
    found = [
        manifest for child in children for manifest in (child.body[child.embedded] if child.embedded else [child.body])
    ]
    return list({msgspec.json.encode(manifest): manifest for manifest in found}.values())
