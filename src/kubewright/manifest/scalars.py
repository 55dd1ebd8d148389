"""Decides the type of an unquoted YAML value.

Kubernetes reads YAML with go-yaml 2, and Pulumi with go-yaml 3. Neither follows a YAML specification exactly.
"""

import math
import re
import struct
from collections.abc import Callable

from msgspec import Struct

from kubewright.graph.values import Json


def _spellings(meaning: Json, *words: str) -> dict[str, Json]:
    return {spelling: meaning for word in words for spelling in (word, word.title(), word.upper())}


_KEYWORDS = _spellings(None, "", "~", "null") | _spellings(True, "true") | _spellings(False, "false")
_YAML_11_BOOLEANS = _spellings(True, "y", "yes", "on") | _spellings(False, "n", "no", "off")
_NOT_FINITE = _spellings(math.inf, ".inf", "+.inf", "-.inf") | dict.fromkeys((".nan", ".NaN", ".NAN"))
_INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(0[0-7]*)|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_FRACTION = re.compile(r"\.[0-9]+(?:_[0-9]+)*(?:[eE][-+]?[0-9]+(?:_[0-9]+)*)?")


class NotJson(ValueError):
    """The value is valid YAML, but JSON cannot represent it."""


def int_if_whole(number: float) -> int | float:
    """Turn a float such as 1.0 into an int, as a round trip through Go's JSON encoder does."""
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


def _number(text: str) -> Json:
    """Return the int or float that `text` spells, or the text itself if it is not a number."""
    if text[0] not in "0123456789+-.":
        return text
    if text in _NOT_FINITE:
        raise NotJson("JSON has no infinity or NaN; quote the value to make it text")
    if text[0] == "." and not _FRACTION.fullmatch(text):
        return text
    digits = text.replace("_", "")
    if match := _INTEGER.fullmatch(digits):
        integer = int(digits, 8 if match[1] else 0)
        if -(2**63) <= integer < 2**64:
            return integer if integer < 2**63 else float(integer)
    return float(digits) if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)) else text


def _program_value(text: str) -> Json:
    return _KEYWORDS[text] if text in _KEYWORDS else _number(text)


def _text_or_null(text: str) -> str | None:
    return None if _KEYWORDS.get(text, text) is None else text


def _kubernetes_value(text: str) -> Json:
    value = _YAML_11_BOOLEANS[text] if text in _YAML_11_BOOLEANS else _program_value(text)
    return int_if_whole(value) if type(value) is float else value


def _kubernetes_key(text: str) -> str:
    """Keys are resolved like values and then printed, so `on` is "true" and `0x10` is "16"."""
    key = _kubernetes_value(text)
    if key is None:
        raise NotJson("a key is null or missing; quote it to make it text")
    if isinstance(key, bool):
        return str(key).lower()
    return _print_float32(number) if isinstance(number := _number(text), float) else str(key)


def _print_float32(number: float) -> str:
    """Format a number as Go does, with the fewest digits that identify the same 32-bit float."""
    if abs(number) > 3.4e38:
        raise NotJson("a key is too large a number; quote it to make it text")
    packed = struct.pack("f", number)
    (rounded,) = struct.unpack("f", packed)
    digits = next(n for n in range(1, 10) if struct.pack("f", float(f"{rounded:.{n}g}")) == packed)
    shortest = float(f"{rounded:.{digits}g}")
    return f"{shortest:.{digits if abs(shortest) >= 1e6 else max(digits, 6)}g}"


class Dialect(Struct, frozen=True):
    """How unquoted values and keys are read. Both may raise NotJson."""

    value: Callable[[str], Json]
    key: Callable[[str], str]
    unique_keys: bool
    """If true, a repeated key is an error, and an explicit key wins over `<<` wherever it is written."""
    typed_tags: bool = True
    """If false, a value with a tag such as `!!int` stays text."""


KUBERNETES = Dialect(_kubernetes_value, _kubernetes_key, unique_keys=False)
"""The dialect of manifests, chart values and kubeconfigs."""
PROGRAM = Dialect(_program_value, str, unique_keys=True)
"""The dialect of project files, stack files and YAML programs, in which `no` and `on` are text."""
AS_TYPED = Dialect(_text_or_null, str, unique_keys=True, typed_tags=False)
"""As PROGRAM, but numbers and booleans stay the text that was typed."""
