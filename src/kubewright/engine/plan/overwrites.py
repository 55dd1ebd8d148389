"""A generated value that takes the place of one that the stack never wrote is a loss.

That happens when a Secret is adopted, or when state and the vault were lost and the Secret was not.
"""

from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from kubewright.contracts.registry import Registry
from kubewright.contracts.steps import Operation, Step
from kubewright.engine.plan.changeset import ChangeSet
from kubewright.graph.fieldpath import spell
from kubewright.graph.kinds import SECRET
from kubewright.graph.secrets import Redactor

_NOTE = "a generated value overwrites an existing one; to keep a password, pass it as `initial`"


def with_overwritten_values(changes: ChangeSet, registry: Registry) -> tuple[Step[Any], ...]:
    generated = Redactor()
    for resource in changes.desired.values():
        if registry.is_generated(resource.record.type):
            generated.add(registry.generator(resource.record.type).value_of(resource))

    def completed(step: Step[Any], operation: Operation) -> Operation:
        was_ours = step.key in changes.records and operation.other_owner is None
        if was_ours or operation.key.group_kind != SECRET:
            return operation
        losses = [
            f"the present {spell(field.path)} of {operation.key}"
            for field in operation.diff
            if field.path[:1] == ("data",) and field.before not in (UNSET, "") and generated.shapes_in(field.after)
        ]
        return replace(operation.with_notes(_NOTE), losses=(*operation.losses, *losses)) if losses else operation

    if not generated:
        return changes.steps
    return tuple(
        replace(step, operations=tuple(completed(step, operation) for operation in step.operations))
        for step in changes.steps
    )
