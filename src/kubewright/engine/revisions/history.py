"""Reading a revision back."""

from kubewright.contracts.snapshot import Snapshot
from kubewright.contracts.view import Session
from kubewright.engine.revisions.document import Part, decode
from kubewright.graph.errors import KubewrightError
from kubewright.graph.revisions import Write
from kubewright.state.document import KEPT_REVISIONS, Run
from kubewright.state.revisions import RevisionStore
from kubewright.tools.tasks import gather_all

_DEPLOYING = ("up", "rollback", "destroy")


def numbered(history: list[Run], number: int) -> Run:
    if found := next((run for run in history if run.revision == number), None):
        return found
    span = f"Its history goes from {history[0].revision} to {history[-1].revision}." if history else None
    raise KubewrightError(f"the stack has no revision {number}", remedy=span)


def rollback_target(history: list[Run], number: int | None) -> Run:
    """By default, the last revision that can be restored before the latest run that deployed or deleted something."""
    restorable = [run for run in history if run.restorable]
    if number is None:
        latest = max((run.revision for run in history if run.command in _DEPLOYING), default=0)
        if earlier := [run for run in restorable if run.revision < latest]:
            return earlier[-1]
        remedy = "Check out the program as it was, and run `up`."
        raise KubewrightError("there is no earlier revision to go back to", remedy=remedy)
    run = numbered(history, number)
    if run.restorable:
        return run
    choices = ", ".join(str(run.revision) for run in restorable)
    remedy = f"A rollback can go to {choices}." if choices else "Check out the program as it was, and run `up`."
    raise KubewrightError(f"no rollback can return to revision {number}: {_why_not(run)}", remedy=remedy)


def _why_not(run: Run) -> str:
    if run.result != "succeeded":
        return f"its result is {run.result!r}"
    if run.command not in ("up", "rollback"):
        return f"it was a `{run.command}`"
    if run.partial:
        return "it deployed only its targets"
    return f"manifests are kept only for the last {KEPT_REVISIONS} revisions"


async def writes_of(session: Session, run: Run) -> list[Write] | None:
    """None if they are not kept. Of a run that was killed, state does not say which cluster has them."""
    is_unfinished = run.result == "unfinished"
    for cluster in sorted(session.journal.clusters_in_use()) if is_unfinished else run.clusters[:1]:
        if cluster in session.journal.state.clusters and (part := await _read(session, cluster, run)):
            return part.writes
    return None


async def snapshot_of(session: Session, run: Run) -> Snapshot:
    """The parts of all its clusters, as one."""

    async def read(cluster: str) -> Snapshot:
        part = await _read(session, cluster, run) if cluster in session.journal.state.clusters else None
        if part is None or part.snapshot is None:
            where = f"the cluster {cluster}" if cluster else "the stack's namespace"
            remedy = "Choose another revision, or check out the program as it was and run `up`."
            raise KubewrightError(f"{where} no longer has the objects of revision {run.revision}", remedy=remedy)
        return part.snapshot

    whole, *others = await gather_all(map(read, run.clusters))
    for other in others:
        whole.resources += other.resources
        whole.outputs |= other.outputs
        whole.secrets += other.secrets
    return whole


async def _read(session: Session, cluster: str, run: Run) -> Part | None:
    client = (await session.connections.recorded(cluster)).client
    data = await RevisionStore(client, session.journal.stack).read(run.revision)
    return decode(data, run) if data else None
