"""Edits by hand, and defaults, that cannot stand beside what is declared, as a `value` beside a `valueFrom`.

An apply would keep both and be refused, so the stack first takes those fields, and its apply then drops them.
"""

import re
from collections.abc import Collection

from kubewright.graph.diff import keyed
from kubewright.graph.values import Json, Manifest
from kubewright.kube.errors import ApiError
from kubewright.providers.objects import fields
from kubewright.providers.objects.fields import Fields
from kubewright.providers.objects.lending import Leaf, leaves, tree_of


def _is_edit(entry: Manifest) -> bool:
    return entry["operation"] == "Update" and fields.is_person(entry.get("manager", ""))


def in_the_way(live: Manifest, error: ApiError) -> set[Leaf]:
    """What people set next to the fields that a refusal blames, and a `rollingUpdate` that it blames."""
    blamed = [re.sub(r"\[.*?\]", "", cause.field) for cause in error.causes if error.status == 422]
    paths = [tuple(f"f:{name}" for name in field.split(".")) for field in blamed]
    parents = {path[:-1] for path in paths if path[2:]}

    def is_near(leaf: Leaf) -> bool:
        names = tuple(step for step in leaf if step[0] == "f")
        return any(names[: len(parent)] == parent for parent in parents)

    edited = (leaf for entry in fields.entries(live) if _is_edit(entry) for leaf in leaves(entry.get("fieldsV1")))
    return {*filter(is_near, edited), *((*path, ".") for path in paths if path[-1] == "f:rollingUpdate")}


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


def applied_without(live: Manifest, form: Manifest, taken: set[Leaf], owners: Collection[str]) -> Manifest:
    """What the apply will make of the object, less the server's defaults."""
    trees = [(entry.get("manager"), entry.get("fieldsV1", {})) for entry in fields.entries(live)]
    ours = fields.union([tree_of(taken), *(tree for name, tree in trees if name in owners)])
    theirs = tree_of({leaf for name, tree in trees if name not in owners for leaf in leaves(tree)} - taken)
    merged: Manifest = _merged(fields.without(live, ours, theirs), form)
    return merged


def _merged(below: Json, above: Json) -> Json:
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {name: _merged(below.get(name), item) for name, item in above.items()}
    if isinstance(below, list) and isinstance(above, list) and (by_key := keyed(below, above)):
        old, new = by_key
        return [_merged(old.pop(key, None), item) for key, item in new.items()] + list(old.values())
    return above
