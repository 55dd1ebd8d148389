"""Evaluates values that are already known, and leaves the others to the engine as expressions."""

from collections.abc import Callable
from functools import partial

from kubewright.graph.errors import KubewrightError, Source, did_you_mean
from kubewright.graph.values import Call, Expr, Get, Json, Path, Ref, Value


def is_known(value: Value) -> bool:
    if isinstance(value, dict):
        return all(map(is_known, value.values()))
    return all(map(is_known, value)) if isinstance(value, list) else not isinstance(value, Expr)


def call(function: Callable[..., Value], arguments: list[Value], subject: str, source: Source) -> Value:
    """Call `function` now if its arguments are known, or else return a deferred call.

    Errors name `source` in both cases.
    """
    function_with_source = partial(_call_with_source, function, subject, source)
    return function_with_source(*arguments) if is_known(arguments) else Call(function_with_source, tuple(arguments))


def _call_with_source(function: Callable[..., Value], subject: str, source: Source, *arguments: Json) -> Value:
    try:
        return function(*arguments)
    except KubewrightError as error:
        raise error.about(subject, source) from None


def get_path(value: Value, path: Path) -> Value:
    for index, step in enumerate(path):
        if isinstance(value, Ref):
            return Ref(value.node, value.path + path[index:])
        if isinstance(value, Expr):
            return Get(value, path[index:])
        has_key = isinstance(value, dict) and step in value
        has_index = isinstance(value, list) and step in range(len(value))
        if not (has_key or has_index):
            remedy = did_you_mean(str(step), value) if isinstance(value, dict) else None
            raise KubewrightError(f"has no {'item' if isinstance(step, int) else 'field'} {step!r}", remedy=remedy)
        value = value[step]
    return value
