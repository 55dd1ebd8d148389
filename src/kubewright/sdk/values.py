"""Converts the Python values that a program passes into values of the graph."""

from collections.abc import Mapping, Sequence
from enum import Enum
from math import isfinite

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Value

PRINTED_OUTPUT = "<kubewright.Output"
NOT_KNOWN_YET = "an Output has no value while the program runs"
USE_FORMAT = 'Build the text with kw.format("http://{}", output) or kw.to_json(...), or use output.apply(...).'


class Deferred:
    """The base of Outputs and handles, which stand for a value that the engine finds later."""

    _value: Value


class _InvalidValue(Exception):
    def __init__(self, problem: str, remedy: str | None = None) -> None:
        self.problem, self.remedy, self.path = problem, remedy, ""


def to_value(value: object, subject: str) -> Value:
    """Return a deep copy of `value`, so that later edits have no effect. `subject` names it in errors."""
    try:
        return _copy(value)
    except _InvalidValue as error:
        path = error.path.removeprefix(".") or "the value"
        raise KubewrightError(f"{path} {error.problem}", remedy=error.remedy, subject=subject) from None
    except RecursionError:
        raise KubewrightError("a value contains itself, or is nested too deeply", subject=subject) from None


def _copy(value: object) -> Value:
    if type(value) is str:
        return _text(value)
    if isinstance(value, dict):
        return _mapping(value)
    match value:
        case None | bool():
            return value
        case Deferred():
            return value._value
        case Enum():
            return _copy(value.value)
        case int():
            return int(value)
        case float() if isfinite(value):
            return float(value)
        case float():
            raise _InvalidValue(f"is {value}, which JSON cannot hold")
        case str():
            return _text(str(value))
        case bytes() | bytearray():
            raise _InvalidValue("is bytes, which JSON cannot hold", "Decode them, or encode them as base64 text.")
        case Mapping():
            return _mapping(value)
        case Sequence():
            return [_copy_item(item, index) for index, item in enumerate(value)]
    raise _InvalidValue(
        f"is of type {type(value).__name__}, which JSON cannot hold",
        "Use a dict, list, str, number, bool, None or Output.",
    )


def _mapping(value: Mapping[object, object]) -> dict[str, Value]:
    return {_key(key): _copy_item(item, key) for key, item in value.items()}


def _copy_item(item: object, step: object) -> Value:
    try:
        return _copy(item)
    except _InvalidValue as error:
        error.path = (f"[{step}]" if isinstance(step, int) else f".{step}") + error.path
        raise


def _key(key: object) -> str:
    if not isinstance(key, str):
        raise _InvalidValue(f"has a key of type {type(key).__name__}", "Keys must be plain strings.")
    text: str = _copy(key)
    return text


def _text(text: str) -> str:
    if PRINTED_OUTPUT in text:
        raise _InvalidValue(f"holds the repr of an Output, but {NOT_KNOWN_YET}", USE_FORMAT)
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            raise _InvalidValue("holds a lone surrogate, which is not valid Unicode") from None
    return text
