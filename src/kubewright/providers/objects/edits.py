"""Edits by hand that cannot stand beside what is declared, such as a `value` in place of a `valueFrom`.

An apply would keep both and be refused, so the stack first takes those fields, and its apply then drops them.
"""

import re

from kubewright.graph.diff import keyed
from kubewright.graph.values import Json, Manifest
from kubewright.kube.errors import ApiError
from kubewright.providers.objects import fields
from kubewright.providers.objects.fields import Fields
from kubewright.providers.objects.lending import Leaf, leaves, tree_of


def _is_edit(entry: Manifest) -> bool:
    return entry["operation"] == "Update" and fields.is_person(entry.get("manager", ""))


def in_the_way(live: Manifest, error: ApiError) -> set[Leaf]:
    """What people set next to the fields that a refusal blames."""
    blamed = (re.sub(r"\[.*?\]", "", cause.field).split(".")[:-1] for cause in error.causes if error.status == 422)
    parents = [[f"f:{name}" for name in names] for names in blamed if names[1:]]
    edited = (leaf for entry in fields.entries(live) if _is_edit(entry) for leaf in leaves(entry.get("fieldsV1")))
    return {
        leaf for leaf in edited if any([step for step in leaf if step[0] == "f"][: len(one)] == one for one in parents)
    }


def handed_over(live: Manifest, taken: set[Leaf], manager: str) -> list[Manifest]:
    """The managedFields in which these belong to the manager."""
    entries = []
    for entry in live["metadata"]["managedFields"]:
        held: Fields = entry.get("fieldsV1", {})
        if (entry.get("manager"), entry["operation"]) == (manager, "Apply"):
            held = fields.union([held, tree_of(taken)])
        elif _is_edit(entry):
            held = tree_of(set(leaves(held)) - taken)
        entries += [entry | {"fieldsV1": held}] * bool(held)
    return entries


def applied_without(live: Manifest, form: Manifest, taken: set[Leaf], manager: str) -> Manifest:
    """What the apply will make of the object, less the server's defaults."""
    trees = [(entry.get("manager"), entry["fieldsV1"]) for entry in handed_over(live, taken, manager)]
    ours = fields.union(tree for name, tree in trees if name == manager)
    theirs = fields.union(tree for name, tree in trees if name != manager)
    merged: Manifest = _merged(fields.without(live, ours, theirs), form)
    return merged


def _merged(below: Json, above: Json) -> Json:
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {name: _merged(below.get(name), item) for name, item in above.items()}
    if isinstance(below, list) and isinstance(above, list) and (by_key := keyed(below, above)):
        old, new = by_key
        return [_merged(old.pop(key, None), item) for key, item in new.items()] + list(old.values())
    return above
