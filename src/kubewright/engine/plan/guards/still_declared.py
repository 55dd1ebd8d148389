"""Nothing that the program still has is deleted along with something else."""

from kubewright.engine.plan.changeset import ChangeSet
from kubewright.engine.plan.guards.problem import Problem, Reason
from kubewright.graph.errors import KubewrightError
from kubewright.graph.kinds import CRD, NAMESPACE, holds


async def guard(changes: ChangeSet) -> list[Problem]:
    # A replaced resource is created again, and so is all that goes with it.
    deletes = [
        (step, operation)
        for step, operation in changes.operations()
        if operation.action == "delete" and step.action != "replace"
    ]
    if not deletes:
        return []
    staying = dict.fromkeys(changes.desired)
    for step in (*changes.earlier_steps, *changes.steps):
        others = step.operations[1:]
        staying |= dict.fromkeys(other.key for other in others if other.is_declared)
    problems = []
    for step, operation in deletes:
        if operation is not step.own and operation.key in staying:
            subject, taken = step.key, operation.key
        elif operation.key.group_kind in (NAMESPACE, CRD) and (
            inside := [key for key in staying if holds(operation.key, operation.live, key)]
        ):
            subject, taken = operation.key, inside[0]
        else:
            continue
        message = f"it would take {taken} with it, which is still in the program"
        error = KubewrightError(message, remedy="Keep it in the program, or remove both.", subject=subject)
        problems.append(Problem(Reason.STILL_DECLARED, error))
    return problems
