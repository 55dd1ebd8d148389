"""Plans and events as JSON, with no final line feed."""

import msgspec

from kubewright.cli.views.safety import json_safe
from kubewright.graph.events import Event, Planned
from kubewright.graph.identity import Key
from kubewright.graph.plan import Change, Plan
from kubewright.graph.values import Json


def plan_json(plan: Plan) -> bytes:
    return json_safe(msgspec.json.format(msgspec.json.encode(_plan(plan)), indent=2))


def event_json(event: Event) -> bytes:
    """One line: `event` names the type, and its fields follow."""
    document: dict[str, Json] = {"event": type(event).__name__.lower()}
    if isinstance(event, Planned):
        document |= _plan(event.plan) | {"late": event.late}
    else:
        fields = msgspec.structs.asdict(event)
        if key := fields.pop("key", None):
            document |= {"group": key.group} | identity(key)
        document |= {name: value for name, value in fields.items() if value is not None}
    return json_safe(msgspec.json.encode(document))


def _plan(plan: Plan) -> dict[str, Json]:
    notes = [*plan.notes, *(f"{change.key}: {note}" for change in plan.unchanged for note in change.notes)]
    return {"changes": [_change(change) for change in plan.changes], "summary": plan.summary} | _set(notes=notes)


def _change(change: Change) -> dict[str, Json]:
    always = {"action": change.action, "apiVersion": change.api_version, **identity(change.key), "diff": change.diff}
    return always | _set(notes=change.notes, unchecked=change.unchecked, dataLoss=change.data_loss)


def identity(key: Key) -> dict[str, Json]:
    return {"kind": key.kind, "namespace": key.namespace, "name": key.name} | _set(cluster=key.cluster, part=key.part)


def _set(**fields: Json) -> dict[str, Json]:
    return {name: value for name, value in fields.items() if value}
