"""Writing to a stack: under its lock, mindful of other runs, and with state saved however the run ends."""

import asyncio
import getpass
import time
from collections.abc import AsyncIterator, Awaitable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import TypeVar

from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Notice
from kubewright.kube.errors import Unreachable
from kubewright.providers.context import DEFAULT_TIMEOUT, Context, gather_all
from kubewright.state.cluster import ClusterStore
from kubewright.state.document import Run
from kubewright.state.lock import Lock
from kubewright.state.store import Store

T = TypeVar("T")

_HISTORY = 50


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
