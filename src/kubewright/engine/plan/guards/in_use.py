"""A PVC or volume in use is never replaced: its deletion would wait for its user, and could not be taken back."""

from kubewright.engine.plan.changeset import ChangeSet
from kubewright.engine.plan.guards.problem import Problem, Reason
from kubewright.graph.errors import KubewrightError
from kubewright.graph.words import first_few


async def guard(changes: ChangeSet) -> list[Problem]:
    errors = (
        KubewrightError(
            f"it would be replaced ({'; '.join(operation.notes)}), but is in use by {first_few(operation.users)}",
            remedy="Give the new one another name, or first remove what uses it.",
            subject=operation.key,
            source=step.source,
        )
        for step, operation in changes.operations()
        if operation.action == "replace" and operation.users
    )
    return [Problem(Reason.IN_USE, error) for error in errors]
