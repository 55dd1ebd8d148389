"""Sends requests to one server, and keeps its connections for the next ones."""

import asyncio
from functools import partial
from time import monotonic

from kubewright.net.connection import Headers, HttpConnection, encode_request
from kubewright.net.dialer import Endpoint, dial, proxy_headers
from kubewright.net.errors import NetworkError
from kubewright.net.response import Response
from kubewright.net.urls import ascii_host, authority

_IDLE_TIMEOUT = 30
"""Shorter than the minute after which load balancers commonly drop an idle connection."""


class Pool:
    """It opens as many connections as there are requests in flight. Close it on the event loop that used it."""

    def __init__(self, endpoint: Endpoint, spares: int = 0) -> None:
        """It opens `spares` more as soon as the first is open, so that they are ready for later requests."""
        self._endpoint, self._spares_to_open = endpoint, spares
        self._spares: list[asyncio.Task[HttpConnection]] = []
        """Those that are being opened, and that no request has claimed."""
        host = ascii_host(authority(endpoint.url))
        self._headers = [("Host", host), ("User-Agent", "kubewright")]
        self._target_prefix = ""
        if proxy := endpoint.forwarding_proxy:
            self._headers += proxy_headers(proxy)
            self._target_prefix = f"http://{host}"
        self._connections: set[HttpConnection] = set()
        self._idle: list[tuple[HttpConnection, float]] = []
        self._closed = False

    async def request(self, method: str, target: str, headers: Headers, body: bytes | None = None) -> Response:
        """Return once the response's headers have come. Redirects are not followed. Raises NetworkError."""
        request = encode_request(method, self._target_prefix + target, [*self._headers, *headers], body)
        connection = self._take_idle() or await (self._spares.pop() if self._spares else self._dial())
        response = connection.send(request, partial(self._release, connection))
        try:
            await response.wait_for_headers()
        except BaseException:
            response.close()
            raise
        return response

    async def close(self) -> None:
        self._closed = True
        for spare in self._spares:
            spare.cancel()
        await asyncio.gather(*self._spares, return_exceptions=True)
        for connection in list(self._connections):
            self._discard(connection)
        await asyncio.sleep(0)  # The loop closes the sockets in its next turn.

    async def _dial(self) -> HttpConnection:
        connection = await dial(self._endpoint)
        if self._closed:
            connection.abort()
            raise NetworkError("the client was closed", sent=False)
        self._connections.add(connection)
        while self._spares_to_open:
            self._spares_to_open -= 1
            self._spares.append(spare := asyncio.create_task(self._dial()))
            spare.add_done_callback(self._keep_unless_claimed)
        return connection

    def _keep_unless_claimed(self, spare: "asyncio.Task[HttpConnection]") -> None:
        if spare in self._spares:
            self._spares.remove(spare)
            if not spare.cancelled() and spare.exception() is None:
                self._release(spare.result(), reusable=True)

    def _take_idle(self) -> HttpConnection | None:
        while self._idle:
            connection, idle_since = self._idle.pop()
            if connection.is_open and monotonic() - idle_since < _IDLE_TIMEOUT:
                return connection
            self._discard(connection)
        return None

    def _release(self, connection: HttpConnection, reusable: bool) -> None:
        if reusable:
            self._idle.append((connection, monotonic()))
        else:
            self._discard(connection)

    def _discard(self, connection: HttpConnection) -> None:
        if connection in self._connections:
            self._connections.remove(connection)
            connection.abort()
