"""The one rule by which a setting gets the type that a program asks for.

A setting has several readings: `1.10` is a number and a text, and `"3"` is a text and a number. They are listed here,
and the SDK of each language takes the first that has the type which the program asks for.
"""

import json
from contextlib import suppress
from dataclasses import dataclass

from kubewright.graph.values import Json

_LARGEST_EXACT_INTEGER = 2**53
"""In JavaScript."""


@dataclass(frozen=True)
class Readings:
    """Stands for a setting whose text does not follow from its value, as `1.10` does not follow from 1.1."""

    values: tuple[Json, ...]


def written_as(value: Json, text: Json) -> Json | Readings:
    """Return the setting for a value from a file. `text` is that value with each number and boolean as it was typed."""
    return value if text == _as_text(value) else Readings(_readings(value, text))


def from_argument(text: str) -> Json:
    """Only an integer or a boolean that prints as it was typed gets that type, so `1.10` and `010` stay text."""
    value = _parsed(text)
    is_exact = isinstance(value, int) and abs(value) < _LARGEST_EXACT_INTEGER
    return value if is_exact and _as_text(value) == text else text


def readings(setting: Json | Readings) -> tuple[Json, ...]:
    """Return all that a setting can stand for. The first is for a program that asks for no type."""
    return setting.values if isinstance(setting, Readings) else _readings(setting, _as_text(setting))


def _readings(value: Json, text: Json) -> tuple[Json, ...]:
    found = [value, text, _parsed(value)]
    if isinstance(value, str) and isinstance(structure := found[-1], list | dict):
        found += [_as_text(json.loads(value, parse_float=str, parse_int=str)), _parsed(structure)]
    return tuple({repr(reading): reading for reading in found}.values())  # To Python, 1 and True are equal.


def _as_text(value: Json) -> Json:
    """Spell the integers and booleans in a value. A float stays, because nothing tells 1.1 from 1.10."""
    if isinstance(value, dict):
        return {name: _as_text(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_as_text(item) for item in value]
    return json.dumps(value) if isinstance(value, int) else value


def _parsed(value: Json) -> Json:
    """Read a text, or each text of a list, as JSON. What is not JSON stays as it is."""
    if isinstance(value, list):
        return [_parsed(item) for item in value]
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            parsed = json.loads(value)
            json.dumps(parsed, allow_nan=False, ensure_ascii=False).encode()  # Python reads more than JSON has.
            if not isinstance(parsed, str | None):
                return parsed
    return value
