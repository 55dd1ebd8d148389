"""Field sets, as `metadata.managedFields` spells them."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, TypeAlias

import msgspec
from msgspec import UNSET

from kubewright.graph.fieldpath import FieldPath, Item
from kubewright.graph.values import Json, Path

Fields: TypeAlias = dict[str, Any]
"""A FieldsV1 tree: `f:name` is a field, `k:{...}` a keyed item, `v:...` a set's member, and `.` the node itself."""

Leaf: TypeAlias = tuple[str, ...]
"""The steps from the root of such a tree to one owned thing."""

IDENTITY: Fields = {"f:apiVersion": {}, "f:kind": {}, "f:metadata": {"f:name": {}, "f:namespace": {}}}
_KEY_DEFAULTS = {"protocol": "TCP", "name": "", "ip": ""}
"""What a key's field is in an item that leaves it out. Any other field that is left out matches every value."""


def leaves(tree: Fields | None, above: Leaf = ()) -> Iterator[Leaf]:
    for step, below in (tree or {}).items():
        if below:
            yield from leaves(below, (*above, step))
        else:
            yield (*above, step)


def tree_of(found: Iterable[Leaf]) -> Fields:
    tree: Fields = {}
    for leaf in found:
        node = tree
        for step in leaf:
            node = node.setdefault(step, {})
    return tree


def union(trees: Iterable[Fields]) -> Fields:
    merged: Fields = {}
    for tree in trees:
        for step, below in tree.items():
            if step in merged and (merged[step] or below):
                # An empty tree stands for the node itself, which beside other steps is spelled ".".
                merged[step] = union([merged[step] or {".": {}}, below or {".": {}}])
            else:
                merged[step] = below
    return merged


@cache
def _decoded(step: str) -> Json:
    return msgspec.json.decode(step[2:])


def step_for(fields: Fields, item: Json) -> str | None:
    """The step of `fields` that names this item of a list."""
    for step in fields:
        if step[0] == "k":
            keyed_item = {} if item is None else item  # The server reads a null item as an empty one.
            if isinstance(keyed_item, dict) and all(
                keyed_item.get(name, _KEY_DEFAULTS.get(name, value)) == value for name, value in _decoded(step).items()
            ):
                return step
        elif step[0] == "v" and _decoded(step) == item:
            return step
    return None


def value_at(value: Json, leaf: Leaf) -> Json:
    """Returns UNSET where there is no value."""
    for step in leaf:
        if step[0] == "f":
            value = value.get(step[2:], UNSET) if isinstance(value, dict) else UNSET
        elif step != ".":
            items = value if isinstance(value, list) else ()
            value = next((item for item in items if step_for({step: {}}, item)), UNSET)
    return value


def project(value: Json, fields: Fields) -> Json:
    """The part of `value` that `fields` covers. It shares its leaves with `value`."""
    if not fields:
        return value
    if isinstance(value, dict):
        return {
            name: project(value[name], below) if below else value[name]
            for step, below in fields.items()
            if (name := step[2:]) in value
        }
    if isinstance(value, list):
        return [project(item, fields[step]) for item in value if (step := step_for(fields, item))]
    return value


def without(value: Json, fields: Fields, kept: Fields) -> Json:
    """Remove from `value` what `fields` covers and `kept` does not."""

    def is_removed(step: str | None) -> bool:
        return step in fields and step not in kept and ("." in fields[step] or not fields[step])

    def rest(item: Json, step: str | None) -> Json:
        return without(item, fields[step], kept.get(step, {})) if step in fields else item

    if isinstance(value, dict):
        return {name: rest(item, f"f:{name}") for name, item in value.items() if not is_removed(f"f:{name}")}
    if isinstance(value, list):
        steps = [step_for(fields, item) for item in value]
        return [rest(item, step) for item, step in zip(value, steps, strict=True) if not is_removed(step)]
    return value


def covers(fields: Fields, value: Json, path: Path) -> bool:
    """Whether `fields` holds what stands at `path` in `value`, a part of it, or an atomic value around it."""
    for place in path:
        value = value[place]
        step = f"f:{place}" if isinstance(place, str) else step_for(fields, value)
        if step not in fields:
            return False
        fields = fields[step]
        if not fields:
            break
    return True


def depth_held(fields: Fields, value: Json, path: Path) -> int:
    """How many steps of `path` lead to what is owned as a whole: the field itself, or an atomic value around it."""
    for depth, place in enumerate(path, 1):
        value = value[place]
        step = f"f:{place}" if isinstance(place, str) else step_for(fields, value)
        if step not in fields:
            break
        if not (fields := fields[step]):
            return depth
    return len(path)


def paths_beyond(fields: Fields, others: Fields, path: FieldPath = ()) -> Iterator[FieldPath]:
    """The outermost things that `fields` holds and `others` does not."""
    for step, below in fields.items():
        if step[0] == "f":
            here: FieldPath = (*path, step[2:])
        elif step[0] == "k":
            here = (*path, Item(tuple((name, str(value)) for name, value in _decoded(step).items())))
        else:
            if step[0] == "v" and step not in others:
                yield path
            continue
        if step not in others and (not below or step[0] == "k"):
            yield here
        else:
            yield from paths_beyond(below, others.get(step, {}), here)
