"""What is protected is not deleted, replaced or made to lose data, directly or along with something else."""

from collections.abc import Iterator
from typing import Any

from kubewright.contracts.steps import Operation, Step
from kubewright.engine.plan.changeset import ChangeSet
from kubewright.engine.plan.guards.problem import Problem, Reason
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.kinds import CRD, NAMESPACE, holds
from kubewright.state.document import Origin

_REMEDY = "Turn `protect` off, run `up`, and then try again."


async def guard(changes: ChangeSet) -> list[Problem]:
    protected = {key for key, record in changes.records.items() if record.protect}
    origins = {resource.record.origin for resource in changes.desired.values() if resource.record.protect}
    every_step = (*changes.earlier_steps, *changes.steps)
    protected |= {
        operation.object_key
        for step in every_step
        if step.record.protect
        for operation in step.operations[1:]
        if operation.action != "run"
    }
    if not (protected or origins or any(step.record.protect for step in every_step)):
        return []
    deleted = {step.key for step in changes.steps if step.action == "delete"}
    problems = []
    for step, operation in changes.operations():
        if effect := _forbidden_effect(changes, step, operation, origins):
            message, subject = f"it is protected, and would {effect}", operation.key
        elif taken := next(_taken_along(step, operation, protected - deleted), None):
            message, subject = f"it would take {taken} with it, which is protected", step.key
        else:
            continue
        problems.append(
            Problem(Reason.PROTECTED, KubewrightError(message, remedy=_REMEDY, subject=subject, source=step.source))
        )
    return problems


def _forbidden_effect(changes: ChangeSet, step: Step[Any], operation: Operation, origins: set[Origin]) -> str | None:
    """A deletion is refused if either the last run or this one protects the resource, or its component."""
    if operation.hidden and len(step.operations) == 1:
        return None
    if operation.action == "delete":
        previous = changes.records.get(step.key)
        is_protected = step.record.protect or (previous and previous.protect) or step.record.origin in origins
        return "be deleted" if is_protected else None
    if not step.record.protect:
        return None
    if operation.action == "replace":
        return "be replaced"
    if operation.losses:
        return "lose data"
    return "be removed" if step.resource is None and operation is step.own else None


def _taken_along(step: Step[Any], operation: Operation, protected: set[Key]) -> Iterator[Key]:
    yield from (
        loss for loss in operation.losses if isinstance(loss, Key) and loss in protected and loss != operation.key
    )
    if operation.destroys and operation is not step.own and operation.key in protected:
        yield operation.key
    if operation.destroys and operation.key.group_kind in (NAMESPACE, CRD):
        yield from (key for key in sorted(protected) if holds(operation.object_key, operation.live, key))
