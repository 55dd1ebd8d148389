"""One HTTP response, parsed as its bytes arrive. This is the only module that uses the HTTP library."""

import asyncio
import zlib
from collections import deque
from collections.abc import Callable
from typing import Self

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from kubewright.net.errors import NetworkError

SILENCE_TIMEOUT = 75
"""Longer than the minute that an API server gives itself for a request, and that a watch is asked to last."""
_LARGEST_CHUNK = 1 << 20


class Response:
    """Use it in a `with` block, whose end frees the connection. The `on_` methods are the parser's callbacks."""

    def __init__(self, release: Callable[[bool], None]) -> None:
        self.status = 0
        self._release = release
        self._parser: HttpResponseParser | None = HttpResponseParser(self)
        self._headers: dict[bytes, list[bytes]] = {}
        self._chunks: deque[bytes] = deque()
        self._gzip: zlib._Decompress | None = None
        self._complete = False
        self._keep_alive = False
        self._error: NetworkError | None = None
        self._waiter: asyncio.Future[None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._parser:
            self._parser = None  # It refers back to this object, and the cycle would keep both alive.
            self._release(self._complete and self._keep_alive)

    def headers(self, name: str) -> list[str]:
        return [value.decode(errors="replace").strip() for value in self._headers.get(name.lower().encode(), ())]

    def header(self, name: str) -> str:
        return next(iter(self.headers(name)), "")

    async def wait_for_headers(self) -> None:
        while not self.status:
            await self._wait_for_data()

    async def read_chunk(self) -> bytes:
        """The next part of the body, or empty bytes at its end."""
        while self._chunks or not self._complete:
            if not self._chunks:
                await self._wait_for_data()
            elif chunk := self._decoded(self._chunks.popleft()):
                return chunk
        if self._gzip and not self._gzip.eof:
            raise NetworkError("the compressed response was cut short", sent=True)
        return b""

    async def read(self) -> bytes:
        chunks = []
        while chunk := await self.read_chunk():
            chunks.append(chunk)
        return b"".join(chunks)

    def data_received(self, data: bytes) -> None:
        assert self._parser
        try:
            self._parser.feed_data(data)
        except (HttpParserError, HttpParserUpgrade):
            self._keep_alive = False
            self._fail("the answer is not valid HTTP")
        self._wake()

    def connection_lost(self, cause: Exception | None) -> None:
        has_length = b"content-length" in self._headers or b"transfer-encoding" in self._headers
        if self.status and not has_length and cause is None and self._error is None:
            self._complete = True
            self._wake()
        else:
            self._fail(cause or "the connection was closed")

    def on_message_begin(self) -> None:
        if self._complete:
            raise HttpParserError("a second response came for one request")
        self._headers.clear()

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers.setdefault(name.lower(), []).append(value)

    def on_headers_complete(self) -> None:
        assert self._parser
        if (status := self._parser.get_status_code()) >= 200:  # Informational responses are skipped.
            self.status = status
            self._keep_alive = self._parser.should_keep_alive()
            if self.header("content-encoding").lower() == "gzip":
                self._gzip = zlib.decompressobj(wbits=zlib.MAX_WBITS + 16)

    def on_body(self, chunk: bytes) -> None:
        self._chunks.append(chunk)

    def on_message_complete(self) -> None:
        self._complete = self.status != 0

    def _decoded(self, chunk: bytes) -> bytes:
        """Decompress a bounded part, so that a reader with a size limit can stop in time."""
        if self._gzip is None:
            return chunk
        if self._gzip.eof:  # A gzip stream may hold several members.
            self._gzip = zlib.decompressobj(wbits=zlib.MAX_WBITS + 16)
        try:
            decoded = self._gzip.decompress(chunk, _LARGEST_CHUNK)
        except zlib.error:
            raise NetworkError("the compressed response is damaged", sent=True) from None
        if rest := self._gzip.unused_data or self._gzip.unconsumed_tail:
            self._chunks.appendleft(rest)
        return decoded

    async def _wait_for_data(self) -> None:
        if self._error:
            raise self._error
        loop = asyncio.get_running_loop()
        self._waiter = loop.create_future()
        timer = loop.call_later(SILENCE_TIMEOUT, self._time_out)
        try:
            await self._waiter
        finally:
            timer.cancel()

    def _time_out(self) -> None:
        # A loop that was blocked delivers waiting data before it runs timers, and that data is not late.
        if self._waiter and not self._waiter.done():
            self._fail(f"no answer came for {SILENCE_TIMEOUT} s")

    def _fail(self, cause: Exception | str) -> None:
        self._error = self._error or NetworkError(cause, sent=True)
        self._wake()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)
