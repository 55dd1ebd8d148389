"""Holding others' fields for a while, as a patch does, and giving back both the values and their ownership. Pure."""

from collections.abc import Collection, Iterable, Iterator
from typing import TypeAlias

import msgspec
from msgspec import UNSET, Struct

from kubewright.graph.values import Json, Manifest
from kubewright.providers.objects import fields
from kubewright.providers.objects.fields import Fields
from kubewright.providers.objects.forms import counterpart

Leaf: TypeAlias = tuple[str, ...]
"""The steps to one owned thing in a FieldsV1 tree."""

_ENTRY = ("manager", "operation", "subresource", "apiVersion", "fieldsType", "time")


class Loan(Struct):
    """One field that a patch holds, as it was before."""

    leaf: Leaf
    borrower: str
    owners: list[Manifest]
    """Their managedFields entries, without the fields."""
    value: Json = UNSET


def leaves(tree: Fields | None, above: Leaf = ()) -> Iterator[Leaf]:
    for step, below in (tree or {}).items():
        yield from leaves(below, (*above, step)) if below else [(*above, step)]


def tree_of(found: Iterable[Leaf]) -> Fields:
    tree: Fields = {}
    for leaf in found:
        node = tree
        for step in leaf:
            node = node.setdefault(step, {})
    return tree


def value_at(value: Json, leaf: Leaf) -> Json:
    """UNSET where there is none."""
    for step in leaf:
        if step[0] == "f":
            value = value.get(step[2:], UNSET) if isinstance(value, dict) else UNSET
        elif step != ".":
            items = value if isinstance(value, list) else ()
            value = next((item for item in items if fields.step_for({step: {}}, item)), UNSET)
    return value


def holders(live: Manifest) -> dict[Leaf, list[Manifest]]:
    found: dict[Leaf, list[Manifest]] = {}
    for entry in fields.entries(live):
        for leaf in leaves(entry.get("fieldsV1")):
            found.setdefault(leaf, []).append({name: entry[name] for name in _ENTRY if name in entry})
    return found


def borrow(
    loans: dict[Leaf, Loan], live: Manifest, wanted: Iterable[Leaf], manager: str, patches: Collection[str]
) -> None:
    """Note what stands at these leaves, unless it is a patch's own value, or drift that a patch repairs."""
    held = holders(live)
    for leaf in wanted:
        owners, loan = held.get(leaf, []), loans.get(leaf)
        names = {owner["manager"] for owner in owners}
        if names.isdisjoint(patches) and (not loan or any(owner["manager"] in names for owner in loan.owners)):
            value = value_at(live, leaf)
            loans[leaf] = Loan(leaf, manager, owners, None if leaf[-1] == "." and value is not UNSET else value)
        elif loan:
            loan.borrower = manager


def dropped(live: Manifest, form: Manifest, manager: str) -> list[Leaf]:
    """What the manager holds and the form no longer sets."""
    return [leaf for leaf in leaves(fields.owned_by(live, manager)) if value_at(form, leaf) is UNSET]


def _sole(live: Manifest, found: list[Leaf]) -> list[Leaf]:
    """A value that another manager wants too is left as it is."""
    held = holders(live)
    return [leaf for leaf in found if len(held[leaf]) == 1]


def restoring(live: Manifest, form: Manifest, manager: str, loans: dict[Leaf, Loan]) -> Manifest:
    """The form, with the former value of each field that it drops. One that is not on record keeps its value."""
    going = _sole(live, dropped(live, form, manager))
    return including(form, live, (loans.get(leaf) or Loan(leaf, manager, [], value_at(live, leaf)) for leaf in going))


def beyond(live: Manifest, form: Manifest, own: Collection[str]) -> dict[Leaf, Loan]:
    """What other managers set and the form does not, for an object that is made again to carry over."""
    others = ((leaf, [one for one in held if one["manager"] not in own]) for leaf, held in holders(live).items())
    wanted = ((leaf, owners) for leaf, owners in others if owners and value_at(form, leaf) is UNSET)
    return {leaf: Loan(leaf, "", owners, value_at(live, leaf)) for leaf, owners in wanted}


def including(form: Manifest, live: Manifest, loans: Iterable[Loan]) -> Manifest:
    values = {loan.leaf: loan.value for loan in loans if loan.value is not UNSET}
    filled: Manifest = _filled(form, live, tree_of(values), values, ())
    return filled


def _filled(form: Json, live: Json, tree: Fields, values: dict[Leaf, Json], above: Leaf) -> Json:
    if not tree:
        return values.get(above, form)
    steps = [step for step in tree if step != "."]
    if isinstance(live, dict):
        key = msgspec.json.decode(above[-1][2:]) if above and above[-1][0] == "k" else {}
        mapping = key | (form or {})
        for step in steps:
            name = step[2:]
            mapping[name] = _filled(mapping.get(name), live.get(name), tree[step], values, (*above, step))
        return mapping
    items = list(form or ())
    for step in steps:
        declared = value_at(items, (step,))
        filled = _filled(declared, value_at(live, (step,)), tree[step], values, (*above, step))
        items = [item for item in items if item is not declared] + [filled]
    # An apply also sets the order of the items that it names.
    return sorted(items, key=lambda item: _position(item, live))


def _position(item: Json, live: list[Json]) -> int:
    place = counterpart([item], (0,), live) if isinstance(item, dict) else None
    return int(place[0]) if place else live.index(item) if item in live else len(live)


def handed_back(live: Manifest, form: Manifest, manager: str, loans: dict[Leaf, Loan]) -> list[Manifest]:
    """The managedFields in which what the form drops belongs to its former owners again."""
    going = dropped(live, form, manager)
    kept = tree_of(set(leaves(fields.owned_by(live, manager))) - set(going))
    entries = [
        entry | {"fieldsV1": kept} if (entry["manager"], entry["operation"]) == (manager, "Apply") else entry
        for entry in live["metadata"]["managedFields"]
    ]
    lent = (loans[leaf] for leaf in _sole(live, going) if leaf in loans)
    return fields.merged(
        [*entries, *(one | {"fieldsV1": tree_of([loan.leaf])} for loan in lent for one in loan.owners)]
    )
