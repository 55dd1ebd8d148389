"""HTTP to one API server: TLS, proxies and a single attempt at a request."""

import os
import re
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from typing import TYPE_CHECKING

from msgspec import Struct
from pyreqwest import exceptions
from pyreqwest.client import Client, ClientBuilder
from pyreqwest.proxy import ProxyBuilder
from pyreqwest.request import RequestBuilder
from pyreqwest.response import Response

from kubewright.graph.errors import KubewrightError
from kubewright.kube.config import Connection
from kubewright.kube.credentials import Credential
from kubewright.kube.errors import Unreachable, refusal
from kubewright.kube.requests import Request

if TYPE_CHECKING:
    from kubewright.kube.bridge import Bridge

_CONNECT_TIMEOUT = timedelta(seconds=5)
_SILENCE_TIMEOUT = timedelta(seconds=75)
"""Longer than the minute that a server gives itself for a request, and that we ask a watch to last."""

_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')


class Rerouted(Exception):
    """The library's TLS refused a certificate before anything was sent. OpenSSL judges the next attempt."""


class _Route(Struct):
    client: Client
    url: str
    bridge: "Bridge | None" = None

    def prepare(self, request: Request, credential: Credential) -> RequestBuilder:
        builder = self.client.request(request.method, self.url + request.path)
        builder = builder.query(request.query).header("Accept", request.accept)
        if credential.authorization:
            builder = builder.header("Authorization", credential.authorization, is_sensitive=True)
        if request.body is not None:
            builder = builder.header("Content-Type", request.content_type).body_bytes(request.body)
        return builder


class Transport:
    def __init__(self, connection: Connection, warn: Callable[[str], None]) -> None:
        self._connection = connection
        self._warn = warn
        self._warned: set[str] = set()
        self._bridged = bool(connection.tls_server_name) and connection.server.startswith("https://")
        self._routes: dict[tuple[bytes | None, bool], _Route] = {}
        """By client certificate, since a renewed one needs new connections."""

    async def exchange(self, request: Request, credential: Credential) -> bytes:
        with self._own_errors():
            route = self._route(credential)
            response = await route.prepare(request, credential).build().send()
            await self._check(route, request, response)
            return (await response.bytes()).to_bytes()

    async def stream(self, request: Request, credential: Credential) -> AsyncGenerator[bytes, None]:
        """An empty chunk once the server has accepted the request, then the body as it comes."""
        with self._own_errors():
            route = self._route(credential)
            async with route.prepare(request, credential).streamed_read_buffer_limit(0).build_streamed() as response:
                await self._check(route, request, response)
                yield b""
                while (chunk := await response.body_reader.read_chunk()) is not None:
                    yield chunk.to_bytes()

    async def close(self) -> None:
        for route in self._routes.values():
            await route.client.close()
            if route.bridge:
                await route.bridge.close()

    def _route(self, credential: Credential) -> _Route:
        key = credential.identity, self._bridged
        if key not in self._routes:
            self._routes[key] = self._by_bridge(key[0]) if self._bridged else self._direct(key[0])
        return self._routes[key]

    def _builder(self) -> ClientBuilder:
        """HTTP/1.1, which costs the server less than HTTP/2 and lets a load balancer spread the requests."""
        return (
            ClientBuilder()
            .user_agent("kubewright")
            .default_headers(self._connection.impersonation)
            .follow_redirects(False)
            .gzip(self._connection.compress and not self._connection.is_local)
            .connect_timeout(_CONNECT_TIMEOUT)
            .read_timeout(_SILENCE_TIMEOUT)
        )

    def _direct(self, identity: bytes | None) -> _Route:
        connection = self._connection
        builder = self._builder().danger_accept_invalid_certs(connection.insecure)
        if connection.ca:
            builder = builder.add_root_certificate_pem(connection.ca)
        if identity:
            builder = builder.identity_pem(identity)
        if connection.proxy_url:  # As with kubectl, a SOCKS proxy resolves the name.
            builder = builder.proxy(ProxyBuilder.all(connection.proxy_url.replace("socks5://", "socks5h://")))
        elif connection.is_local:
            builder = builder.no_proxy()
        with _without_system_roots() if connection.ca else nullcontext():
            return _Route(builder.build(), connection.server)

    def _by_bridge(self, identity: bytes | None) -> _Route:
        from kubewright.kube.bridge import Bridge

        bridge = Bridge(self._connection, identity, _CONNECT_TIMEOUT.total_seconds())
        return _Route(self._builder().default_headers(bridge.headers).no_proxy().build(), bridge.url, bridge)

    async def _check(self, route: _Route, request: Request, response: Response) -> None:
        for text in _warnings(request, response):
            if text not in self._warned:
                self._warned.add(text)
                self._warn(text)
        if route.bridge and response.status == route.bridge.NOT_CONNECTED:
            raise self._no_answer(await response.text(), sent=False)
        if response.status >= 300:
            error = refusal(response.status, (await response.bytes()).to_bytes(), str(request))
            if (seconds := response.get_header("Retry-After") or "").isdecimal():
                error.retry_after = int(seconds)
            raise error

    @contextmanager
    def _own_errors(self) -> Iterator[None]:
        try:
            yield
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


@contextmanager
def _without_system_roots() -> Iterator[None]:
    """A cluster's own authority is the only one to trust, and loading all the others takes 50 ms.

    The TLS library offers no other switch than these variables, which it reads while a client is built.
    """
    nowhere = {"SSL_CERT_FILE": os.devnull, "SSL_CERT_DIR": ""}
    for name, value in nowhere.items():
        os.putenv(name, value)
    try:
        yield
    finally:
        for name in nowhere:
            if name in os.environ:
                os.putenv(name, os.environ[name])
            else:
                os.unsetenv(name)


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
