"""`wait_for` expressions, in the syntax of Pulumi's `waitFor` annotation."""

import re
from typing import TYPE_CHECKING, TypeAlias

import msgspec
from msgspec import Struct

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Json, Manifest
from kubewright.readiness.status import condition, has_status, lags, stated

if TYPE_CHECKING:
    from jsonpath import CompoundJSONPath, JSONPath

MAX_LENGTH = 4096
_FORMS = "Write condition=Ready, condition=Type=False, jsonpath={.status.phase}=Running or jsonpath={.status.address}."
_CONDITION = re.compile(r"condition=(?P<type>[^=\s]+)(?:=(?P<status>[^=\s]+))?")
# The path ends at the first closing brace outside quotes.
_PATH = re.compile(
    r"""jsonpath=\{(?P<path>(?:[^{}'"]|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")+)\}(?:=(?P<value>[^{=].*))?"""
)


class StatusCondition(Struct, frozen=True):
    type: str
    status: str

    def unmet(self, obj: Manifest) -> str | None:
        """Why `obj` does not satisfy it, if it does not."""
        entry = condition(obj, self.type)
        if not entry:
            return f"it has no condition {self.type} yet"
        if lags(obj, entry):
            return f"its condition {self.type} dates from before this change"
        return None if has_status(entry, self.status) else stated(entry)


class PathCondition(Struct, frozen=True):
    """The first value that the path selects exists or, written as JSON without quotes, equals `value`."""

    text: str
    path: "JSONPath | CompoundJSONPath"
    value: str | None

    def unmet(self, obj: Manifest) -> str | None:
        from jsonpath import JSONPathError

        try:
            match = self.path.match(obj)
        except JSONPathError as error:
            raise KubewrightError(f"cannot evaluate {{{self.text}}}: {error.message}") from None
        if match is None:
            return f"{self.text} is not set yet"
        if self.value is None or _spelled(match.obj) == self.value:
            return None
        if isinstance(match.obj, dict | list):
            raise KubewrightError(
                f"{{{self.text}}} selects a list or a mapping, which can never equal {self.value}",
                remedy="Select one of its fields, or leave the value out to wait until it exists.",
            )
        if obj["kind"] == "Secret":
            return f"{self.text} does not have the awaited value yet"
        return f"{self.text} is {_spelled(match.obj)}, not {self.value}"


Condition: TypeAlias = StatusCondition | PathCondition


def parse_wait_for(text: str) -> list[Condition]:
    """One expression, or a JSON array of expressions that must all hold."""
    if len(text) > MAX_LENGTH:
        raise KubewrightError(f"a wait expression may have at most {MAX_LENGTH} characters, not {len(text)}")
    if not text.lstrip().startswith("["):
        return [_parse(text.strip())]
    try:
        expressions = msgspec.json.decode(text, type=list[str])
    except (msgspec.DecodeError, UnicodeError) as error:
        raise _unreadable(text, str(error), 'Write a JSON array of strings, such as ["condition=Ready"].') from None
    if not expressions:
        raise _unreadable(text, "the list is empty", _FORMS)
    return [_parse(expression.strip()) for expression in expressions]


def _parse(text: str) -> Condition:
    if found := _CONDITION.fullmatch(text):
        return StatusCondition(found["type"], found["status"] or "True")
    if (found := _PATH.fullmatch(text)) and (path := found["path"].strip()):
        return PathCondition(path, _compile(text, path), found["value"])
    if text.startswith(("jsonpath='", 'jsonpath="')):
        raise _unreadable(text, "the path must not be in quotes, which only a shell needs", _FORMS)
    raise _unreadable(text, "it has none of the known forms", _FORMS)


def _compile(text: str, path: str) -> "JSONPath | CompoundJSONPath":
    import jsonpath

    remedy = "Paths follow RFC 9535: start with a dot, and write odd keys as ['example.com/key']."
    try:
        return jsonpath.compile(path if path.startswith("$") else f"${path}", strict=True)
    except jsonpath.JSONPathError as error:
        raise _unreadable(text, str(error.message), remedy) from None
    except (RecursionError, ValueError, OverflowError):
        raise _unreadable(text, "its path is not valid", remedy) from None


def _spelled(value: Json) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _unreadable(text: str, why: str, remedy: str) -> KubewrightError:
    return KubewrightError(f"cannot read the wait expression {text!r}: {why}", remedy=remedy)
