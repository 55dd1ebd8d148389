"""`destroy`: delete what state records, then the state itself and a namespace that was made to hold it."""

from contextlib import suppress

from kubewright.engine import targets
from kubewright.engine.consent import Approve, Consent
from kubewright.engine.inspection import evaluate_only
from kubewright.engine.locking import locked, outlast_destroy, recording
from kubewright.engine.pruning import remove_all
from kubewright.engine.removals import guard, plan_removals
from kubewright.engine.reporting import Reporter
from kubewright.engine.session import plan_of, require_state
from kubewright.engine.tree import Program
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Started
from kubewright.graph.kinds import namespace_key
from kubewright.graph.values import dig
from kubewright.kube.apis import NAMESPACES
from kubewright.providers.base import Step, step_for
from kubewright.providers.cluster import MADE_FOR_STATE, Cluster, get_if_allowed
from kubewright.providers.context import Context, gather_all
from kubewright.state.cluster import ClusterStore
from kubewright.state.document import Record
from kubewright.state.store import StateMoved


async def destroy(context: Context, approve: Approve, program: Program | None = None) -> bool:
    """The program is needed only to reach a cluster whose kubeconfig it holds."""
    consent, whole = Consent(context, approve), context.settings.targets is None
    if await outlast_destroy(context) and not context.journal.exists:
        return Reporter(context).finish({})
    steps, namespaces = await _plan(context, consent, program)
    async with locked(context) as moved:
        if moved:
            steps, namespaces = await _plan(context, consent, program)
        reporter = Reporter(context)
        async with recording(context, "destroy", reporter.counts) as run:
            await remove_all(context, steps, reporter)
            run.result = "failed" if reporter.failed else "succeeded"
            if whole and not reporter.failed:
                context.journal.records.clear()
                context.journal.state.outputs = {}
        if reporter.failed or not whole:
            return reporter.finish({})
        # A run that is killed before this leaves an empty state, and the next one still finds the namespace.
        namespaces = [step for step in namespaces if await _delete_namespace(context, step)]
        with suppress(*[StateMoved] * bool(namespaces)):
            await gather_all(cluster.vault.remove() for cluster in context.clusters.connected)
            await context.journal.remove()
    for step in namespaces:
        try:
            if context.settings.wait and step.live:
                waiter, report = context.clusters[step.key.cluster].waiter, context.reporter(step.key)
                await waiter.gone(NAMESPACES, step.live, timeout=context.timeout(step), report=report)
            reporter.done(step)
        except KubewrightError as error:
            reporter.fail(step, error)
    return reporter.finish({})


async def _plan(context: Context, consent: Consent, program: Program | None) -> tuple[list[Step], list[Step]]:
    """The removals, and the deletion of the state namespaces."""
    journal, chosen = context.journal, context.settings.targets
    if chosen is not None:
        await require_state(context)
    if program:
        await evaluate_only(context, program)
    context.reset()
    targets.require_matches(chosen, journal.records.values())
    if isinstance(journal.store, ClusterStore):
        await context.clusters.home()
    if chosen is None:
        await context.clusters.connect_idle()
    steps = await plan_removals(context, targets.select(chosen, journal.records.values()))
    found = await gather_all(_state_namespace(context, one) for one in context.clusters.connected if chosen is None)
    namespaces = {step.key: step for step in found if step}
    steps = [step for step in steps if step.key not in namespaces]
    await guard(context, [*steps, *namespaces.values()])
    if not (journal.exists or await _was_abandoned(context, list(namespaces.values()))):
        await require_state(context)
    plan = await plan_of(context, [*steps, *namespaces.values()], [])
    plan.new_stack = False
    await consent.ask(plan)
    return steps, list(namespaces.values())


async def _was_abandoned(context: Context, namespaces: list[Step]) -> bool:
    """A run that was killed before it saved state, or after it removed it, leaves a lock or an empty namespace."""
    in_use = any(not one.vault.is_new for one in context.clusters.connected)
    if in_use or any(step.change.data_loss for step in namespaces):
        return False
    return bool(namespaces) or await context.journal.store.is_locked()


async def _state_namespace(context: Context, cluster: Cluster) -> Step | None:
    key = namespace_key(cluster.state_namespace, cluster.name)
    record = context.journal.records.get(key) or Record(key, "v1")
    live = await get_if_allowed(cluster.client, NAMESPACES, "", key.name)
    inside = (
        one for at, one in context.journal.records.items() if (at.cluster, at.namespace) == (key.cluster, key.name)
    )
    retained = record.retain or any(one.retain for one in inside)
    if not dig(live, "metadata", "labels", MADE_FOR_STATE) or retained or await _is_shared(context, cluster):
        return None
    return step_for("delete", record, live, "it was made to hold the stack's state")


async def _is_shared(context: Context, cluster: Cluster) -> bool:
    return bool(await ClusterStore(cluster.client, context.stack).neighbours())


async def _delete_namespace(context: Context, step: Step) -> bool:
    cluster = next((one for one in context.clusters.connected if one.name == step.key.cluster), None)
    if cluster is None or await _is_shared(context, cluster):
        return False
    context.emit(Started(step.key, "delete"))
    if not dig(step.live, "metadata", "deletionTimestamp"):
        step.live = await cluster.client.delete(NAMESPACES, "", step.key.name, uid=dig(step.live, "metadata", "uid"))
    return True
