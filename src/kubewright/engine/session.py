"""Opening a stack: its state and its clusters."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from msgspec import Struct

from kubewright.engine import deprecations, gke
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Emit, Notice
from kubewright.graph.plan import Change, Plan
from kubewright.graph.secrets import Redactor
from kubewright.kube.config import Connection
from kubewright.providers.base import Step
from kubewright.providers.clusters import INLINE, Clusters
from kubewright.providers.context import Context, Settings
from kubewright.state.cluster import ClusterStore
from kubewright.state.journal import Journal
from kubewright.state.store import Stack, Store


class Place(Struct, frozen=True):
    """Which stack, and where."""

    project: str
    stack: str
    connect: Callable[[str | None], Connection]
    """Reads the kubeconfig, at the chosen context or at the one named."""
    namespace: str | None
    directory: Path
    """What the program's relative paths start from."""
    state: str | None = None
    """None for the cluster; else `file:PATH`, `s3://...` or `gs://...`."""
    project_directory: Path = Path()


def _default_namespace(place: Place) -> str:
    if place.namespace:
        return place.namespace
    # With state elsewhere, a stack that makes its own cluster needs no kubeconfig.
    with suppress(*([KubewrightError] if place.state else [])):
        return place.connect(None).namespace or "default"
    return "default"


def open_store(state: str | None, directory: Path, stack: Stack, clusters: Clusters) -> Store:
    if state in (None, "cluster"):
        return ClusterStore(clusters.home_client(), stack)
    if state.startswith("file:"):
        from kubewright.state.file import FileStore

        return FileStore(directory / Path(state.removeprefix("file:").replace("\\", "/")).expanduser(), stack)
    if state.startswith(("s3://", "gs://")):
        from kubewright.state.bucket import BucketStore

        return BucketStore(state, stack)
    raise KubewrightError(
        f"{state!r} is no place for state", remedy="Write cluster, file:PATH, s3://BUCKET or gs://BUCKET."
    )


@asynccontextmanager
async def open_stack(
    place: Place, settings: Settings, emit: Emit, secrets: Redactor, *, read_state: bool = True
) -> AsyncIterator[Context]:
    """Repairs go without `read_state`, as state may be damaged."""
    stack = Stack(place.project, place.stack, _default_namespace(place))
    clusters = Clusters(stack, place.connect, place.directory, lambda text: emit(Notice(text, warning=True)))
    try:
        store = open_store(place.state, place.project_directory, stack, clusters)
        if isinstance(store, ClusterStore):
            clusters.greet(clusters.home_client())
        journal = clusters.journal = Journal(store, stack, await store.read() if read_state else None)
        if journal.state.namespace != stack.namespace:
            raise KubewrightError(
                f"the state in {store.location} is of namespace {journal.state.namespace}, not {stack.namespace}",
                remedy=f"Pass -n {journal.state.namespace}, or use another --stack. Nothing was changed.",
            )
        yield Context(journal, clusters, place.directory, settings, emit, secrets)
    finally:
        await clusters.close()


async def _elsewhere(context: Context) -> str | None:
    store = context.journal.store
    namespaces = await store.elsewhere() if isinstance(store, ClusterStore) else []
    return f"A stack of this name is in namespace {', '.join(namespaces)}; -n chooses it." if namespaces else None


async def require_state(context: Context) -> None:
    if not context.journal.exists:
        raise KubewrightError(
            f"there is no stack {context.stack}: no state in {context.journal.store.location}",
            remedy=await _elsewhere(context) or "Check --project, --stack, the namespace and the cluster.",
        )


async def plan_of(context: Context, steps: list[Step], deferred: list[Change]) -> Plan:
    changes = [change for step in steps for change in step.lines] + deferred
    connections = (cluster.client.connection for cluster in context.clusters.connected)
    where = ", ".join(f"{one.context} ({one.server})" if one.context else one.server for one in connections)
    if not where and any(step.record.type in gke.TYPES for step in steps):
        where = "GKE"
    plan = Plan(str(context.stack), f"{where or 'no cluster yet'}, namespace {context.stack.namespace}", changes)
    if not context.journal.exists:
        plan.new_stack, plan.notes = True, list(filter(None, [await _elsewhere(context)]))
    plan.notes += deprecations.notes(context, steps)
    return plan


def needs_program(context: Context) -> bool:
    """Whether only the program knows how to reach one of the clusters."""
    return any(one.locator.get("kubeconfig") == INLINE for one in context.journal.state.clusters.values())
