"""Values in a program's graph: JSON whose parts may be expressions that the engine evaluates later."""

from collections.abc import Callable
from typing import Any, TypeAlias

from msgspec import Struct

Json: TypeAlias = Any
Manifest: TypeAlias = dict[str, Any]
Value: TypeAlias = Any
"""JSON made of plain dicts, lists and scalars, in which any part may be an `Expr`."""
Path: TypeAlias = tuple[str | int, ...]


class Ref(Struct, frozen=True):
    """The value at `path`, in wire names, of what a node became."""

    node: int
    path: Path = ()


class Get(Struct, frozen=True):
    """The value at `path` inside another value."""

    value: Value
    path: Path


class Call(Struct, frozen=True):
    """`function(*arguments)`, once the arguments are known. It may return expressions, and raises KubewrightError."""

    function: Callable[..., Value]
    arguments: tuple[Value, ...]


class Default(Struct, frozen=True):
    """`value`, or `fallback` where that is absent or null."""

    value: Value
    fallback: Value


class Secret(Struct, frozen=True):
    """`value`, masked wherever it or something derived from it is shown. `hidden=False` lifts the mask."""

    value: Value
    hidden: bool = True


class SecretConfig(Struct, frozen=True):
    """The stack's secret setting of this name. Only the engine reads it."""

    name: str


Expr = Ref | Get | Call | Default | Secret | SecretConfig


def dig(value: Json, *path: str | int) -> Json:
    """The value at `path`, or None where any step of it is missing."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and -len(value) <= step < len(value):
            value = value[step]
        else:
            return None
    return value
