"""The differences between a live object and what it will become, and who caused them."""

from collections.abc import Collection, Iterable

from kubewright.graph.diff import Difference, differences
from kubewright.graph.fieldpath import find, spell
from kubewright.graph.kinds import LAST_APPLIED
from kubewright.graph.values import Json, Manifest, overlap
from kubewright.graph.words import first_few
from kubewright.ssa import fields, managers
from kubewright.ssa.normalize import counterpart

_SERVER_METADATA = ("managedFields", "resourceVersion", "generation", "uid", "creationTimestamp")
_BOOKKEEPING = (managers.PART_OF, LAST_APPLIED, "deprecated.daemonset.template.generation")


def comparable(manifest: Manifest, with_status: bool = False) -> Manifest:
    """The manifest without what the server and deploy tools keep for themselves."""
    metadata = {name: item for name, item in manifest.get("metadata", {}).items() if name not in _SERVER_METADATA}
    for field in ("labels", "annotations"):
        metadata[field] = {name: text for name, text in metadata.get(field, {}).items() if name not in _BOOKKEEPING}
    left_out = ("apiVersion", "kind") if with_status else ("apiVersion", "kind", "status")
    return {name: item for name, item in manifest.items() if name not in left_out} | {"metadata": metadata}


def with_dry_run(live: Manifest, result: Manifest, sent: Manifest) -> list[Difference]:
    """Compare a live object with the result of a dry-run. The status counts only if it was sent."""
    return list(differences(comparable(live, "status" in sent), comparable(result, "status" in sent)))


def locally(live: Manifest, manifest: Manifest, manager: str) -> list[Difference]:
    """Estimate without the server: the values that differ, and the manager's fields that the manifest lacks."""
    before = _filled_in(_narrowed(live, manifest), managers.owned_values(live, manager))
    return with_dry_run(before, manifest, manifest)


def confirmed(estimated: Iterable[Difference], live: Manifest, result: Manifest) -> list[Difference]:
    """Those of the estimated differences that remain, at least in part, in the server's result."""
    real = [field.path for field in with_dry_run(live, result, {})]
    return [field for field in estimated if any(overlap(path, field.path) for path in real)]


def _narrowed(live: Json, declared: Json) -> Json:
    """`live` without the fields that `declared` does not mention."""
    if isinstance(live, dict) and isinstance(declared, dict):
        # The server leaves out what is false or empty.
        mentioned = {name: item for name, item in declared.items() if name in live or not item}
        return {name: _narrowed(live.get(name, item), item) for name, item in mentioned.items()}
    if isinstance(live, list) and isinstance(declared, list):
        places = ((counterpart(declared, (index,), live), item) for index, item in enumerate(declared))
        by_live_index = {place[0]: item for place, item in places if place}
        return [_narrowed(item, by_live_index.get(index, item)) for index, item in enumerate(live)]
    return live


def _filled_in(base: Json, extra: Json) -> Json:
    """`base`, with the fields of `extra` that it lacks."""
    if isinstance(base, dict) and isinstance(extra, dict):
        return extra | {name: _filled_in(item, extra.get(name)) for name, item in base.items()}
    if isinstance(base, list) and isinstance(extra, list) and len(base) == len(extra):
        return list(map(_filled_in, base, extra))
    return base


def with_drift(found: Iterable[Difference], live: Manifest, owners: Collection[str]) -> tuple[Difference, ...]:
    """Name the manager of each differing field that none of its rightful owners holds."""

    def attributed(difference: Difference) -> Difference:
        holders = managers.managers_of(live, difference.path)
        is_drift = holders and not any(holder in owners for holder in holders)
        return difference._replace(drift=holders[0]) if is_drift else difference

    return tuple(map(attributed, found))


def manual_field_notes(live: Manifest, declared: Manifest, manager: str, former: Collection[str]) -> tuple[str, ...]:
    """Describe the fields that people set and that an apply leaves in place."""
    notes = []
    for entry in live["metadata"].get("managedFields", ()):
        name = entry.get("manager", "")
        if managers.is_person(name) and name not in former and entry.get("subresource") != "status":
            paths = fields.paths_beyond(entry.get("fieldsV1", {}), managers.owned_by(live, manager) or {})
            undeclared = (path for path in paths if not any(find(declared, path)))
            if kept := [spell(path) for path in undeclared if path[-1] not in managers.NOT_EDITS]:
                notes.append(f"{name} set fields that the program does not, and they stay: {first_few(kept)}")
    return tuple(notes)


def describe_drift(live: Manifest, recorded_uid: str, manager: str) -> str:
    """State knows that owned values changed but not what they were, so this can only name the likely editor."""
    if live["metadata"]["uid"] != recorded_uid:
        return "deleted and recreated"
    others = [entry for entry in managers.entries(live) if entry.get("manager") != manager]
    people = [entry for entry in others if managers.is_person(entry.get("manager", ""))]
    latest = max(people or others, key=lambda entry: entry.get("time", ""), default=None)
    return f"changed, last by {latest['manager']}" if latest else "changed"
