"""Sending a request until it has an answer: with credentials, in its turn, and again after passing failures."""

import asyncio
import itertools
import math
from collections.abc import AsyncGenerator, Awaitable, Callable
from time import monotonic
from typing import TypeVar

from kubewright.kube.config import Connection
from kubewright.kube.credentials import Credential, Credentials
from kubewright.kube.errors import ApiError, Unreachable
from kubewright.kube.limiter import Limiter
from kubewright.kube.requests import Request, may_have_landed, patience, pause
from kubewright.kube.transport import Rerouted, Transport

T = TypeVar("T")


class Session:
    def __init__(self, connection: Connection, warn: Callable[[str], None]) -> None:
        self._transport = Transport(connection, warn)
        self.deprecations = self._transport.deprecations
        self._credentials = Credentials(connection)
        self._limiter = Limiter()
        self._server_seen = False
        self._last_outage = -math.inf

    async def send(self, request: Request) -> bytes:
        return await self._persist(request, self._transport.exchange)

    async def open(self, request: Request) -> AsyncGenerator[bytes, None]:
        """The chunks of a lasting answer. Once open, it no longer counts as in flight."""

        async def accepted(request: Request, credential: Credential, retries: int) -> AsyncGenerator[bytes, None]:
            chunks = self._transport.stream(request, credential, retries)
            await anext(chunks)
            return chunks

        return await self._persist(request, accepted)

    async def close(self) -> None:
        await self._transport.close()

    async def _persist(self, request: Request, attempt: Callable[[Request, Credential, int], Awaitable[T]]) -> T:
        failures, repeated = 0, False
        deadlines: dict[float, float] = {}  # Each kind of failure has its own.
        rejected: Credential | None = None
        for retries in itertools.count():
            ticket = None if request.urgent else await self._limiter.enter()
            throttled = False
            try:
                credential = await self._credentials.current(rejected)
                if request.guard:
                    request.guard()
                began = monotonic()
                result = await attempt(request, credential, retries)
                self._server_seen = True
                return result
            except Rerouted:
                continue
            except (ApiError, Unreachable) as error:
                if isinstance(error, ApiError):
                    self._server_seen |= error.status < 500
                    error.repeated, throttled = repeated, error.status == 429
                    if error.status == 401 and rejected is None:
                        rejected = credential
                        continue
                if isinstance(error, Unreachable) or error.status == 502:
                    self._last_outage = monotonic()
                calm = monotonic() - self._last_outage
                allowed = patience(request, error, server_seen=self._server_seen, since_outage=calm)
                since = monotonic() if self._server_seen else began
                if not allowed or monotonic() >= deadlines.setdefault(allowed, since + allowed):
                    raise
                repeated |= may_have_landed(error)
                seconds = pause(failures, error)
                failures += 1
            finally:
                if ticket is not None:
                    self._limiter.leave(ticket, throttled=throttled)
            await asyncio.sleep(seconds)
        raise AssertionError
