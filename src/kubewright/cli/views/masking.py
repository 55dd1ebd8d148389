"""Copies of plans and events with all their text redacted. This comes before any quoting, cutting or escaping."""

from collections.abc import Callable
from typing import TypeAlias, TypeVar, cast

from msgspec import Struct, structs

from kubewright.graph.identity import Key
from kubewright.graph.plan import Change
from kubewright.graph.values import Json

T = TypeVar("T")
Redact: TypeAlias = Callable[[str], str]
_OUR_OWN_WORDS = {"action", "done"}


def redacted(shown: T, redact: Redact) -> T:
    return cast(T, _redacted(shown, redact))


def _redacted(value: Json, redact: Redact) -> Json:
    match value:
        case str():
            return value and redact(value)
        case Key():
            return value  # Never secret: the engine refuses a secret name.
        case list() | tuple():
            return [_redacted(item, redact) for item in value]
        case dict():
            return {redact(name): _redacted(item, redact) for name, item in value.items()}
        case Change(action="unchanged", notes=[]):
            return value  # Only ever counted.
        case Struct():
            fields = structs.asdict(value).items()
            texts = {name: _redacted(item, redact) for name, item in fields if item and name not in _OUR_OWN_WORDS}
            return structs.replace(value, **texts)
        case _:
            return value
