"""`rollback`: an `up` of what an earlier revision declared."""

from kubewright.contracts.view import Session
from kubewright.engine.apply.consent import Approve
from kubewright.engine.apply.up import up
from kubewright.engine.resolve.replay import program_of
from kubewright.engine.resolve.tree import Program
from kubewright.engine.revisions.history import rollback_target, snapshot_of
from kubewright.engine.session import require_state
from kubewright.engine.status import evaluate_only
from kubewright.graph.events import Finished
from kubewright.graph.words import first_few


async def roll_back(session: Session, number: int | None, approve: Approve, program: Program | None = None) -> Finished:
    """The program is needed only to reach a cluster whose kubeconfig it holds."""
    await require_state(session)
    history = session.journal.state.history
    target = rollback_target(history, number)
    if program:
        await evaluate_only(session, program)
    snapshot = await snapshot_of(session, target)
    message = f": {target.message}" if target.message else ""
    caveats = [f"going back to revision {target.revision}, by {target.user} at {target.time}{message}"]
    if with_hooks := [run.revision for run in history if run.revision > target.revision and run.changes.get("run")]:
        caveats.append(f"what the hooks of revision {first_few(with_hooks)} have done, such as a migration, stays done")
    return await up(session, program_of(snapshot, caveats), approve, earlier=target)
