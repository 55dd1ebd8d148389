"""Copies of events and errors with every secret value hidden. This comes before any quoting or cutting."""

from msgspec import structs

from kubewright.graph.errors import KubewrightError, Problems
from kubewright.graph.events import Applied, Done, Event, Failed, Logged, Started, Waiting
from kubewright.graph.masking import masked
from kubewright.graph.secrets import Redactor

_LONGEST_LINE = 2000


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
        source = masked(single.source, secrets)
        return KubewrightError(secrets.redact_lines(single.message), remedy=remedy, source=source, subject=subject)

    copies = list(map(copy, error.errors))
    return copies[0] if len(copies) == 1 else Problems(copies)
