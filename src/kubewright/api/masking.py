"""Copies of plans, events and errors with every secret value hidden. This comes before any quoting or cutting."""

from collections.abc import Callable
from typing import TypeAlias, TypeVar, cast

from msgspec import Struct, structs

from kubewright.graph.errors import KubewrightError, Problems, Source
from kubewright.graph.events import Applied, Done, Event, Failed, Logged, Started, Waiting
from kubewright.graph.identity import Key
from kubewright.graph.plan import Change
from kubewright.graph.secrets import Redactor
from kubewright.graph.values import Json

T = TypeVar("T")
Redact: TypeAlias = Callable[[str], str]
_LONGEST_LINE = 2000
_OUR_OWN_WORDS = {"action", "done"}


def masked(shown: T, secrets: Redactor) -> T:
    return cast(T, _masked(shown, secrets.redact))


def masked_event(event: Event, secrets: Redactor) -> Event:
    if isinstance(event, Started | Applied) or (isinstance(event, Done) and not (event.note or event.unconfirmed)):
        return event
    if isinstance(event, Failed):  # It may quote a Pod's log, which shows a long secret line by line.
        event = structs.replace(event, message=secrets.redact_lines(event.message))
    if isinstance(event, Logged):
        return structs.replace(event, text=secrets.redact_lines(event.text))
    return masked(event, secrets)


def shortened_event(event: Event) -> Event:
    """Cut the huge lines that a container can write. Only masked text may be cut, or half a secret would show."""
    match event:
        case Failed():
            return structs.replace(event, message=_shortened(event.message))
        case Logged():
            return structs.replace(event, text=_shortened(event.text))
        case Waiting():
            return structs.replace(event, reason=_shortened(event.reason))
        case _:
            return event


def _shortened(text: str) -> str:
    return "\n".join(
        line
        if len(line) <= _LONGEST_LINE
        else f"{line[:_LONGEST_LINE]}... ({len(line) - _LONGEST_LINE} more characters)"
        for line in text.split("\n")
    )


def masked_error(error: KubewrightError, secrets: Redactor) -> KubewrightError:
    def copy(single: KubewrightError) -> KubewrightError:
        remedy, subject = (text and secrets.redact_lines(text) for text in (single.remedy, single.subject))
        source = _masked(single.source, secrets.redact)
        return KubewrightError(secrets.redact_lines(single.message), remedy=remedy, source=source, subject=subject)

    copies = list(map(copy, error.errors))
    return copies[0] if len(copies) == 1 else Problems(copies)


def _masked(value: Json, redact: Redact) -> Json:
    match value:
        case str():
            return value and redact(value)
        case Key():
            return value  # It is never secret, because the engine refuses a secret name.
        case Source():
            return Source(redact(value.file), value.line)
        case list():
            return [_masked(item, redact) for item in value]
        case tuple():
            return tuple(_masked(item, redact) for item in value)
        case dict():
            return {redact(name): _masked(item, redact) for name, item in value.items()}
        case Change(diff=(), notes=(), data_loss=()):
            return value
        case Struct():
            fields = structs.asdict(value).items()
            texts = {name: _masked(item, redact) for name, item in fields if item and name not in _OUR_OWN_WORDS}
            return structs.replace(value, **texts)
        case _:
            return value
