"""Showing a plan, and getting the user's agreement before it is carried out."""

from collections.abc import Awaitable, Callable

from kubewright.engine.plan.changeset import ChangeSet, Round
from kubewright.engine.plan.review import Reviewed
from kubewright.graph.errors import raise_all
from kubewright.graph.events import Emit, Planned
from kubewright.graph.identity import Key
from kubewright.graph.plan import Action, Plan

Approve = Callable[[Plan], Awaitable[None]]
"""Raises KubewrightError unless the user agrees."""


class Consent:
    def __init__(self, emit: Emit, approve: Approve, on_agreed: Callable[[ChangeSet], None]) -> None:
        self._emit, self._approve, self._on_agreed = emit, approve, on_agreed
        self._agreed: set[tuple[Key, Action, tuple[str, ...]]] = set()
        self._agreed_fields: set[tuple[Key, str]] = set()
        self._shown: Plan | None = None

    async def ask(self, reviewed: Reviewed) -> None:
        """Ask about what was not agreed to yet. In a late plan, only deletes, replacements and losses need that.

        A plan is made again if another run came in between. The same update may then undo that run's work.
        """
        plan, is_late = reviewed.plan, reviewed.changes.round is Round.LATE
        new = {(change.key, change.action, change.data_loss) for change in plan.changes} - self._agreed
        fields = set() if is_late else {(change.key, repr(field)) for change in plan.changes for field in change.diff}
        has_new_outputs = bool(plan.outputs) and not (self._shown and self._shown.outputs == plan.outputs)
        if new or not (is_late or plan == self._shown):
            self._emit(Planned(plan, is_late))
            self._shown = plan
        raise_all(list(reviewed.lacking_consent))
        needs_consent = any(not is_late or action in ("delete", "replace") or losses for _, action, losses in new)
        if needs_consent or has_new_outputs or fields - self._agreed_fields:
            await self._approve(plan)
        self._agreed |= new
        self._agreed_fields |= fields
        self._on_agreed(reviewed.changes)
