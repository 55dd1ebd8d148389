"""A field that another manager applies is taken only with consent."""

from kubewright.engine.plan.changeset import ChangeSet
from kubewright.engine.plan.guards.problem import Problem, Reason


async def guard(changes: ChangeSet) -> list[Problem]:
    return [
        Problem(Reason.FIELD_CONFLICT, conflict.error().about(operation.key, step.source))
        for step, operation in changes.operations()
        if not changes.settings.may_force(step.options)
        for conflict in operation.conflicts
    ]
