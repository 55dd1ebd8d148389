"""Limits the requests in flight. The limit halves when the server throttles, and slowly grows back."""

import asyncio
from collections import deque

MAX_IN_FLIGHT = 64


class Limiter:
    def __init__(self) -> None:
        self._limit: float = MAX_IN_FLIGHT
        self._in_flight = 0
        self._queue: deque[asyncio.Future[None]] = deque()
        self._halvings = 0

    async def acquire(self) -> int:
        """Wait for a free slot, and return the ticket to pass to `release`."""
        if self._in_flight < int(self._limit):
            self._in_flight += 1
            return self._halvings
        waiter = asyncio.get_running_loop().create_future()
        self._queue.append(waiter)
        try:
            await waiter
        except asyncio.CancelledError:
            if not waiter.cancelled():
                self._free_slot()
            raise
        return self._halvings

    def release(self, ticket: int, *, throttled: bool) -> None:
        if not throttled:
            self._limit = min(MAX_IN_FLIGHT, self._limit + 1 / self._limit)
        elif ticket == self._halvings:  # Requests that were throttled together halve the limit only once.
            self._limit = max(1, self._limit / 2)
            self._halvings += 1
        self._free_slot()

    def _free_slot(self) -> None:
        self._in_flight -= 1
        while self._queue and self._in_flight < int(self._limit):
            waiter = self._queue.popleft()
            if not waiter.cancelled():
                waiter.set_result(None)
                self._in_flight += 1
