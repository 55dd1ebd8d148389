"""From a change set to the plan that people see. Only here are diffs, highlights and manifests masked by field."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from kubewright.contracts.steps import Operation, Step
from kubewright.engine.plan.changeset import ChangeSet
from kubewright.engine.resolve.tree import component_of
from kubewright.graph.documents import without_empty
from kubewright.graph.fieldpath import spell
from kubewright.graph.identity import Key
from kubewright.graph.plan import HIDDEN, Change, FieldChange, Highlight
from kubewright.graph.secrets import Redactor, Shape, mask, secret_shapes
from kubewright.graph.values import Manifest, dig


def shown_changes(changes: ChangeSet, secrets: Redactor) -> list[Change]:
    shown = [
        _change(step, operation, _secret_fields(changes, step, operation, secrets))
        for step in changes.steps
        for operation in step.shown
    ]
    return _with_ambiguous_groups([*shown, *changes.deferred])


def shown_diffs(changes: ChangeSet, secrets: Redactor) -> dict[Key, tuple[FieldChange, ...]]:
    return {
        operation.key: _diff(operation, _secret_fields(changes, step, operation, secrets))
        for step in changes.steps
        for operation in step.shown
        if operation.diff
    }


def shown_outputs(changes: ChangeSet) -> Iterator[FieldChange]:
    for output in changes.outputs:
        hides = output.is_secret and not changes.settings.show_secrets
        before, after = (HIDDEN if hides and value is not UNSET else value for value in (output.before, output.after))
        yield FieldChange(output.name, before, after)


def _change(step: Step[Any], operation: Operation, hidden: set[Shape]) -> Change:
    manifest = None if operation.action == "unchanged" else _manifest(step, operation)
    return Change(
        operation.action,
        operation.key,
        operation.api_version,
        _diff(operation, hidden) if operation.diff else (),
        operation.notes,
        str(operation.unchecked) if operation.unchecked else None,
        tuple(map(str, operation.losses)),
        step.source,
        component_of(step.record.origin, operation.key),
        _highlights(operation, hidden) if operation.writes else (),
        manifest and mask(manifest, hidden),
    )


def _diff(operation: Operation, hidden: set[Shape]) -> tuple[FieldChange, ...]:
    return tuple(
        FieldChange(
            spell(field.path),
            mask(field.before, hidden, field.shape),
            mask(field.after, hidden, field.shape),
            field.drift,
        )
        for field in operation.diff
    )


def _highlights(operation: Operation, hidden: set[Shape]) -> tuple[Highlight, ...]:
    from kubewright.engine.plan.highlights import highlights_of

    return highlights_of(operation, hidden)


def _manifest(step: Step[Any], operation: Operation) -> Manifest | None:
    """A live object may hold secrets that others put there, so no more of it is shown than its labels."""
    if operation.declared:
        return operation.declared
    key = operation.key
    if not dig(operation.live or operation.intended, "metadata"):
        return None
    # State knows which labels are secret only for a resource's own object, and not for a Release's objects.
    labels = dig(operation.live, "metadata", "labels") if operation is step.own else None
    metadata = without_empty(name=key.name, namespace=key.namespace, labels=labels)
    return {"apiVersion": operation.api_version, "kind": key.kind, "metadata": metadata}


def _secret_fields(changes: ChangeSet, step: Step[Any], operation: Operation, secrets: Redactor) -> set[Shape]:
    if changes.settings.show_secrets or (operation.action == "unchanged" and not operation.diff):
        return set()
    fields = {*operation.secret, *secret_shapes(operation.key.group_kind)}
    if operation.diff:
        fields |= secrets.shapes_in(operation.live) | secrets.shapes_in(operation.intended)
    if operation is step.own:  # A field that was secret still holds its old value.
        previous = changes.records.get(step.key)
        fields |= {*step.record.secret, *(previous.secret if previous else ())}
    else:  # No record says where a secret's value stands in it.
        fields |= secrets.shapes_in(operation.declared)
    return fields


def _with_ambiguous_groups(changes: list[Change]) -> list[Change]:
    """Kinds of different API groups may share a name, and a key's text does not show its group."""
    groups: dict[str, set[str]] = defaultdict(set)
    for change in changes:
        groups[change.kind].add(change.key.group)

    def is_ambiguous(key: Key) -> bool:
        return len(groups[key.kind]) > 1

    return [
        replace(change, notes=(f"apiVersion {change.api_version}", *change.notes))
        if change.action != "unchanged" and change.api_version and is_ambiguous(change.key)
        else change
        for change in changes
    ]
