"""Copying what a program passes into a value of the graph."""

from collections.abc import Mapping, Sequence
from enum import Enum
from math import isfinite

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Value

PRINTED_OUTPUT = "<kubewright.Output"
NOT_KNOWN_YET = "an Output has no value while the program runs"
USE_FORMAT = 'Build the text with kw.format("http://{}", output) or kw.to_json(...), or use output.apply(...).'


class Late:
    """Something that stands for a value which the engine finds later."""

    _value: Value


class _NotJson(Exception):
    def __init__(self, problem: str, remedy: str | None = None) -> None:
        self.problem, self.remedy, self.path = problem, remedy, ""


def to_value(given: object, what: str) -> Value:
    """A deep copy of `given`, so that later edits change nothing. `what` names it in errors."""
    try:
        return _copy(given)
    except _NotJson as error:
        place = error.path.removeprefix(".") or "the value"
        raise KubewrightError(f"{place} {error.problem}", remedy=error.remedy, subject=what) from None
    except RecursionError:
        raise KubewrightError("a value contains itself, or is nested too deeply", subject=what) from None


def _copy(given: object) -> Value:
    if type(given) is str:
        return _text(given)
    if isinstance(given, dict):
        return _mapping(given)
    match given:
        case None | bool():
            return given
        case Late():
            return given._value
        case Enum():
            return _copy(given.value)
        case int():
            return int(given)
        case float() if isfinite(given):
            return float(given)
        case float():
            raise _NotJson(f"is {given}, which JSON cannot hold")
        case str():
            return _text(str(given))
        case bytes() | bytearray():
            raise _NotJson("is bytes, which JSON cannot hold", "Decode them, or encode them as base64 text.")
        case Mapping():
            return _mapping(given)
        case Sequence():
            return [_part(item, index) for index, item in enumerate(given)]
    raise _NotJson(
        f"is of type {type(given).__name__}, which JSON cannot hold",
        "Use a dict, list, str, number, bool, None or Output.",
    )


def _mapping(given: Mapping[object, object]) -> dict[str, Value]:
    return {_key(key): _part(item, key) for key, item in given.items()}


def _part(item: object, step: object) -> Value:
    try:
        return _copy(item)
    except _NotJson as error:
        error.path = (f"[{step}]" if isinstance(step, int) else f".{step}") + error.path
        raise


def _key(key: object) -> str:
    if not isinstance(key, str):
        raise _NotJson(f"has a key of type {type(key).__name__}", "Keys must be plain strings.")
    text: str = _copy(key)
    return text


def _text(text: str) -> str:
    if PRINTED_OUTPUT in text:
        raise _NotJson(f"holds the repr of an Output, but {NOT_KNOWN_YET}", USE_FORMAT)
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            raise _NotJson("holds a lone surrogate, which is not valid Unicode") from None
    return text
