"""Holding a stack's lock, and noticing what other runs have done meanwhile."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from typing import Self, TypeVar

from kubewright.cluster.reads import get_if_allowed
from kubewright.contracts.settings import DEFAULT_TIMEOUT
from kubewright.contracts.view import Session
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Notice
from kubewright.kube.apis import NAMESPACES
from kubewright.kube.errors import Unreachable
from kubewright.state.cluster import ClusterStore
from kubewright.state.lock import Lock
from kubewright.state.store import Store
from kubewright.tools.tasks import ended_on_exit, gather_all

T = TypeVar("T")


def hold(session: Session, store: Store) -> AbstractAsyncContextManager[Lock]:
    def waiting(holder: str) -> None:
        session.emit(Notice(f"waiting for the lock, held by {holder}"))

    return store.lock(waiting, session.settings.timeout or DEFAULT_TIMEOUT)


class StackLock(AsyncExitStack):
    """The lock of one run. An unattended run asks for it at once, so that taking it costs no time of its own."""

    def __init__(self, session: Session, *, may_come_early: bool = True) -> None:
        super().__init__()
        self._comes_early = may_come_early and session.settings.unattended
        self._session, self._journal = session, session.journal
        self._taking: asyncio.Task[Lock | None] | None = None
        self._checking: asyncio.Task[bool] | None = None

    async def __aenter__(self) -> Self:
        self._held = await self.enter_async_context(AsyncExitStack())
        if self._comes_early:
            self._taking = await self.enter_async_context(ended_on_exit(self._take_if_there_is_a_place()))
        return self

    async def unless_overtaken(self, planning: Awaitable[T]) -> T | None:
        """None if planning failed while another run was at work. Its errors count only if they recur under the lock."""
        try:
            return await planning
        except Unreachable:
            raise
        except KubewrightError:
            with suppress(KubewrightError):
                if self._taking and (lock := await self._taking):
                    was_overtaken = await self._was_overtaken(lock)
                else:
                    was_overtaken = await self._journal.store.is_locked() or await self._journal.has_moved()
                if was_overtaken:
                    return None
            raise

    @asynccontextmanager
    async def held(self, *, is_idle: bool = False) -> AsyncIterator[bool]:
        """Yields whether another run has come in between, which voids what was planned. The lock is freed afterwards.

        A plan that `is_idle` writes nothing, not even to state, so it stands if it was made without waiting.
        """
        journal, connections = self._journal, self._session.connections
        async with self._held:
            lock = await self._taking if self._taking else None
            if isinstance(journal.store, ClusterStore) and not journal.exists:
                home = await connections.home()
                home.has_state_namespace = lock is not None
                await home.ensure_state_namespace()
            if lock is None:
                lock, is_idle = await self._take(), False
            connections.before_write = lock.check
            try:
                async with _cancelled_on_loss(lock):
                    if moved := lock.contested if is_idle else await self._was_overtaken(lock):
                        await journal.reload()
                        await connections.start_over()
                    yield moved
            finally:
                connections.before_write = lambda: None

    async def _take_if_there_is_a_place(self) -> Lock | None:
        """A new stack's namespace or folder is made only once its plan has passed."""
        if not self._journal.exists:
            if not isinstance(self._journal.store, ClusterStore):
                return None
            client = self._session.connections.home_client()
            namespace = await get_if_allowed(client, NAMESPACES, "", self._journal.stack.namespace)
            if namespace is None or "deletionTimestamp" in namespace["metadata"]:
                return None
        return await self._take()

    async def _take(self) -> Lock:
        lock = await self._held.enter_async_context(hold(self._session, self._journal.store))
        self._checking = await self._held.enter_async_context(ended_on_exit(self._journal.has_moved()))
        return lock

    async def _was_overtaken(self, lock: Lock) -> bool:
        assert self._checking
        return await self._checking or lock.contested


@asynccontextmanager
async def locked(session: Session) -> AsyncIterator[bool]:
    """Holds the stack's lock. Yields whether another run has changed the state since it was read."""
    async with StackLock(session) as lock, lock.held() as moved:
        yield moved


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
