"""`destroy`: delete what state records, then the state itself and a namespace that was made to hold it."""

from contextlib import AsyncExitStack, nullcontext, suppress
from typing import Any, NamedTuple

from kubewright.cluster.cluster import MADE_FOR_STATE, Cluster
from kubewright.cluster.reads import get_if_allowed
from kubewright.contracts.steps import Step, plain_step
from kubewright.contracts.view import ApplyIO, PlanView, Progress, Session
from kubewright.engine import targets
from kubewright.engine.apply.consent import Approve, Consent
from kubewright.engine.apply.deletes import remove_all
from kubewright.engine.apply.reporter import Reporter
from kubewright.engine.lock import StackLock, await_earlier_destroy
from kubewright.engine.plan.changeset import ChangeSet
from kubewright.engine.plan.prune import plan_removals
from kubewright.engine.plan.review import Reviewed, review
from kubewright.engine.resolve.tree import Program
from kubewright.engine.revisions.recorder import Recorder
from kubewright.engine.session import require_state
from kubewright.engine.status import evaluate_only
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Finished, Started
from kubewright.graph.kinds import namespace_key
from kubewright.graph.values import Manifest, dig
from kubewright.kube.apis import NAMESPACES
from kubewright.readiness.status import is_terminating
from kubewright.state.cluster import ClusterStore
from kubewright.state.document import Record
from kubewright.state.store import StateMoved
from kubewright.tools.tasks import gather_all


class _Destruction(NamedTuple):
    removals: list[Step[Any]]
    state_namespaces: list[Step[Any]]


async def destroy(session: Session, approve: Approve, program: Program | None = None) -> Finished:
    """The program is needed only to reach a cluster whose kubeconfig it holds."""
    recorder = Recorder(session, "destroy")
    session, journal, is_whole = recorder.session, session.journal, session.settings.targets is None
    consent = Consent(session.emit, approve, recorder.expect)
    if await await_earlier_destroy(session) and not journal.exists:
        return Reporter(session.emit).finish({})
    async with AsyncExitStack() as locking:
        lock = await locking.enter_async_context(StackLock(session, may_come_early=journal.exists))
        plan, io = await _plan(session, consent, program), ApplyIO(session, Progress())
        if await locking.enter_async_context(lock.held()):
            plan = await _plan(session, consent, program)
        reporter = Reporter(session.emit)
        async with recorder.recording() as run:
            await remove_all(session, io, plan.removals, reporter)
            run.result = "failed" if reporter.failed else "succeeded"
            if is_whole and not reporter.failed:
                journal.records.clear()
                journal.state.outputs = {}
        if reporter.failed or not is_whole:
            return reporter.finish({}, run.revision)
        # A run that is killed before this leaves an empty state, and the next one still finds the namespace.
        deleted = [
            (step, await _delete_namespace(session, step))
            for step in plan.state_namespaces
            if await _is_unused(session, step)
        ]
        with suppress(StateMoved) if deleted else nullcontext():  # The namespace may take the state with it first.
            vaults = (cluster.vault.remove() for cluster in session.connections.connected)
            await gather_all([*vaults, recorder.clear()])
            await journal.remove()
    for step, lingering in deleted:
        try:
            if session.settings.wait and lingering:
                waiter = io.cluster(step.key).waiter
                await waiter.gone(NAMESPACES, lingering, timeout=io.timeout(step), report=io.reporter(step.key))
            reporter.done(step)
        except KubewrightError as error:
            reporter.fail(step, error)
    return reporter.finish({})


async def _plan(session: Session, consent: Consent, program: Program | None) -> _Destruction:
    journal, chosen = session.journal, session.settings.targets
    if chosen is not None:
        await require_state(session)
    if program:
        await evaluate_only(session, program)
    targets.require_matches(chosen, journal.records.values())
    if isinstance(journal.store, ClusterStore):
        await session.connections.home()
    if chosen is None:
        await session.connections.connect_idle()
    leaving = targets.select(chosen, journal.records.values())
    removals = await plan_removals(session.registry, PlanView(session, Progress()), leaving)
    clusters = session.connections.connected if chosen is None else []
    namespaces = list(
        filter(None, await gather_all(_state_namespace(session, cluster, removals) for cluster in clusters))
    )
    removals = [step for step in removals if all(step.key != namespace.key for namespace in namespaces)]
    reviewed = await review(
        session, ChangeSet((*removals, *namespaces), session.settings, records=dict(journal.records))
    )
    if not (journal.exists or await _was_abandoned(session, reviewed)):
        await require_state(session)
    await consent.ask(reviewed)
    return _Destruction(removals, namespaces)


async def _was_abandoned(session: Session, reviewed: Reviewed) -> bool:
    """A run that was killed before it saved state, or after it removed it, leaves a lock or an empty namespace."""
    has_vault = any(not cluster.vault.is_new for cluster in session.connections.connected)
    if has_vault or any(change.data_loss for change in reviewed.plan.changes):
        return False
    return bool(reviewed.plan.changes) or await session.journal.store.is_locked()


async def _state_namespace(session: Session, cluster: Cluster, removals: list[Step[Any]]) -> Step[None] | None:
    """The deletion of the namespace, if it was made for the state and nothing that the plan keeps is in it."""
    key = namespace_key(cluster.state_namespace, cluster.name)
    record = session.journal.records.get(key) or Record(key, "v1")
    live = await get_if_allowed(cluster.client, NAMESPACES, "", key.name)
    keeps_something = any(
        operation.action == "forget"
        and (step.record.retain or (operation.live and not operation.key.part))
        and (operation.key.cluster, operation.key.namespace) == (key.cluster, key.name)
        for step in removals
        for operation in step.operations
    )
    was_made_for_state = dig(live, "metadata", "labels", MADE_FOR_STATE)
    if not was_made_for_state or record.retain or keeps_something or await _holds_other_stacks(session, cluster):
        return None
    return plain_step("delete", record, live, "it was made to hold the stack's state")


async def _holds_other_stacks(session: Session, cluster: Cluster) -> bool:
    return bool(await ClusterStore(cluster.client, session.journal.stack).neighbours())


async def _is_unused(session: Session, namespace: Step[Any]) -> bool:
    """Its cluster may be gone by now, or another stack may have moved in."""
    cluster = next((found for found in session.connections.connected if found.name == namespace.key.cluster), None)
    return cluster is not None and not await _holds_other_stacks(session, cluster)


async def _delete_namespace(session: Session, step: Step[Any]) -> Manifest | None:
    """Return the namespace while it lingers."""
    session.emit(Started(step.key, "delete"))
    if is_terminating(step.live) or step.own.uid is None:
        return step.live
    return await session.connections[step.key.cluster].client.delete(NAMESPACES, "", step.key.name, uid=step.own.uid)
