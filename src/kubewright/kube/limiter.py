"""How many requests are in flight: halved when the server throttles, and slowly raised again."""

import asyncio
from collections import deque

MOST_IN_FLIGHT = 64


class Limiter:
    def __init__(self) -> None:
        self._limit: float = MOST_IN_FLIGHT
        self._in_flight = 0
        self._queue: deque[asyncio.Future[None]] = deque()
        self._halvings = 0

    async def acquire(self) -> int:
        """Wait for a turn. The result is for `release`."""
        if self._in_flight < int(self._limit):
            self._in_flight += 1
            return self._halvings
        turn = asyncio.get_running_loop().create_future()
        self._queue.append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self._pass_on()
            raise
        return self._halvings

    def release(self, ticket: int, *, throttled: bool) -> None:
        if not throttled:
            self._limit = min(MOST_IN_FLIGHT, self._limit + 1 / self._limit)
        elif ticket == self._halvings:  # Requests that were refused together count once.
            self._limit = max(1, self._limit / 2)
            self._halvings += 1
        self._pass_on()

    def _pass_on(self) -> None:
        self._in_flight -= 1
        while self._queue and self._in_flight < int(self._limit):
            turn = self._queue.popleft()
            if not turn.cancelled():
                turn.set_result(None)
                self._in_flight += 1
