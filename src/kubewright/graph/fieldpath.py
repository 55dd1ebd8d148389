"""Paths to fields as people write them: `spec.containers[name=web].image`, `metadata.labels["a.b"]`, `ports[*]`."""

import re
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import msgspec

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Json, Path


class Item(NamedTuple):
    """The items of a list that have these values; with none, every item or every field."""

    fields: tuple[tuple[str, str], ...] = ()

    def matches(self, item: Json) -> bool:
        return all(isinstance(item, dict) and str(item.get(name)) == value for name, value in self.fields)


FieldPath: TypeAlias = tuple[str | int | Item, ...]

_PLAIN = r"[^.\[\]\"\s]+"
_STEP = rf'(?:^\.?|\.)({_PLAIN})|\.?\[(?:(\d{{1,9}})|("(?:[^"\\]|\\.)*")|(\*)|(\w+=[^,\]]*(?:,\w+=[^,\]]*)*))\]'


def parse(text: str) -> FieldPath:
    path: list[str | int | Item] = []
    position = 0
    while position < len(text) or not path:
        match = re.compile(_STEP).match(text, position)
        try:
            if match is None:
                raise ValueError
            name, index, quoted, every, selector = match.groups()
            if every or name == "*":
                path.append(Item())
            elif selector:
                pairs = (pair.partition("=") for pair in selector.split(","))
                path.append(Item(tuple((name, value) for name, _, value in pairs)))
            else:
                path.append(int(index) if index else name or msgspec.json.decode(quoted))
        except (ValueError, msgspec.DecodeError):
            raise KubewrightError(
                f"{text!r} is not a field path: the mistake is at character {position + 1}",
                remedy='Write it like spec.containers[name=web].image, spec.ports[0] or metadata.labels["a.b"].',
            ) from None
        position = match.end()
    return tuple(path)


def spell(path: FieldPath) -> str:
    text = ""
    for step in path:
        if isinstance(step, Item):
            text += f"[{','.join(f'{name}={value}' for name, value in step.fields) or '*'}]"
        elif isinstance(step, int):
            text += f"[{step}]"
        elif step != "*" and re.fullmatch(_PLAIN, step):
            text += f".{step}" if text else step
        else:
            text += f"[{msgspec.json.encode(step).decode()}]"
    return text


def find(value: Json, path: FieldPath, at: Path = ()) -> Iterator[tuple[Path, Json]]:
    """Each place in `value` that the path names, with what stands there."""
    if not path:
        yield at, value
        return
    step = path[0]
    places = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for place, item in places:
        if step.matches(item) if isinstance(step, Item) else step == place:
            yield from find(item, path[1:], (*at, place))
