"""A copy of a plan, an event or any other value with every secret value hidden, wherever it turns up."""

from collections.abc import Callable
from functools import cache
from typing import TypeVar, cast

from msgspec import Struct, structs

from kubewright.graph.errors import Source
from kubewright.graph.identity import Key
from kubewright.graph.secrets import Redactor
from kubewright.graph.values import Json

T = TypeVar("T")
_OUR_OWN_WORDS = {"action", "api_version", "done", "topic"}


def masked(shown: T, secrets: Redactor) -> T:
    """This comes before any quoting or cutting."""
    # Most texts of a plan, such as the names of fields, occur many times.
    return shown if secrets.is_empty else cast(T, _masked(shown, cache(secrets.redact)))


def _masked(value: Json, redact: Callable[[str], str]) -> Json:
    if isinstance(value, str):
        return value and redact(value)
    if isinstance(value, dict):
        return {redact(name): _masked(item, redact) for name, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, redact) for item in value]
    if isinstance(value, Key):
        return value  # It is never secret, because the engine refuses a secret name.
    if isinstance(value, Source):
        return Source(redact(value.file), value.line)
    if isinstance(value, tuple):
        return tuple(_masked(item, redact) for item in value)
    if isinstance(value, Struct):
        fields = structs.asdict(value).items()
        texts = {name: _masked(item, redact) for name, item in fields if item and name not in _OUR_OWN_WORDS}
        return structs.replace(value, **texts)
    return value
