"""Values in a program's graph: JSON whose parts may be expressions that the engine evaluates later."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

Json: TypeAlias = Any
Manifest: TypeAlias = dict[str, Any]
Value: TypeAlias = Any
"""JSON made of plain dicts, lists and scalars, in which any part may be an `Expr`."""
Path: TypeAlias = tuple[str | int, ...]

UNKNOWN = "(known after apply)"


@dataclass(frozen=True)
class Ref:
    """The value at `path`, in wire names, of what a node became."""

    node: int
    path: Path = ()


@dataclass(frozen=True)
class Get:
    """The value at `path` inside another value."""

    value: Value
    path: Path


@dataclass(frozen=True)
class Call:
    """`function(*arguments)`, once the arguments are known. It may return expressions, and raises KubewrightError."""

    function: Callable[..., Value]
    arguments: tuple[Value, ...]


@dataclass(frozen=True)
class Default:
    """`value`, or `fallback` where that is absent or null."""

    value: Value
    fallback: Value


@dataclass(frozen=True)
class Secret:
    """`value`, masked wherever it or something derived from it is shown. `hidden=False` lifts the mask."""

    value: Value
    hidden: bool = True


@dataclass(frozen=True)
class SecretConfig:
    """The stack's secret setting of this name. Only the engine reads it."""

    name: str


@dataclass(frozen=True)
class Unknown:
    """In a program's preview: a value that comes from what the run is going to do to these nodes."""

    nodes: tuple[int, ...] = ()


Expr = Ref | Get | Call | Default | Secret | SecretConfig | Unknown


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


def overlap(first: tuple[object, ...], second: tuple[object, ...]) -> bool:
    """Whether one of the paths starts with the other, so that one field is or contains the other."""
    return first[: len(second)] == second[: len(first)]
