"""Holding a stack's lock, and noticing what other runs have done meanwhile."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import TypeVar

from kubewright.contracts.settings import DEFAULT_TIMEOUT
from kubewright.contracts.view import Session
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Notice
from kubewright.kube.errors import Unreachable
from kubewright.state.cluster import ClusterStore
from kubewright.state.lock import Lock
from kubewright.state.store import Store
from kubewright.tools.tasks import gather_all

T = TypeVar("T")


def hold(session: Session, store: Store) -> AbstractAsyncContextManager[Lock]:
    def waiting(holder: str) -> None:
        session.emit(Notice(f"waiting for the lock, held by {holder}"))

    return store.lock(waiting, session.settings.timeout or DEFAULT_TIMEOUT)


@asynccontextmanager
async def locked(session: Session) -> AsyncIterator[bool]:
    """Holds the stack's lock. Yields whether another run has come in between, which voids what was planned."""
    journal, connections = session.journal, session.connections
    if isinstance(journal.store, ClusterStore) and not journal.exists:
        await (await connections.home()).ensure_state_namespace()
    async with hold(session, journal.store) as lock:
        connections.before_write = lock.check
        try:
            async with _cancelled_on_loss(lock):
                if moved := await journal.reload() or lock.contested:
                    await connections.start_over()
                yield moved
        finally:
            connections.before_write = lambda: None


@asynccontextmanager
async def _cancelled_on_loss(lock: Lock) -> AsyncIterator[None]:
    """Cancel the work as soon as the lock is lost."""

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


async def unless_overtaken(session: Session, planning: Awaitable[T]) -> T | None:
    """None if planning failed while another run was at work. Errors then count only if they recur under the lock."""
    try:
        return await planning
    except Unreachable:
        raise
    except KubewrightError:
        with suppress(KubewrightError):
            if await session.journal.store.is_locked() or await session.journal.has_moved():
                return None
        raise


async def await_earlier_destroy(session: Session) -> bool:
    """An interrupted destroy may have left the state namespace terminating. Wait until it is gone, and say if so."""
    journal, connections = session.journal, session.connections
    if journal.records:
        return False
    if isinstance(journal.store, ClusterStore):
        await connections.home()
    await connections.connect_idle()

    def tell(text: str) -> None:
        session.emit(Notice(text))

    waits = (cluster.await_state_namespace_deletion(tell) for cluster in connections.connected)
    if waited := any(await gather_all(waits)):
        await journal.reload()
        await connections.start_over()
    return waited
