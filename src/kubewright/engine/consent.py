"""What the user must agree to before a plan is carried out."""

from collections.abc import Awaitable, Callable

from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Planned
from kubewright.graph.identity import Key
from kubewright.graph.plan import Plan
from kubewright.providers.context import Context

Approve = Callable[[Plan], Awaitable[None]]
"""Raises KubewrightError unless the user agrees."""


class Consent:
    def __init__(self, context: Context, approve: Approve) -> None:
        self._context, self._approve = context, approve
        self._seen: set[tuple[Key, str]] = set()
        self._shown: Plan | None = None

    async def ask(self, plan: Plan, *, late: bool = False) -> None:
        """Show the plan, and ask about what was not agreed to yet: in a late plan, only deletes and replacements."""
        unseen = {(change.key, str(change.action)) for change in plan.pending} - self._seen
        if unseen or not (late or plan == self._shown):
            self._context.emit(Planned(plan, late))
            self._shown = plan
        losing = [change for change in plan.pending if change.data_loss]
        if losing and not self._context.settings.allow_data_loss:
            raise KubewrightError(
                f"this would lose data: {losing[0].data_loss[0]}"
                + (" and more" if losing[1:] or losing[0].data_loss[1:] else ""),
                remedy="Pass --allow-data-loss if that is what you want.",
            )
        if any(not late or action in ("delete", "replace") for _, action in unseen):
            await self._approve(plan)
        self._seen |= unseen
