"""Working on values now where they are known, and leaving to the engine what is not."""

from collections.abc import Callable
from functools import partial

from kubewright.graph.errors import KubewrightError, Source, did_you_mean
from kubewright.graph.values import Call, Expr, Get, Json, Path, Ref, Value


def is_known(value: Value) -> bool:
    if isinstance(value, dict):
        return all(map(is_known, value.values()))
    return all(map(is_known, value)) if isinstance(value, list) else not isinstance(value, Expr)


def call(function: Callable[..., Value], arguments: list[Value], subject: str, source: Source) -> Value:
    """Either way, an error names the line."""
    located = partial(_call_at, function, subject, source)
    return located(*arguments) if is_known(arguments) else Call(located, tuple(arguments))


def _call_at(function: Callable[..., Value], subject: str, source: Source, *arguments: Json) -> Value:
    try:
        return function(*arguments)
    except KubewrightError as error:
        raise error.about(subject, source) from None


def descend(value: Value, path: Path) -> Value:
    for done, step in enumerate(path):
        if isinstance(value, Ref):
            return Ref(value.node, value.path + path[done:])
        if isinstance(value, Expr):
            return Get(value, path[done:])
        if step not in (value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()):
            remedy = did_you_mean(str(step), value) if isinstance(value, dict) else None
            raise KubewrightError(f"has no {'item' if isinstance(step, int) else 'field'} {step!r}", remedy=remedy)
        value = value[step]
    return value
