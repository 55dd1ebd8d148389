"""A single attempt at a request, with the HTTP library's failures turned into ours."""

import asyncio
import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from time import perf_counter
from typing import TypeVar

from pyreqwest import exceptions
from pyreqwest.response import Response

from kubewright.graph.errors import KubewrightError
from kubewright.kube.config import Connection
from kubewright.kube.credentials import Credential
from kubewright.kube.errors import Unreachable, refusal
from kubewright.kube.requests import Request
from kubewright.kube.routes import Route, by_bridge, direct
from kubewright.logs import log_request

T = TypeVar("T")

_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')


class Rerouted(Exception):
    """The library's TLS refused a certificate before anything was sent. OpenSSL judges the next attempt."""


class Transport:
    def __init__(self, connection: Connection, warn: Callable[[str], None]) -> None:
        self._connection = connection
        self._warn = warn
        self._warned: set[str] = set()
        self.deprecations: dict[str, str] = {}
        """By path: the warning on reading objects, which can only be about their API version."""
        self._bridged = bool(connection.tls_server_name) and connection.server.startswith("https://")
        self._routes: dict[tuple[bytes | None, bool], Route] = {}
        """By client certificate, since a renewed one needs new connections."""

    async def exchange(self, request: Request, credential: Credential, retries: int) -> bytes:
        with self._own_errors():
            route = self._route(credential)
            response = await _logged(route.prepare(request, credential).build().send(), request, retries)
            await self._check(route, request, response)
            return await _body(response)

    async def stream(self, request: Request, credential: Credential, retries: int) -> AsyncGenerator[bytes, None]:
        """An empty chunk once the server has accepted the request, then the body as it comes."""
        with self._own_errors():
            route = self._route(credential)
            streamed = route.prepare(request, credential).streamed_read_buffer_limit(0).build_streamed()
            async with AsyncExitStack() as stack:
                response = await _logged(stack.enter_async_context(streamed), request, retries)
                await self._check(route, request, response)
                yield b""
                while (chunk := await _cancellable(response.body_reader.read_chunk())) is not None:
                    yield chunk.to_bytes()

    async def close(self) -> None:
        for route in self._routes.values():
            await route.client.close()
            if route.bridge:
                await route.bridge.close()

    def _route(self, credential: Credential) -> Route:
        key = credential.identity, self._bridged
        if key not in self._routes:
            self._routes[key] = (by_bridge if self._bridged else direct)(self._connection, credential.identity)
        return self._routes[key]

    async def _check(self, route: Route, request: Request, response: Response) -> None:
        for text in _warnings(request, response):
            if request.method == "GET":
                self.deprecations[request.path] = text
            if text not in self._warned:
                self._warned.add(text)
                self._warn(text)
        if route.bridge and response.status == route.bridge.NOT_CONNECTED:
            raise self._no_answer((await _body(response)).decode(), sent=False)
        if response.status >= 300:
            error = refusal(response.status, await _body(response), str(request))
            if (seconds := response.get_header("Retry-After") or "").isdecimal():
                error.retry_after = int(seconds)
            raise error

    @contextmanager
    def _own_errors(self) -> Iterator[None]:
        try:
            yield
        except exceptions.ClientClosedError:
            raise KubewrightError(f"the connection to {self._connection.server} was closed by this run") from None
        except (exceptions.RequestError, ValueError, OSError) as error:
            cause = _cause(error)
            if "invalid peer certificate" in cause and self._connection.server.startswith("https://"):
                self._bridged = True
                raise Rerouted from None
            if isinstance(error, exceptions.RequestError):
                # The class does not tell: a lost reply is a ConnectError too.
                unsent = {"message": "client error (Connect)"} in (error.details["causes"] or [])
                raise self._no_answer(cause, sent=not unsent) from None
            raise KubewrightError(
                f"the kubeconfig's settings for {self._connection.server} cannot be used: {cause}",
                remedy="Check its token and proxy, and that its certificates and key are PEM with no passphrase.",
            ) from None

    def _no_answer(self, cause: str, *, sent: bool) -> KubewrightError:
        if "certificate" in cause.lower():
            return KubewrightError(
                f"no secure connection to {self._connection.server}: {cause}",
                remedy="The kubeconfig may be for an earlier cluster at this address. Fetch it again.",
            )
        return Unreachable(
            f"cannot reach the cluster at {self._connection.server}: {cause}",
            remedy="Check that it is running, and that the context and the network are the right ones.",
            sent=sent,
        )


async def _cancellable(step: Awaitable[T]) -> T:
    """The HTTP library swallows a cancellation that comes just as its answer does."""
    task = asyncio.current_task()
    assert task
    before = task.cancelling()
    try:
        return await step
    finally:
        if task.cancelling() > before:
            raise asyncio.CancelledError


async def _logged(attempt: Awaitable[Response], request: Request, retries: int) -> Response:
    status: int | str = "no answer"
    started = perf_counter()
    try:
        response = await _cancellable(attempt)
        status = response.status
        return response
    finally:
        log_request(request.method, request.path, status, started, request.query, retries)


async def _body(response: Response) -> bytes:
    return (await _cancellable(response.bytes())).to_bytes()


def _warnings(request: Request, response: Response) -> list[str]:
    try:
        headers = response.get_header_all("Warning")
    except ValueError:  # The HTTP library hands over only ASCII.
        return [f"the server warned about {request.path} in characters that cannot be shown here"]
    return [re.sub(r"\\(.)", r"\1", text) for header in headers for text in _WARNING.findall(header)]


def _cause(error: Exception) -> str:
    if isinstance(error, exceptions.DetailedPyreqwestError):
        return causes[-1]["message"] if (causes := error.details["causes"]) else error.message
    return str(error)
