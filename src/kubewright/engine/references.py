"""What a reference to a declared resource yields: its literal input, else its live value, else a need."""

from kubewright.engine.evaluation import UNKNOWN, Absent, Evaluated, Need, locate
from kubewright.graph import fieldpath
from kubewright.graph.secrets import secret_paths, secret_shapes, shape_of
from kubewright.graph.values import Json, Manifest, Path, dig
from kubewright.providers.base import Resource, Step
from kubewright.providers.cluster import PART_OF
from kubewright.providers.objects.forms import left_to_cluster
from kubewright.readiness.rules import assess
from kubewright.readiness.verdict import Ready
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


def field_of(resource: Resource, step: Step | None, path: Path, optional: bool) -> Evaluated:
    key, node = resource.key, resource.node
    declared = locate(resource.body, path)
    if declared and is_literal(path, dig(resource.body, *declared)) and not _is_left_open(resource, declared):
        return take(resource.record, resource.body, declared)
    if step is None:
        return Evaluated(UNKNOWN, [Need(node)])
    if step.action == "unchanged" and not (step.live or step.record.uid):  # It is missing, and not targeted.
        return Evaluated(UNKNOWN, [Need(node, key, ())])
    if step.applied or step.action == "unchanged":
        if step.live and has_value(step.live, path):
            return _read(resource, step.live, path)
        if path[:1] == ("status",) and not optional:
            return Evaluated(UNKNOWN, [Need(node, key, path)])
        # A controller may still fill it in, as with a claim's volume or an account's token.
        if step.live and "kind" in step.live and not (step.ready or isinstance(assess(step.live), Ready)):
            return Evaluated(UNKNOWN, [Need(node, key)])
        if declared:
            return take(resource.record, resource.body, declared)
        raise Absent(key, path)
    # What a dry-run allocates is false, so only what the object has now and will keep is known.
    if step.live and step.preview and path[:1] not in ((), ("status",)) and path[:2] not in _MOVES_WITH_ANY_WRITE:
        found = locate(step.live, path)
        if found and found != ("metadata",) and dig(step.live, *found) == dig(step.preview, *found):
            return _read(resource, step.live, path)
    return Evaluated(UNKNOWN, [Need(node, key, ())])


def _is_left_open(resource: Resource, path: Path) -> bool:
    """Whether others decide the live value, or a part of it."""
    ignored = (fieldpath.find(resource.body, fieldpath.parse(text)) for text in resource.record.ignored)
    places = [*(place for found in ignored for place, _ in found), *left_to_cluster(resource.key, resource.body)]
    return any(place[: len(path)] == path[: len(place)] for place in places)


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


def _read(resource: Resource, live: Manifest, path: Path) -> Evaluated:
    live = without_bookkeeping(live)
    if (found := locate(live, path)) is None:
        raise Absent(resource.key, path)
    result = take(resource.record, live, found)
    result.reads = {resource.key}
    return result
