"""`up`: plan, ask, take the lock, and roll the plan out."""

from collections.abc import Sequence
from functools import partial

from kubewright.contracts.view import Session
from kubewright.engine import outputs
from kubewright.engine.apply.consent import Approve, Consent
from kubewright.engine.apply.reporter import Reporter
from kubewright.engine.apply.rollout import Rollout
from kubewright.engine.lock import await_earlier_destroy, locked, unless_overtaken
from kubewright.engine.plan.guards.problem import Guard
from kubewright.engine.plan.planner import Planner
from kubewright.engine.plan.review import Reviewed
from kubewright.engine.resolve.tree import Program
from kubewright.engine.revisions.capture import capture
from kubewright.engine.revisions.recorder import Recorder
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Finished
from kubewright.state.document import Run


async def up(
    session: Session, program: Program, approve: Approve, more_guards: Sequence[Guard] = (), earlier: Run | None = None
) -> Finished:
    """`earlier` is the run whose snapshot the program is, in a rollback."""
    recorder = Recorder(session, "rollback" if earlier else "up", earlier)
    session = recorder.session
    consent, roll_back = Consent(session.emit, approve, recorder.expect), session.settings.roll_back

    async def plan() -> tuple[Planner, Reviewed]:
        planner = Planner(session, program, more_guards)
        return planner, await planner.plan()

    if session.journal.exists:
        await await_earlier_destroy(session)
    if planned := await unless_overtaken(session, plan()):
        await consent.ask(planned[1])
    async with locked(session) as state_has_moved:
        if state_has_moved or not planned:
            planned = await plan()
            await consent.ask(planned[1])
        reporter = Reporter(session.emit)
        rollout = Rollout(session, program, *planned, consent, reporter)
        recorder.take_snapshots = partial(capture, session, planned[0].catalog, program.graph.exports)

        async def undo() -> str:
            recorder.ledger.is_closed = True
            return await rollout.undo(more_guards)

        async with recorder.recording() as run:
            try:
                await rollout.run()
            except KubewrightError:
                if roll_back:
                    run.result = await undo()
                raise
            if not reporter.failed:
                run.result = "succeeded"
            elif roll_back:
                run.result = await undo()
    return reporter.finish({} if reporter.failed else await outputs.read(session), run.revision)
