"""`up`: plan, ask, take the lock, and roll the plan out."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from kubewright.contracts.view import Session
from kubewright.engine import outputs
from kubewright.engine.apply.consent import Approve, Consent
from kubewright.engine.apply.reporter import Reporter
from kubewright.engine.apply.rollout import Rollout
from kubewright.engine.dialogue import previewed
from kubewright.engine.lock import StackLock, await_earlier_destroy
from kubewright.engine.plan.guards.problem import Guard
from kubewright.engine.plan.planner import Planner
from kubewright.engine.plan.review import Reviewed
from kubewright.engine.resolve.tree import Program
from kubewright.engine.revisions.capture import capture
from kubewright.engine.revisions.recorder import Recorder
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Finished
from kubewright.state.document import Run


class _Planned(NamedTuple):
    program: Program
    planner: Planner
    reviewed: Reviewed


async def first_plan(session: Session, program: Program) -> Reviewed:
    """The plan that `up` would begin with."""
    return await Planner(session, await previewed(session, program)).plan()


async def up(
    session: Session, program: Program, approve: Approve, more_guards: Sequence[Guard] = (), earlier: Run | None = None
) -> Finished:
    """`earlier` is the run whose snapshot the program is, in a rollback."""
    recorder = Recorder(session, "rollback" if earlier else "up", earlier)
    session = recorder.session
    consent = Consent(session.emit, approve, recorder.expect)

    async def plan() -> _Planned:
        whole = await previewed(session, program)
        planner = Planner(session, whole, more_guards)
        return _Planned(whole, planner, await planner.plan())

    def rollout_of(planned: _Planned, reporter: Reporter) -> Rollout:
        steps = planned.reviewed.changes.steps
        if program.dialogue and (planned.program.is_partial or any(step.action != "unchanged" for step in steps)):
            from kubewright.engine.dialogue.rollout import DialogueRollout

            return DialogueRollout(session, program, more_guards, consent, reporter)
        return Rollout(session, planned.program, planned.planner, steps, consent, reporter)

    async def roll_out(planned: _Planned, reporter: Reporter) -> None:
        rollout = rollout_of(planned, reporter)
        recorder.take_snapshots = partial(capture, session, rollout.catalog, rollout.exports)

        async def undo() -> str:
            recorder.ledger.is_closed = True
            return await rollout.undo(more_guards)

        async with recorder.recording() as run:
            try:
                await rollout.run()
            except KubewrightError:
                if session.settings.rollback_on_failure:
                    run.result = await undo()
                raise
            if not reporter.failed:
                run.result = "succeeded"
            elif session.settings.rollback_on_failure:
                run.result = await undo()

    if session.journal.exists:
        await await_earlier_destroy(session)
    async with StackLock(session) as lock:
        if planned := await lock.unless_overtaken(plan()):
            await consent.ask(planned.reviewed)
        async with lock.held(is_idle=planned is not None and _is_idle(session, planned)) as state_has_moved:
            if state_has_moved or not planned:
                planned = await plan()
                await consent.ask(planned.reviewed)
            reporter = Reporter(session.emit)
            await roll_out(planned, reporter)
    return reporter.finish({} if reporter.failed else await outputs.read(session), recorder.run.revision)


def _is_idle(session: Session, planned: _Planned) -> bool:
    plan, steps, records = planned.reviewed.plan, planned.reviewed.changes.steps, session.journal.records
    if plan.changes or plan.outputs or planned.program.is_partial:
        return False
    return all(step.action == "unchanged" and step.record == records.get(step.key) for step in steps)
