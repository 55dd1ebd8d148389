"""Undoing a run that failed: what it changed is restored, and what it created is deleted unless that loses data."""

from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from typing import Any

from msgspec.structs import replace

from kubewright.contracts.steps import Resource, Result, Step
from kubewright.contracts.view import ApplyIO, PlanView, Progress, Session
from kubewright.engine.apply.deletes import remove_all
from kubewright.engine.apply.reporter import Reporter
from kubewright.engine.plan.changeset import ChangeSet, Round
from kubewright.engine.plan.guards.problem import Guard
from kubewright.engine.plan.prune import plan_removals
from kubewright.engine.plan.review import Reviewed, review
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Applied, Notice, Started
from kubewright.graph.identity import Key
from kubewright.graph.kinds import phase_of
from kubewright.graph.words import first_few
from kubewright.state.document import Record
from kubewright.tools.tasks import gather_all


class Undoer:
    def __init__(self, session: Session, before: dict[Key, Record], more_guards: Sequence[Guard]) -> None:
        """`before` are the records as the run found them. Consent to data loss was for the run, not for its undoing."""
        # Policies judge what is new. One that refused the former state would only keep the failed one in place.
        self._session = replace(session, settings=replace(session.settings, allow_data_loss=False, policies=()))
        self._before, self._more_guards = before, more_guards
        self._io, self._reporter = ApplyIO(self._session, Progress()), Reporter(session.emit)
        self._is_complete = True

    async def run(self, failed_run: PlanView, attempted: Collection[Key]) -> bool:
        """Return whether all was undone."""
        self._session.emit(Notice("rolling back"))
        created, former = [], []
        for key, step in failed_run.steps.items():
            if key not in attempted and not (step.own.hidden and key in failed_run.records):
                continue
            undo = self._session.registry.provider(step.record).undo(step, self._before.get(key), failed_run)
            if undo.record:
                self._io.remember(undo.record)
            if undo.warning:
                self._io.warn(undo.warning)
            if key in attempted:
                self.give_up(undo.left, undo.why_left)
            if undo.delete:
                created.append(failed_run.records.get(key, step.record))
            elif undo.restore:
                former.append(undo.restore)
        former.sort(key=lambda resource: phase_of(resource.key))
        restored = []
        for _, same_phase in groupby(former, lambda resource: phase_of(resource.key)):
            restored += await gather_all(map(self._restore, same_phase))
        await gather_all(self._await_ready(*applied) for applied in restored if applied)
        await self._delete(created)
        is_complete = self._is_complete and not self._reporter.failed
        message = "rolled back" if is_complete else "rolled back, except for the objects named above"
        self._session.emit(Notice(message, warning=not is_complete))
        return is_complete

    def give_up(self, keys: Iterable[Key], why: str) -> None:
        if keys := list(keys):
            self._is_complete = False
            self._io.warn(f"not rolled back: {first_few(keys)}: {why}")

    async def _review(self, steps: Iterable[Step[Any]]) -> Reviewed:
        changes = ChangeSet(tuple(steps), self._session.settings, Round.ROLLBACK, records=dict(self._io.records))
        return await review(self._session, changes, self._more_guards)

    async def _restore(self, former: Resource) -> tuple[Step[Any], Result] | None:
        provider, result = self._session.registry.provider(former.record), None
        try:
            (step,) = await provider.plan([former], self._io)
            if isinstance(step, KubewrightError):
                raise step
            if (reviewed := await self._review([step])).lacking_consent:
                losses = (loss for change in reviewed.plan.changes for loss in change.data_loss)
                raise KubewrightError(f"that would lose {first_few(losses)}")
            if step.action != "unchanged":
                self._reporter.tell(step, Started)
                result = await provider.apply(step, self._io)
                self._reporter.tell(step, Applied)
        except KubewrightError as error:
            self.give_up([former.key], error.message)
            return None
        # With its old digests, the next plan finds out whether the object is as the old program left it.
        record = result.record if result else step.record
        before = None if former.memento else self._before.get(step.key)  # A Release gets a new record.
        self._io.remember(replace(before or replace(record, desired=""), uid=record.uid))
        return (step, result) if result else None

    async def _await_ready(self, step: Step[Any], result: Result) -> None:
        provider = self._session.registry.provider(step.record)
        try:
            result = await provider.after_restore(step, result, self._io)
            if self._session.settings.wait and not step.record.skip_await:
                result = await provider.ready(step, result, self._io)
            self._reporter.done(step, result.note, result.unconfirmed)
        except KubewrightError as error:
            self._reporter.fail(step, error)

    async def _delete(self, created: list[Record]) -> None:
        """Delete what the run created. An object that must stay remains in state, and so does its Namespace or CRD."""
        self.give_up(
            (record.key for record in created if record.protect or record.retain), "it is protected or retained"
        )
        created = [record for record in created if not (record.protect or record.retain)]
        try:
            while True:
                reviewed = await self._review(await plan_removals(self._session.registry, self._io, created))
                if not reviewed.lacking_consent:
                    break
                losing = dict.fromkeys(
                    step.key for step, operation in reviewed.changes.operations() if operation.losses
                )
                self.give_up(losing, "deleting it would lose data")
                created = [record for record in created if record.key not in losing]
        except KubewrightError as error:
            self.give_up((record.key for record in created), error.message)
            return
        await remove_all(self._session, self._io, reviewed.changes.steps, self._reporter)
        gone = (record.key for record in created if record.key not in self._io.records)
        self._io.remember(*(self._before[key] for key in gone if key in self._before))
