"""What belongs to someone else is written only by an adoption that the user asked for, and is never pruned."""

from kubewright.engine.plan.changeset import ChangeSet
from kubewright.engine.plan.guards.problem import Problem, Reason
from kubewright.graph.errors import KubewrightError


async def guard(changes: ChangeSet) -> list[Problem]:
    problems = []
    for step, operation in changes.operations():
        if not operation.touches_foreign:
            continue
        if operation.action == "delete":
            message, remedy = f"it would be deleted, but belongs to {operation.other_owner}", None
        elif changes.settings.may_adopt(step.options):
            continue
        else:
            message = f"it exists already and belongs to {operation.other_owner}"
            way = "Turn its `adopt` option on" if step.options.adopt is False else "Pass --adopt"
            remedy = f"{way} to take it over, or give it another name."
        error = KubewrightError(message, remedy=remedy, subject=operation.key, source=step.source)
        problems.append(Problem(Reason.NOT_OWNED, error))
    return problems
