"""Overriding other managers' fields for a while, as a patch does, and restoring both values and ownership after."""

from collections.abc import Collection, Iterable, Mapping
from typing import TypeAlias

import msgspec
from msgspec import UNSET, Struct, field
from msgspec.structs import replace

from kubewright.graph.values import Json, Manifest
from kubewright.ssa import managers
from kubewright.ssa.fields import Fields, Leaf, leaves, tree_of, value_at
from kubewright.ssa.normalize import counterpart

_ENTRY_FIELDS = ("manager", "operation", "subresource", "apiVersion", "fieldsType", "time")


class Override(Struct, frozen=True):
    """One overridden field, as it was before."""

    leaf: Leaf
    manager: str = field(name="borrower")
    """The manager that overrides it."""
    owners: list[Manifest]
    """The managedFields entries of its former owners, without their fields."""
    value: Json = UNSET


Overrides: TypeAlias = Mapping[Leaf, Override]


def owners_by_leaf(live: Manifest) -> dict[Leaf, list[Manifest]]:
    owners: dict[Leaf, list[Manifest]] = {}
    for entry in managers.entries(live):
        for leaf in leaves(entry.get("fieldsV1")):
            owners.setdefault(leaf, []).append({name: entry[name] for name in _ENTRY_FIELDS if name in entry})
    return owners


def extended(known: Overrides, live: Manifest, wanted: Iterable[Leaf], manager: str, patches: set[str]) -> Overrides:
    """Also save what stands at these leaves, unless it is a patch's own value, or drift that a patch repairs."""
    overrides, held = dict(known), owners_by_leaf(live)
    for leaf in wanted:
        owners, saved = held.get(leaf, []), overrides.get(leaf)
        names = {owner["manager"] for owner in owners}
        if names.isdisjoint(patches) and (not saved or any(owner["manager"] in names for owner in saved.owners)):
            value = value_at(live, leaf)
            overrides[leaf] = Override(leaf, manager, owners, None if leaf[-1] == "." and value is not UNSET else value)
        elif saved:
            overrides[leaf] = replace(saved, manager=manager)
    return overrides


def dropped(live: Manifest, manifest: Manifest, manager: str) -> list[Leaf]:
    """The fields that the manager owns and the manifest no longer sets."""
    return [leaf for leaf in leaves(managers.owned_by(live, manager)) if value_at(manifest, leaf) is UNSET]


def _with_one_owner(live: Manifest, found: list[Leaf]) -> list[Leaf]:
    """A value that another manager wants too is left as it is."""
    held = owners_by_leaf(live)
    return [leaf for leaf in found if len(held[leaf]) == 1]


def restoring(live: Manifest, manifest: Manifest, manager: str, overrides: Overrides) -> Manifest:
    """Add the former value of each field that the manifest drops. A field that was never saved keeps its value."""
    released = _with_one_owner(live, dropped(live, manifest, manager))
    former = (overrides.get(leaf) or Override(leaf, manager, [], value_at(live, leaf)) for leaf in released)
    return with_values(manifest, live, former)


def set_by_others(live: Manifest, manifest: Manifest, own_managers: Collection[str]) -> Overrides:
    """The fields that other managers set and the manifest does not, for a recreated object to carry over."""
    found = {}
    for leaf, owners in owners_by_leaf(live).items():
        others = [owner for owner in owners if owner["manager"] not in own_managers]
        if others and value_at(manifest, leaf) is UNSET:
            found[leaf] = Override(leaf, "", others, value_at(live, leaf))
    return found


def with_values(manifest: Manifest, live: Manifest, overrides: Iterable[Override]) -> Manifest:
    values = {override.leaf: override.value for override in overrides if override.value is not UNSET}
    filled: Manifest = _filled(manifest, live, tree_of(values), values, ())
    return filled


def _filled(declared: Json, live: Json, tree: Fields, values: dict[Leaf, Json], above: Leaf) -> Json:
    if not tree:
        return values.get(above, declared)
    steps = [step for step in tree if step != "."]
    if isinstance(live, dict):
        item_key = msgspec.json.decode(above[-1][2:]) if above and above[-1][0] == "k" else {}
        mapping = item_key | (declared or {})
        for step in steps:
            name = step[2:]
            mapping[name] = _filled(mapping.get(name), live.get(name), tree[step], values, (*above, step))
        return mapping
    items = list(declared or ())
    for step in steps:
        declared_item = value_at(items, (step,))
        filled = _filled(declared_item, value_at(live, (step,)), tree[step], values, (*above, step))
        items = [item for item in items if item is not declared_item] + [filled]
    # An apply also sets the order of the items that it names.
    return sorted(items, key=lambda item: _position(item, live))


def _position(item: Json, live: list[Json]) -> int:
    if isinstance(item, dict) and (place := counterpart([item], (0,), live)):
        return int(place[0])
    return live.index(item) if item in live else len(live)


def handed_back(live: Manifest, manifest: Manifest, manager: str, overrides: Overrides) -> list[Manifest]:
    """The managedFields in which the fields that the manifest drops belong to their former owners again."""
    released = dropped(live, manifest, manager)
    kept = tree_of(set(leaves(managers.owned_by(live, manager))) - set(released))
    entries = [
        entry | {"fieldsV1": kept} if (entry["manager"], entry["operation"]) == (manager, "Apply") else entry
        for entry in live["metadata"]["managedFields"]
    ]
    for leaf in _with_one_owner(live, released):
        if leaf in overrides:
            entries += [owner | {"fieldsV1": tree_of([leaf])} for owner in overrides[leaf].owners]
    return managers.merge_entries(entries)
