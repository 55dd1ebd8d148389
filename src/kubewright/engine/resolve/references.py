"""What a reference to a declared resource yields: its literal input, else its live value, else a need."""

from kubewright.contracts.steps import Resource
from kubewright.contracts.view import Progress
from kubewright.engine.resolve.evaluate import Absent, Evaluated, Need, locate
from kubewright.graph import fieldpath
from kubewright.graph.diff import same
from kubewright.graph.secrets import secret_paths, secret_shapes, shape_of
from kubewright.graph.values import UNKNOWN, Json, Manifest, Path, dig, overlap
from kubewright.readiness.rules import assess
from kubewright.readiness.verdict import Ready
from kubewright.ssa import ignored
from kubewright.ssa.managers import PART_OF
from kubewright.ssa.normalize import server_filled
from kubewright.state.document import Record

# The server adds nothing to these maps that a program would want.
_LITERAL_MAPS = ("labels", "annotations", "matchLabels", "selector", "data", "stringData")
_MOVES_WITH_ANY_WRITE = (("metadata", "resourceVersion"), ("metadata", "managedFields"))


def is_literal(path: Path, value: Json) -> bool:
    """Whether a declared value is also the live one, so that a reference to it need not wait."""
    whole = isinstance(value, dict | list) and path[-1:] not in [(name,) for name in _LITERAL_MAPS]
    return not whole and path[:1] != ("status",)


def has_value(live: Manifest | None, path: Path) -> bool:
    """A status counts only once it speaks of the object's current generation."""
    observed, generation = dig(live, "status", "observedGeneration"), dig(live, "metadata", "generation")
    stale = (
        path[:1] == ("status",) and isinstance(observed, int) and isinstance(generation, int) and observed < generation
    )
    return live is not None and not stale and locate(live, path) is not None


def field_of(resource: Resource, progress: Progress, path: Path, optional: bool) -> Evaluated:
    key, node = resource.key, resource.node
    declared = locate(resource.body, path)
    step = progress.steps.get(key)
    record = step.record if step else resource.record  # Planning may add ignored fields and secret ones.
    if declared and dig(resource.body, *declared) == "" and progress.has_cluster:
        if step is None:
            return Evaluated(UNKNOWN, [Need(node)])
        filled, after = (_as_declared(resource, form, path) for form in (step.live, step.preview))
        stays = step.action == "unchanged" or dig(after, *declared) == dig(filled, *declared)
        if filled and dig(filled, *declared) and stays:
            return _read(record, filled, path)
    if (
        declared
        and is_literal(path, dig(resource.body, *declared))
        and not _is_set_by_others(resource, record, declared)
    ):
        return take(record, resource.body, declared)
    if step is None:
        return Evaluated(UNKNOWN, [Need(node)])
    if (result := progress.results.get(key)) is None:
        # Values that a dry-run allocates, such as clusterIP, are not persisted. So only what stays as it is is known.
        may_stay = path[:1] not in ((), ("status",)) and path[:2] not in _MOVES_WITH_ANY_WRITE
        before, after = _as_declared(resource, step.live, path), _as_declared(resource, step.preview, path)
        found = locate(before, path) if may_stay and after else None
        if before and found and found != ("metadata",) and same(dig(before, *found), dig(after, *found)):
            return _read(step.record, before, path)
        return Evaluated(UNKNOWN, [Need(node, key, ())])
    live = _as_declared(resource, result.live, path)
    if step.action == "unchanged" and not (live or result.record.uid):  # It is missing, and not targeted.
        return Evaluated(UNKNOWN, [Need(node, key, ())])
    if live and has_value(live, path):
        return _read(result.record, live, path)
    if path[:1] == ("status",) and not optional:
        return Evaluated(UNKNOWN, [Need(node, key, path)])
    # A controller may still fill it in, as with a PVC's volume or an account's token.
    if live and "kind" in live and not (key in progress.ready or isinstance(assess(live), Ready)):
        return Evaluated(UNKNOWN, [Need(node, key)])
    # The server leaves out what is false or empty. Any other value of an ignored field is gone.
    if declared and not (live and dig(resource.body, *declared) and _is_set_by_others(resource, record, declared)):
        return take(resource.record, resource.body, declared)
    raise Absent(key, path)


def _as_declared(resource: Resource, live: Manifest | None, path: Path) -> Manifest | None:
    """A Secret's `stringData` is never stored, so a reference to it reads `data`."""
    if live and path[:1] == ("stringData",):
        return ignored.with_string_data(resource.key, live, resource.body)
    return live


def _is_set_by_others(resource: Resource, record: Record, path: Path) -> bool:
    """A reference to an ignored or server-filled field reads the live value."""
    matches = (fieldpath.find(resource.body, spelled) for spelled in ignored.spellings(resource.key, record.ignored))
    places = [*(place for found in matches for place, _ in found), *server_filled(resource.key, resource.body)]
    return any(overlap(place, path) for place in places)


def take(record: Record, manifest: Manifest, path: Path) -> Evaluated:
    """What stands at a path that exists, with its secret parts marked."""
    value = dig(manifest, *path)
    shapes = {*record.secret, *secret_shapes(record.key.group_kind)}
    return Evaluated(value, [], list(secret_paths(value, shapes, shape_of(manifest, path))))


def without_bookkeeping(live: Manifest) -> Manifest:
    if not isinstance(live.get("metadata"), dict):
        return live
    metadata = {name: value for name, value in live["metadata"].items() if name != "managedFields"}
    if "labels" in metadata:
        metadata["labels"] = {name: value for name, value in metadata["labels"].items() if name != PART_OF}
    return live | {"metadata": metadata}


def _read(record: Record, live: Manifest, path: Path) -> Evaluated:
    live = without_bookkeeping(live)
    if (found := locate(live, path)) is None:
        raise Absent(record.key, path)
    result = take(record, live, found)
    result.reads = {record.key}
    return result
