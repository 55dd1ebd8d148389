"""One HTTP/1.1 connection, which carries one request at a time."""

import asyncio
import re
from collections.abc import Callable, Iterable
from typing import cast
from urllib.parse import quote

from kubewright.net.response import Response

Headers = Iterable[tuple[str, str]]

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_SAFE_IN_TARGET = "!$%&'()*+,/:;=?@[]"


def encode_request(method: str, target: str, headers: Headers, body: bytes | None = None) -> bytes:
    """Raises ValueError for a header that would break out of its line."""
    lines = [f"{method} {quote(target, safe=_SAFE_IN_TARGET)} HTTP/1.1"]
    for name, value in headers:
        if _CONTROL_CHARACTER.search(value):
            raise ValueError(f"the {name} header would hold a control character")
        lines.append(f"{name}: {value}")
    if body is not None or method in ("POST", "PUT", "PATCH"):
        lines.append(f"Content-Length: {len(body or b'')}")
    return "\r\n".join([*lines, "", ""]).encode() + (body or b"")


class HttpConnection(asyncio.Protocol):
    transport: asyncio.Transport

    def __init__(self) -> None:
        self.is_open = True
        self._response: Response | None = None

    def send(self, request: bytes, release: Callable[[bool], None]) -> Response:
        """When the response is closed, `release` is told whether the connection can carry another request."""

        def finish(reusable: bool) -> None:
            self._response = None
            release(reusable and self.is_open)

        self._response = response = Response(finish)
        if self.is_open:
            self.transport.write(request)
        else:
            response.connection_lost(None)
        return response

    def abort(self) -> None:
        # The error keeps a response without a length from looking complete.
        self.connection_lost(ConnectionAbortedError())
        self.transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self._response:
            self._response.data_received(data)
        else:  # Some servers send a 408 before they close an idle connection.
            self.abort()

    def eof_received(self) -> None:
        self.connection_lost(None)

    def connection_lost(self, exc: Exception | None) -> None:
        if self.is_open and self._response:
            self._response.connection_lost(exc)
        self.is_open = False
