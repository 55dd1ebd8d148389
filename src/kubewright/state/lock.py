"""A lock that names its holder and expires by itself, on any place that has compare-and-swap."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from kubewright.graph.errors import KubewrightError
from kubewright.kube.errors import Unreachable
from kubewright.state.holder import Holder
from kubewright.state.store import Slot, StateMoved, Stored
from kubewright.tools.tasks import uninterrupted

EXPIRY = 16.0
"""Others take a lock over once they have seen it unchanged for this many seconds, so no two clocks need agree."""
VALIDITY = 13.0
"""Its holder stops writing this long after the last renewal."""
PATIENCE = 45.0
"""It keeps trying to renew for this much longer. If that succeeds, nobody else held the lock, and the run goes on."""
RENEWAL = 2.0
POLL = 0.5
_RELEASE_TIMEOUT = 3.0


class Lock:
    def __init__(self, slot: Slot) -> None:
        self.lost = asyncio.Event()
        self.contested = False
        """Another run held it first, and may have died without saving what it did."""
        self._slot = slot
        self._holder = Holder.this_run()
        self._version = ""
        self._valid_until = 0.0
        """By the wall clock, which goes on while a laptop sleeps."""

    def check(self) -> None:
        """Raise unless the lock is surely still held. Unlike `lost`, this is right at once after a suspension."""
        if self.lost.is_set() or time.time() > self._valid_until:
            # On Unreachable a client delays its write and asks again, by when the renewal may have succeeded.
            error = KubewrightError if self.lost.is_set() else Unreachable
            raise error("this run lost its lock on the stack, so it stopped writing", remedy="Run the command again.")

    async def acquire(self, waiting: Callable[[str], None], timeout: float) -> None:
        deadline = time.monotonic() + timeout
        seen: Stored | None = None
        seen_at, announced = 0.0, None
        if await uninterrupted(self._claim(None)):
            return
        self.contested = True
        while True:
            found = await self._slot.read()
            if found != seen:
                seen, seen_at = found, time.monotonic()
            holder = Holder.decode(found.data) if found else Holder()
            if not found or holder.is_known_dead() or time.monotonic() - seen_at >= EXPIRY:
                if await uninterrupted(self._claim(found.version if found else None)):
                    return
            elif holder.run != announced:
                announced = holder.run
                waiting(str(holder))
            if time.monotonic() >= deadline:
                raise KubewrightError(
                    f"the stack is locked by {holder}",
                    remedy=f"Try again when that run has ended. If it is dead, waiting {EXPIRY:.0f} s frees the lock.",
                )
            await asyncio.sleep(POLL)

    async def keep(self) -> None:
        """Renew until that fails."""
        try:
            while True:
                await asyncio.sleep(RENEWAL)
                # Even after the machine has slept past the deadline, try once.
                async with asyncio.timeout(max(self._valid_until + PATIENCE - time.time(), RENEWAL)):
                    if not await self._renew():
                        break
        except TimeoutError:
            pass
        self.lost.set()

    async def release(self) -> None:
        """A lock that cannot be removed expires, so failing to is no error."""
        with suppress(KubewrightError, TimeoutError):
            async with asyncio.timeout(_RELEASE_TIMEOUT):
                try:
                    if self._version:
                        await self._slot.remove(self._version)
                except StateMoved:
                    if version := await self._version_if_ours():
                        await self._slot.remove(version)

    async def _renew(self) -> bool:
        while True:
            try:
                if await self._claim(self._version):
                    return True
                if not (version := await self._version_if_ours()):
                    return False
                self._version = version
            except KubewrightError:
                await asyncio.sleep(POLL)

    async def _claim(self, expected: str | None) -> bool:
        began = time.time()
        try:
            self._version = await self._slot.write(self._holder.renewal(), expected)
        except StateMoved:
            return False
        self._valid_until = began + VALIDITY
        return True

    async def _version_if_ours(self) -> str | None:
        """The version also moves on by a renewal that was cut short, or when a controller adds a label."""
        found = await self._slot.read()
        return found.version if found and Holder.decode(found.data).run == self._holder.run else None


class Lockable:
    """The locking half of a store."""

    _lock_slot: Slot

    @asynccontextmanager
    async def lock(self, waiting: Callable[[str], None], timeout: float) -> AsyncIterator[Lock]:
        lock = Lock(self._lock_slot)
        try:
            await lock.acquire(waiting, timeout)
        except asyncio.CancelledError:
            await lock.release()
            raise
        keeper = asyncio.create_task(lock.keep())
        try:
            yield lock
        finally:
            keeper.cancel()
            await lock.release()

    async def is_locked(self) -> bool:
        return await self._lock_slot.read() is not None

    async def unlock(self) -> str | None:
        while found := await self._lock_slot.read():
            with suppress(StateMoved):
                await self._lock_slot.remove(found.version)
                return str(Holder.decode(found.data))
        return None
