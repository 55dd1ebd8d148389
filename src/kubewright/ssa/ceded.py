"""Declared values that give way to another manager's: a placeholder that was filled, and a PVC that was grown."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from functools import reduce
from typing import NamedTuple, cast

from kubewright.graph.diff import same
from kubewright.graph.fieldpath import spell
from kubewright.graph.identity import Key
from kubewright.graph.kinds import CLAIM, SECRET
from kubewright.graph.statefulsets import requested_bytes, requested_storage
from kubewright.graph.values import Json, Manifest, Path, dig
from kubewright.graph.words import first_few
from kubewright.ssa import managers
from kubewright.ssa.normalize import counterpart, merged, omit

SIZE = ("spec", "resources", "requests", "storage")


class Ceded(NamedTuple):
    place: Path
    """In the manifest."""
    live_place: Path
    manager: str


def find(key: Key, manifest: Manifest, live: Manifest, own_managers: Collection[str]) -> list[Ceded]:
    if all(entry.get("manager") in own_managers for entry in managers.entries(live)):
        return []
    places = [*_empty_texts(manifest), *([SIZE] if key.group_kind == CLAIM and _has_grown(manifest, live) else [])]
    found = []
    for place in places:
        theirs = counterpart(manifest, place, live)
        if theirs and dig(live, *theirs) and (manager := _writer(key, live, theirs, own_managers)):
            found.append(Ceded(place, theirs, manager))
    return found


def leave_out(key: Key, manifest: Manifest, live: Manifest, own_managers: Collection[str]) -> None:
    """Remove these fields from the manifest. One that cannot be left out gets its live value instead."""
    found = find(key, manifest, live, own_managers)
    for field in found:
        dig(manifest, *field.place[:-1])[field.place[-1]] = deepcopy(dig(live, *field.live_place))
    wholes = {}
    for field in found:
        holders, depth = managers.holders_of(live, field.live_place)
        if set(holders).isdisjoint(own_managers):
            wholes[field.place[:depth]] = dig(live, *field.live_place[:depth])
    for place, value in wholes.items():
        if same(dig(manifest, *place), value):
            omit(manifest, place)


def notes(key: Key, manifest: Manifest, live: Manifest, own_managers: Collection[str]) -> list[str]:
    found, filled = [], dict[str, list[str]]()
    for field in find(key, manifest, live, own_managers):
        if dig(manifest, *field.place):
            sizes = f"from {requested_storage(manifest)} to {requested_storage(live)}"
            found.append(f"{field.manager} has grown it {sizes}; a PVC cannot shrink, so that size stays")
        else:
            filled.setdefault(field.manager, []).append(spell(field.place))
    return found + [
        f"{manager} filled fields that the program leaves empty, and they stay: {first_few(paths)}"
        for manager, paths in filled.items()
    ]


def may_apply(key: Key, manifest: Manifest) -> bool:
    """Whether the manifest has a field that could give way."""
    return key.group_kind == CLAIM or any(_empty_texts(manifest))


def placeholders(values: Manifest, place: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """The paths of its empty strings, except for those in lists."""
    for name, item in values.items():
        if isinstance(item, dict):
            yield from placeholders(item, (*place, name))
        elif item == "":
            yield *place, name


def emptied(owned: Manifest, live: Manifest, places: Iterable[tuple[str, ...]]) -> Manifest:
    """The owned values as they were before these placeholders were filled."""
    for place in places:
        if dig(live, *place):
            owned = merged(owned, reduce(lambda inner, name: {name: inner}, reversed(place), cast(Json, "")))
    return owned


def _empty_texts(value: Json, place: Path = ()) -> Iterator[Path]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from [(*place, name)] if item == "" else _empty_texts(item, (*place, name))
    elif isinstance(value, list):
        # An empty item, such as the core API group in a role's rule, is a value and no placeholder.
        for index, item in enumerate(value):
            yield from _empty_texts(item, (*place, index))


def _has_grown(manifest: Manifest, live: Manifest) -> bool:
    with suppress(ArithmeticError, KeyError):  # The server reports a size that is no quantity.
        return 0 < requested_bytes(manifest) < requested_bytes(live)
    return False


def _writer(key: Key, live: Manifest, place: Path, own_managers: Collection[str]) -> str | None:
    """The other manager that set this value, if it was not one of ours."""
    if key.group_kind == SECRET and place[0] == "data":
        # A manager that applies `stringData` changes `data` without owning it.
        for entry in managers.entries(live):
            if entry["manager"] not in own_managers and f"f:{place[-1]}" in entry["fieldsV1"].get("f:stringData", ()):
                return str(entry["manager"])
    holders, _ = managers.holders_of(live, place)
    return holders[0] if holders and set(holders).isdisjoint(own_managers) else None
