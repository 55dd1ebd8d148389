"""Opening a stack: its state, its clusters and, for a run that writes, its lock."""

import asyncio
import getpass
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from kubewright.engine import deprecations, gke
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Emit, Notice
from kubewright.graph.plan import Change, Plan
from kubewright.graph.secrets import Redactor
from kubewright.kube.config import Connection
from kubewright.kube.errors import Unreachable
from kubewright.providers.base import Step
from kubewright.providers.clusters import INLINE, Clusters
from kubewright.providers.context import DEFAULT_TIMEOUT, Context, Settings, gather_all
from kubewright.state.cluster import ClusterStore
from kubewright.state.document import Run
from kubewright.state.journal import Journal
from kubewright.state.lock import Lock
from kubewright.state.store import Stack, Store

T = TypeVar("T")

_HISTORY = 50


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


def hold(context: Context, store: Store) -> AbstractAsyncContextManager[Lock]:
    def waiting(holder: str) -> None:
        context.emit(Notice(f"waiting for the lock, held by {holder}"))

    return store.lock(waiting, context.settings.timeout or DEFAULT_TIMEOUT)


@asynccontextmanager
async def locked(context: Context) -> AsyncIterator[bool]:
    """Holds the stack's lock. Yields whether another run has come in between, which voids what was planned."""
    journal, clusters = context.journal, context.clusters
    if isinstance(journal.store, ClusterStore) and not journal.exists:
        await (await clusters.home()).prepare()
    async with hold(context, journal.store) as lock:
        clusters.before_write = lock.check
        try:
            async with _ending_with(lock):
                if moved := await journal.reload() or lock.contested:
                    await clusters.start_over()
                yield moved
        finally:
            clusters.before_write = lambda: None


@asynccontextmanager
async def _ending_with(lock: Lock) -> AsyncIterator[None]:
    """A run that has lost its lock does not sit out its waits."""

    async def watch(limit: asyncio.Timeout) -> None:
        await lock.lost.wait()
        limit.reschedule(0)

    try:
        async with asyncio.timeout(None) as limit:
            watching = asyncio.create_task(watch(limit))
            try:
                yield
            finally:
                watching.cancel()
    except TimeoutError:
        lock.check()
        raise


async def unless_overtaken(context: Context, planning: Awaitable[T]) -> T | None:
    """None if planning failed while another run was at work. Errors then count only if they recur under the lock."""
    try:
        return await planning
    except Unreachable:
        raise
    except KubewrightError:
        with suppress(KubewrightError):
            if await context.journal.store.is_locked() or await context.journal.has_moved():
                return None
        raise


async def outlast_destroy(context: Context) -> bool:
    """A destroy that did not get to its end may have left a state namespace going, and the state with it."""
    journal, clusters = context.journal, context.clusters
    if journal.records:
        return False
    if isinstance(journal.store, ClusterStore):
        await clusters.home()
    await clusters.connect_idle()
    waits = (one.outlast_state_namespace(lambda text: context.emit(Notice(text))) for one in clusters.connected)
    if waited := any(await gather_all(waits)):
        await journal.reload()
        await clusters.start_over()
    return waited


@asynccontextmanager
async def recording(context: Context, command: str, done: dict[str, int]) -> AsyncIterator[Run]:
    """Saves state however the run ends, with an entry in the history if it changed anything."""
    run = Run(time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), command, _user(), "failed")
    journal, writes = context.journal, context.journal.writes
    try:
        yield run
    except asyncio.CancelledError:
        run.result = "interrupted"
        raise
    finally:
        if journal.writes > writes or journal.changed:
            run.changes = {action: count for action, count in done.items() if action != "unchanged"}
            journal.state.history = [*journal.state.history, run][-_HISTORY:]
        await context.save()


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user often has no name.
        return "unknown"


def needs_program(context: Context) -> bool:
    """Whether only the program knows how to reach one of the clusters."""
    return any(one.locator.get("kubeconfig") == INLINE for one in context.journal.state.clusters.values())
