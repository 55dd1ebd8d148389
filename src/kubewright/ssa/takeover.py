"""Taking an object's fields over from its former managers, so that those that the program lacks are really removed."""

from collections.abc import Collection

from kubewright.graph.values import Json, Manifest
from kubewright.ssa import fields, managers
from kubewright.ssa.fields import Fields, Leaf, leaves, tree_of


def _split(live: Manifest, former: Collection[str]) -> tuple[Fields, list[Manifest]]:
    """All the fields of the former managers, and the other managers' entries."""
    trees, others = [], []
    for entry in live["metadata"].get("managedFields", ()):
        if entry.get("manager") in former and not entry.get("subresource"):
            trees.append(tree := entry.get("fieldsV1", {}))
            if "f:stringData" in tree and live["kind"] == "Secret":
                trees.append({"f:data": tree["f:stringData"]})
        else:
            others.append(entry)
    return fields.union(trees), others


def _without_former(manifest: Manifest, former: Collection[str]) -> Json:
    taken, others = _split(manifest, former)
    return fields.without(manifest, taken, fields.union(entry.get("fieldsV1", {}) for entry in others))


def after_apply(applied: Manifest, sent: Manifest, former: Collection[str]) -> Manifest:
    """From the result of a forced apply, the object once the fields that only its former managers set are gone."""
    result: Manifest = _overlaid(_without_former(applied, former), _empty_lists(sent))
    return result


def instead_of_apply(live: Manifest, sent: Manifest, former: Collection[str]) -> Manifest:
    """The same for a manifest that is invalid beside the old fields, such as one kind of probe in place of another."""
    result: Manifest = _overlaid(_without_former(live, former), sent)
    return result


def _empty_lists(manifest: Manifest) -> Manifest:
    """An apply keeps these, though it does not come to own them."""
    nested = {name: _empty_lists(item) for name, item in manifest.items() if isinstance(item, dict)}
    empty: Manifest = {name: [] for name, item in manifest.items() if item == []}
    return empty | {name: lists for name, lists in nested.items() if lists}


def _overlaid(below: Json, above: Json) -> Json:
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {name: _overlaid(below.get(name), item) for name, item in above.items()}
    return above


def managed_fields(
    live: Manifest, api_version: str, manager: str, former: Collection[str], declared: Fields
) -> list[Manifest]:
    """Give the manager the former managers' fields, so that its next apply removes those that it leaves out.

    A `kubectl edit` or a script that set a declared field loses its share, which would keep that field for ever.
    """
    taken, others = _split(live, former)
    ours = {"manager": manager, "operation": "Apply", "apiVersion": api_version, "fieldsType": "FieldsV1"}
    entries = [ours | {"fieldsV1": fields.union([managers.owned_by(live, manager) or {}, taken])}]
    for entry in others:
        is_update = entry["operation"] == "Update" and entry.get("subresource") != "status"
        if is_update and not managers.is_kubernetes(entry):
            kept = set(leaves(entry.get("fieldsV1"))) - set(leaves(declared))
            # Nor does it keep a list's item, or a map, of which it no longer holds any part.
            kept = {leaf for leaf in kept if leaf[-1] != "." or _holds_part(kept, leaf[:-1])}
            entries.append(entry | {"fieldsV1": tree_of(kept)})
        elif entry.get("manager") != manager:
            entries.append(entry)
    return [entry for entry in entries if entry.get("fieldsV1")]


def _holds_part(held: Collection[Leaf], node: Leaf) -> bool:
    return any(leaf[: len(node)] == node and leaf[-1] != "." for leaf in held)
