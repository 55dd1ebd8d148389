"""Sends a request until it has an answer: with credentials, within the limit in flight, and with retries."""

import asyncio
import math
from collections.abc import AsyncGenerator, Awaitable, Callable
from time import monotonic
from typing import TypeVar

from kubewright.kube.config import Connection
from kubewright.kube.credentials import Credential, Credentials
from kubewright.kube.errors import ApiError, Unreachable
from kubewright.kube.limiter import Limiter
from kubewright.kube.requests import Request
from kubewright.kube.retries import may_have_taken_effect, report_retry, retry_delay, retry_window
from kubewright.kube.transport import Transport

T = TypeVar("T")


class Session:
    def __init__(self, connection: Connection, warn: Callable[[str], None], spare_connections: int) -> None:
        self._transport = Transport(connection, warn, spare_connections)
        self.deprecations = self._transport.deprecations
        self._credentials = Credentials(connection)
        self._limiter = Limiter()
        self._server_seen = False
        self._last_outage = -math.inf

    async def send(self, request: Request) -> bytes:
        return await self._with_retries(request, self._transport.fetch)

    async def open_stream(self, request: Request) -> AsyncGenerator[bytes, None]:
        """The chunks of a watch. Once the server has accepted it, it no longer counts as in flight."""

        async def attempt(request: Request, credential: Credential, retries: int) -> AsyncGenerator[bytes, None]:
            chunks = self._transport.stream(request, credential, retries)
            await anext(chunks)
            return chunks

        return await self._with_retries(request, attempt)

    async def close(self) -> None:
        await self._transport.close()

    async def _with_retries(self, request: Request, attempt: Callable[[Request, Credential, int], Awaitable[T]]) -> T:
        retries, repeated = 0, False
        deadlines: dict[float, float] = {}  # By retry window, so that each kind of failure has its own deadline.
        rejected: Credential | None = None
        while True:
            ticket = None if request.urgent else await self._limiter.acquire()
            throttled = False
            try:
                credential = await self._credentials.current(rejected)
                if request.guard:
                    request.guard()
                started = monotonic()
                result = await attempt(request, credential, retries)
                self._server_seen = True
                return result
            except (ApiError, Unreachable) as error:
                retries += 1
                if isinstance(error, ApiError):
                    self._server_seen |= error.status < 500
                    error.repeated, throttled = repeated, error.status == 429
                    if error.status == 401 and rejected is None:  # Renew the credential once, and retry at once.
                        rejected = credential
                        continue
                window = self._retry_window(request, error)
                if window and window not in deadlines:
                    report_retry(error)
                # Until the server has answered once, the time spent on connecting counts too.
                window_start = monotonic() if self._server_seen else started
                if not window or monotonic() >= deadlines.setdefault(window, window_start + window):
                    raise
                repeated |= may_have_taken_effect(error)
                delay = retry_delay(retries, error)
            finally:
                if ticket is not None:
                    self._limiter.release(ticket, throttled=throttled)
            await asyncio.sleep(delay)

    def _retry_window(self, request: Request, error: ApiError | Unreachable) -> float:
        if isinstance(error, Unreachable) or error.status == 502:
            self._last_outage = monotonic()
        since_outage = monotonic() - self._last_outage
        return retry_window(request, error, server_seen=self._server_seen, seconds_since_outage=since_outage)
