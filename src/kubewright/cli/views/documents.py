"""Plans, events and errors as JSON, with no final line feed."""

from collections.abc import Sequence

import msgspec

from kubewright.cli.views.safety import json_safe
from kubewright.graph.documents import identity, plan_document, without_empty
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Event, Planned
from kubewright.graph.plan import Plan
from kubewright.graph.values import Json


def plan_json(plan: Plan, refusals: Sequence[KubewrightError] = ()) -> bytes:
    return _indented(plan_document(plan) | without_empty(errors=list(map(_error, refusals))))


def failure_json(errors: Sequence[KubewrightError]) -> bytes:
    """What `plan --json` prints where there is no plan."""
    return _indented({"errors": list(map(_error, errors))})


def event_json(event: Event) -> bytes:
    """One line: `event` names the type, and its fields follow."""
    document: dict[str, Json] = {"event": type(event).__name__.lower()}
    if isinstance(event, Planned):
        document |= plan_document(event.plan) | {"late": event.late}
    else:
        fields = msgspec.structs.asdict(event)
        if key := fields.pop("key", None):
            document |= {"group": key.group} | identity(key)
        document |= {name: value for name, value in fields.items() if value is not None}
    return json_safe(msgspec.json.encode(document))


def error_event_json(error: KubewrightError) -> bytes:
    return json_safe(msgspec.json.encode({"event": "error"} | _error(error)))


def _error(error: KubewrightError) -> dict[str, Json]:
    """A message may quote a file's name that is not valid text, which JSON cannot hold."""
    source = error.source and {"file": _encodable(error.source.file), "line": error.source.line}
    texts = without_empty(message=error.message, subject=error.subject, remedy=error.remedy)
    return {name: _encodable(text) for name, text in texts.items()} | without_empty(source=source)


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _indented(document: dict[str, Json]) -> bytes:
    return json_safe(msgspec.json.format(msgspec.json.encode(document), indent=2))
