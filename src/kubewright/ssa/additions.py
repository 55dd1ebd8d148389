"""Fields that people added by hand, which `--strict` removes.

Only the object's managedFields decide. A field that any other manager holds is no addition, and neither is one that
nobody holds, as what a mutating webhook sets.
"""

from collections.abc import Collection, Iterable, Iterator, Set
from typing import NamedTuple

from msgspec import UNSET

from kubewright.graph import fieldpath
from kubewright.graph.values import Json, Manifest, Path, overlap
from kubewright.ssa import fields, managers
from kubewright.ssa.fields import Fields, Leaf, leaves, tree_of, value_at

_HAND_TOOLS = ("kubectl", "k9s", "Mozilla", "dashboard", "headlamp")
"""Fewer than `managers.is_person` knows, because a wrong guess here removes a controller's field.

Lens is left out: its name, `node-fetch`, is also that of operators written in JavaScript.
"""
_ALWAYS_KEPT = (*managers.NOT_EDITS, "caBundle")
"""A chart's hook may inject a CA bundle with kubectl, and a webhook that loses its bundle blocks the cluster."""
_NEVER_ATOMIC = ("labels", "annotations", "data", "binaryData", "finalizers", "ownerReferences")
"""Owning one of these with no entries means only having created it. For other fields it means owning all."""


def is_by_hand(entry: Manifest) -> bool:
    return managers.is_manual(entry) and (entry["manager"] in _HAND_TOOLS or entry["manager"].startswith("kubectl-"))


class _Node(NamedTuple):
    """One place in the live object, and what each party has at it. A field set is None where it holds nothing."""

    leaf: Leaf
    place: Path
    value: Json
    declared: Json
    manual: Fields
    ours: Fields | None
    others: Fields | None

    def children(self) -> Iterator["_Node"]:
        """Those that people hold, wholly or in part."""
        steps: Iterable[tuple[str | int, str | None]] = ()
        if isinstance(self.value, dict):
            steps = ((name, f"f:{name}") for name in self.value)
        elif isinstance(self.value, list):
            steps = ((index, fields.step_for(self.manual, item)) for index, item in enumerate(self.value))
        for position, step in steps:
            if step and step in self.manual:
                yield _Node(
                    (*self.leaf, step),
                    (*self.place, position),
                    self.value[position],
                    value_at(self.declared, (step,)),
                    self.manual[step],
                    (self.ours or {}).get(step),
                    (self.others or {}).get(step),
                )

    @property
    def is_declared(self) -> bool:
        return self.declared is not UNSET and self.declared is not None


def find(live: Manifest, manager: str, declared: Manifest, ignored: Iterable[str]) -> frozenset[Leaf]:
    """The outermost fields and items that only people hold, and that are neither declared nor ignored."""
    manual: list[Fields] = []
    others: list[Fields] = []
    for entry in live["metadata"].get("managedFields", ()):
        (manual if is_by_hand(entry) else others).append(entry.get("fieldsV1", {}))
    if not manual:
        return frozenset()
    spared = {place for text in ignored for place, _ in fieldpath.find(live, fieldpath.parse(text))}
    root = _Node((), (), live, declared, fields.union(manual), managers.owned_by(live, manager), fields.union(others))
    return frozenset(leaf for child in root.children() for leaf in _added(child, spared))


def _added(node: _Node, spared: Set[Path]) -> list[Leaf]:
    if node.place in spared or node.place[-1] in _ALWAYS_KEPT:
        return []
    holds_spared = any(place[: len(node.place)] == node.place for place in spared)
    is_only_manual = node.others is None and not (node.is_declared or holds_spared)
    if not node.manual:
        return [node.leaf] if is_only_manual and not (node.place[-1] in _NEVER_ATOMIC and node.value) else []
    was_created_by_hand = is_only_manual and "." in node.manual
    if isinstance(node.place[-1], int) and node.ours is None and not node.is_declared:
        # An item that is not the stack's goes whole or not at all. Half of an injected container would be invalid.
        return [node.leaf] if was_created_by_hand else []
    parts = [leaf for child in node.children() for leaf in _added(child, spared)]
    removed_children = sum(len(leaf) == len(node.leaf) + 1 for leaf in parts)
    is_emptied = isinstance(node.value, dict | list) and removed_children == len(node.value)
    return [node.leaf] if is_only_manual and is_emptied else parts


def removed_from(live: Manifest, added: Collection[Leaf]) -> Manifest:
    """The object without these fields, which people then no longer hold either."""
    if not added:
        return live
    result: Manifest = fields.without(live, tree_of(added), {})
    entries = released(live["metadata"].get("managedFields", ()), added)
    return result | {"metadata": result["metadata"] | {"managedFields": entries}}


def released(managed_fields: Iterable[Manifest], added: Collection[Leaf]) -> list[Manifest]:
    """The managedFields in which people no longer hold these fields.

    The server leaves them a field whose removal changed nothing, because its default has the same value.
    """
    entries = []
    for entry in managed_fields:
        if not (added and is_by_hand(entry)):
            entries.append(entry)
        elif held := [leaf for leaf in leaves(entry.get("fieldsV1")) if not _is_released(leaf, added)]:
            entries.append(entry | {"fieldsV1": tree_of(held)})
    return entries


def _is_released(leaf: Leaf, added: Collection[Leaf]) -> bool:
    """People lose the maps around a removed field too. To hold only a map would read as holding all that is in it."""
    node = leaf[:-1] if leaf[-1] == "." else leaf
    return any(overlap(node, removed) for removed in added)


def spelled(added: Iterable[Leaf]) -> list[str]:
    """Their paths as people write them. A member of a set, such as a finalizer, has the path of the set."""
    paths = (path for leaf in added for path in fields.paths_beyond(tree_of([leaf]), tree_of([leaf[:-1]])))
    return sorted(set(map(fieldpath.spell, paths)))
