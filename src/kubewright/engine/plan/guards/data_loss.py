"""Data is lost only with consent."""

from kubewright.engine.plan.changeset import ChangeSet
from kubewright.engine.plan.guards.problem import Problem, Reason
from kubewright.graph.errors import KubewrightError


async def guard(changes: ChangeSet) -> list[Problem]:
    losses = [loss for _, operation in changes.operations() for loss in operation.losses]
    if not losses or changes.settings.allow_data_loss:
        return []
    message = f"this would lose data: {losses[0]}" + (" and more" if len(losses) > 1 else "")
    return [
        Problem(Reason.DATA_LOSS, KubewrightError(message, remedy="Pass --allow-data-loss if that is what you want."))
    ]
