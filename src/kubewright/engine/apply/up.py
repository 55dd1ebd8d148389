"""`up`: plan, ask, take the lock, and roll the plan out."""

from collections.abc import Sequence

from kubewright.contracts.view import Session
from kubewright.engine import outputs
from kubewright.engine.apply.consent import Approve, Consent
from kubewright.engine.apply.reporter import Reporter
from kubewright.engine.apply.rollout import Rollout
from kubewright.engine.lock import await_earlier_destroy, locked, recording, unless_overtaken
from kubewright.engine.plan.guards.problem import Guard
from kubewright.engine.plan.planner import Planner
from kubewright.engine.plan.review import Reviewed
from kubewright.engine.resolve.tree import Program
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Finished


async def up(session: Session, program: Program, approve: Approve, more_guards: Sequence[Guard] = ()) -> Finished:
    consent, roll_back = Consent(session.emit, approve), session.settings.roll_back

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
        async with recording(session, "up", reporter.counts) as run:
            rollout = Rollout(session, program, *planned, consent, reporter)
            try:
                await rollout.run()
            except KubewrightError:
                if roll_back:
                    run.result = await rollout.undo(more_guards)
                raise
            if not reporter.failed:
                run.result = "succeeded"
            elif roll_back:
                run.result = await rollout.undo(more_guards)
    return reporter.finish({} if reporter.failed else await outputs.read(session))
