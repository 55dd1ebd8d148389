"""Manual edits, and defaults, that cannot stand beside what is declared, such as a `value` beside a `valueFrom`.

An apply would keep both and be refused. So the stack first takes those fields over, and its apply then removes them.
"""

import re
from collections.abc import Collection, Set

from kubewright.graph.values import Manifest
from kubewright.kube.errors import ApiError
from kubewright.ssa import fields, managers, normalize
from kubewright.ssa.fields import Fields, Leaf, leaves, tree_of


def in_the_way(live: Manifest, error: ApiError) -> frozenset[Leaf]:
    """The fields that people set next to those that the error blames, and any `rollingUpdate` that it blames."""
    blamed = [re.sub(r"\[.*?\]", "", cause.field) for cause in error.causes if error.status == 422]
    paths = [tuple(f"f:{name}" for name in field.split(".")) for field in blamed]
    parents = {path[:-1] for path in paths if len(path) > 2}

    def is_near(leaf: Leaf) -> bool:
        names = tuple(step for step in leaf if step[0] == "f")
        return any(names[: len(parent)] == parent for parent in parents)

    manual = filter(managers.is_manual, managers.entries(live))
    edited = (leaf for entry in manual for leaf in leaves(entry.get("fieldsV1")))
    defaulted = ((*path, ".") for path in paths if path[-1] == "f:rollingUpdate")
    return frozenset([*filter(is_near, edited), *defaulted])


def taken_over(live: Manifest, taken: Set[Leaf], manager: str) -> list[Manifest]:
    """The managedFields in which these fields belong to the manager."""
    entries = []
    for entry in live["metadata"]["managedFields"]:
        held: Fields = entry.get("fieldsV1", {})
        if (entry.get("manager"), entry["operation"]) == (manager, "Apply"):
            held = fields.union([held, tree_of(taken)])
        elif managers.is_manual(entry):
            held = tree_of(set(leaves(held)) - taken)
        if held:
            entries.append(entry | {"fieldsV1": held})
    return entries


def applied_without(live: Manifest, manifest: Manifest, taken: Set[Leaf], owners: Collection[str]) -> Manifest:
    """What the apply will make of the object, apart from the server's defaults."""
    trees = [(entry.get("manager"), entry.get("fieldsV1", {})) for entry in managers.entries(live)]
    ours = fields.union([tree_of(taken), *(tree for name, tree in trees if name in owners)])
    theirs = tree_of({leaf for name, tree in trees if name not in owners for leaf in leaves(tree)} - taken)
    result: Manifest = normalize.merged(fields.without(live, ours, theirs), manifest)
    return result
