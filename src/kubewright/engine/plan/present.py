"""From a change set to the plan that people see. This is the only place where diffs are masked."""

from collections import defaultdict
from typing import Any

from msgspec.structs import replace

from kubewright.contracts.steps import Operation, Step
from kubewright.engine.plan.changeset import ChangeSet
from kubewright.graph.fieldpath import spell
from kubewright.graph.identity import Key
from kubewright.graph.plan import Change, FieldChange
from kubewright.graph.secrets import Redactor, Shape, mask, secret_shapes


def shown_changes(changes: ChangeSet, secrets: Redactor) -> list[Change]:
    shown = [_change(changes, step, operation, secrets) for step in changes.steps for operation in step.shown]
    return _with_ambiguous_groups([*shown, *changes.deferred])


def _change(changes: ChangeSet, step: Step[Any], operation: Operation, secrets: Redactor) -> Change:
    is_masked = operation.diff and not changes.settings.show_secrets
    hidden = _secret_fields(changes, step, operation, secrets) if is_masked else set()
    diff = tuple(
        FieldChange(
            spell(field.path),
            mask(field.before, hidden, field.shape),
            mask(field.after, hidden, field.shape),
            field.drift,
        )
        for field in operation.diff
    )
    return Change(
        operation.action,
        operation.key,
        operation.api_version,
        diff,
        operation.notes,
        str(operation.unchecked) if operation.unchecked else None,
        tuple(map(str, operation.losses)),
        step.source,
    )


def _secret_fields(changes: ChangeSet, step: Step[Any], operation: Operation, secrets: Redactor) -> set[Shape]:
    fields = {*operation.secret, *secret_shapes(operation.key.group_kind)}
    fields |= secrets.shapes_in(operation.live) | secrets.shapes_in(operation.intended)
    if operation is step.own:  # A field that was secret still holds its old value.
        previous = changes.records.get(step.key)
        fields |= {*step.record.secret, *(previous.secret if previous else ())}
    return fields


def _with_ambiguous_groups(changes: list[Change]) -> list[Change]:
    """Kinds of different API groups may share a name, and a key's text does not show its group."""
    groups: dict[str, set[str]] = defaultdict(set)
    for change in changes:
        groups[change.kind].add(change.key.group)

    def is_ambiguous(key: Key) -> bool:
        return len(groups[key.kind]) > 1

    return [
        replace(change, notes=(f"of {change.api_version}", *change.notes))
        if change.action != "unchanged" and change.api_version and is_ambiguous(change.key)
        else change
        for change in changes
    ]
