"""Putting an object's change into words and fields for the plan. Pure."""

from collections.abc import Collection, Iterable

from kubewright.graph.diff import Difference, differences
from kubewright.graph.fieldpath import spell
from kubewright.graph.plan import FieldChange
from kubewright.graph.secrets import Shape
from kubewright.graph.values import Json, Manifest
from kubewright.providers.cluster import PART_OF
from kubewright.providers.objects import fields
from kubewright.providers.objects.forms import counterpart
from kubewright.state.document import Record

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_NOT_COMPARED = ("managedFields", "resourceVersion", "generation", "uid", "creationTimestamp")
_BOOKKEEPING = (PART_OF, LAST_APPLIED, "deprecated.daemonset.template.generation")
_NOT_BY_HAND = (LAST_APPLIED, "kubectl.kubernetes.io/restartedAt", "kubernetes.io/metadata.name")
_MOST_NAMED = 5


def some(names: Iterable[object]) -> str:
    """The first few, and a count of the rest."""
    words = list(map(str, names))
    return ", ".join(words[:_MOST_NAMED]) + (f" and {len(words) - _MOST_NAMED} more" if words[_MOST_NAMED:] else "")


def comparable(value: Manifest, with_status: bool = False) -> Manifest:
    metadata = {name: item for name, item in value.get("metadata", {}).items() if name not in _NOT_COMPARED}
    for field in ("labels", "annotations"):
        metadata[field] = {name: text for name, text in metadata.get(field, {}).items() if name not in _BOOKKEEPING}
    left_out = ("apiVersion", "kind") if with_status else ("apiVersion", "kind", "status")
    return {name: item for name, item in value.items() if name not in left_out} | {"metadata": metadata}


def compare(live: Manifest, after: Manifest, form: Manifest) -> list[Difference]:
    return list(differences(comparable(live, "status" in form), comparable(after, "status" in form)))


def compare_locally(live: Manifest, form: Manifest, manager: str) -> list[Difference]:
    """Without the server: what the form sets otherwise, and what we own and it no longer sets."""
    owned = fields.project(live, fields.owned_by(live, manager) or {"f:kind": {}})
    return compare(_overlaid(_as_shaped(live, form), owned), form, form)


def _as_shaped(live: Json, form: Json) -> Json:
    """`live`, less the fields that `form` does not mention."""
    if isinstance(live, dict) and isinstance(form, dict):
        # The server leaves out what is false or empty.
        mentioned = {name: item for name, item in form.items() if name in live or not item}
        return {name: _as_shaped(live.get(name, item), item) for name, item in mentioned.items()}
    if isinstance(live, list) and isinstance(form, list):
        declared = {place[0]: item for index, item in enumerate(form) if (place := counterpart(form, (index,), live))}
        return [_as_shaped(item, declared.get(index, item)) for index, item in enumerate(live)]
    return live


def _overlaid(base: Json, extra: Json) -> Json:
    if isinstance(base, dict) and isinstance(extra, dict):
        return extra | {name: _overlaid(item, extra.get(name)) for name, item in base.items()}
    if isinstance(base, list) and isinstance(extra, list) and len(base) == len(extra):
        return list(map(_overlaid, base, extra))
    return base


def attributed(
    found: list[Difference], live: Manifest, owners: Collection[str], secret: Collection[Shape]
) -> list[FieldChange]:
    """A field is drift where none of its rightful owners holds it."""

    def culprit(difference: Difference) -> str | None:
        managers = fields.managers_of(live, difference.path)
        return managers[0] if managers and not any(manager in owners for manager in managers) else None

    return [difference.shown(secret, culprit(difference)) for difference in found]


def added_by_hand(live: Manifest, manager: str, former: Collection[str] = ()) -> list[str]:
    """Notes on the fields that people set and that an apply leaves in place."""
    notes = []
    for entry in live["metadata"].get("managedFields", ()):
        name = entry.get("manager", "")
        if fields.is_person(name) and name not in former and entry.get("subresource") != "status":
            paths = fields.paths_beyond(entry.get("fieldsV1", {}), fields.owned_by(live, manager) or {})
            if kept := [spell(path) for path in paths if path[-1] not in _NOT_BY_HAND]:
                notes.append(f"{entry['manager']} set fields that the program does not, and they stay: {some(kept)}")
    return notes


def drift_of(live: Manifest, record: Record, manager: str) -> str:
    """From state alone, which knows that owned values changed but not what they were."""
    if live["metadata"]["uid"] != record.uid:
        return "deleted and made again"
    others = [entry for entry in fields.entries(live) if entry.get("manager") != manager]
    people = [entry for entry in others if fields.is_person(entry.get("manager", ""))]
    latest = max(people or others, key=lambda entry: entry.get("time", ""), default=None)
    return f"changed, last by {latest['manager']}" if latest else "changed"
