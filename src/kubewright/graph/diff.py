"""The fields in which two objects differ. Lists are matched by key where they have one."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import UNSET

from kubewright.graph.fieldpath import FieldPath, Item
from kubewright.graph.secrets import Shape, shape_step
from kubewright.graph.values import Json

_LIST_KEYS = (("mountPath",), ("name",), ("containerPort", "protocol"), ("port", "protocol"), ("key",), ("type",))


class Difference(NamedTuple):
    path: FieldPath
    shape: Shape
    before: Json
    after: Json
    drift: str | None = None
    """The field manager that changed the live value, where that is why it differs."""


def keyed(*lists: list[Json]) -> list[dict[Item, Json]] | None:
    """The lists by the first key that tells apart the items of each, if there is one."""
    for names in _LIST_KEYS:
        if all(isinstance(item, dict) and names[0] in item for items in lists for item in items):
            by_key = [{_key(item, names): item for item in items} for items in lists]
            if all(len(found) == len(items) for found, items in zip(by_key, lists, strict=True)):
                return by_key
    return None


def _key(item: Json, names: tuple[str, ...]) -> Item:
    filled = {"protocol": "TCP"} | item
    return Item(tuple((name, str(filled[name])) for name in names))


def same(first: Json, second: Json) -> bool:
    """Equality as JSON has it. In Python, `0` equals `False` and `1` equals `True`."""
    if first != second:
        return False
    if isinstance(first, dict):
        return all(same(item, second[name]) for name, item in first.items())
    if isinstance(first, list):
        return all(map(same, first, second))
    return isinstance(first, bool) == isinstance(second, bool)


def differences(before: Json, after: Json, path: FieldPath = (), shape: Shape = ()) -> Iterator[Difference]:
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            yield from differences(before.get(name, UNSET), after.get(name, UNSET), (*path, name), (*shape, name))
    elif isinstance(before, list) and isinstance(after, list):
        yield from _list_differences(before, after, path, shape)
    elif not same(before, after):
        yield Difference(path, shape, before, after)


def _list_differences(before: list[Json], after: list[Json], path: FieldPath, shape: Shape) -> Iterator[Difference]:
    if by_key := keyed(before, after):
        old, new = by_key
        for key, item in (old | new).items():
            yield from differences(old.get(key, UNSET), new.get(key, UNSET), (*path, key), (*shape, shape_step(item)))
        # Order matters to init containers and to variables that name one another.
        orders = [[key.fields[0][1] for key in side if key in old and key in new] for side in by_key]
        if orders[0] != orders[1]:
            yield Difference(path, shape, orders[0], orders[1])
    elif len(before) == len(after) and all(isinstance(item, dict) for item in after):
        for index, (old_item, new_item) in enumerate(zip(before, after, strict=True)):
            yield from differences(old_item, new_item, (*path, index), (*shape, shape_step(new_item)))
    elif not same(before, after):
        yield Difference(path, shape, before, after)
