"""A plan as the JSON document that `plan --json` prints and that policies read."""

from kubewright.graph.identity import Key
from kubewright.graph.plan import Change, Plan
from kubewright.graph.values import Json


def plan_document(plan: Plan) -> dict[str, Json]:
    notes = [*plan.notes, *(f"{change.key}: {note}" for change in plan.unchanged for note in change.notes)]
    changes = [_change(change) for change in plan.changes]
    always = {"stack": plan.stack, "changes": changes, "summary": plan.summary}
    return always | without_empty(outputs=plan.outputs, notes=notes)


def _change(change: Change) -> dict[str, Json]:
    always = {"action": change.action, "apiVersion": change.api_version, **identity(change.key), "diff": change.diff}
    return always | without_empty(
        component=change.component,
        highlights=change.highlights,
        notes=change.notes,
        unchecked=change.unchecked,
        dataLoss=change.data_loss,
        manifest=change.manifest,
    )


def identity(key: Key) -> dict[str, Json]:
    always = {"kind": key.kind, "namespace": key.namespace, "name": key.name}
    return always | without_empty(cluster=key.cluster, part=key.part)


def without_empty(**fields: Json) -> dict[str, Json]:
    return {name: value for name, value in fields.items() if value}
