"""HTTP to one API server: TLS, proxies and a single attempt at a request."""

import os
import re
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from ipaddress import ip_address
from urllib.parse import urlsplit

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

_CONNECT_TIMEOUT = timedelta(seconds=5)
_SILENCE_TIMEOUT = timedelta(seconds=75)
"""Longer than the minute that a server gives itself for a request, and that we ask a watch to last."""

_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')


class Transport:
    def __init__(self, connection: Connection, warn: Callable[[str], None]) -> None:
        self._connection = connection
        self._warn = warn
        self._warned: set[str] = set()
        self._clients: dict[bytes | None, Client] = {}
        """By client certificate, since a renewed one needs new connections."""

    async def exchange(self, request: Request, credential: Credential) -> bytes:
        with self._own_errors():
            response = await self._prepare(request, credential).build().send()
            await self._check(request, response)
            return (await response.bytes()).to_bytes()

    async def stream(self, request: Request, credential: Credential) -> AsyncGenerator[bytes, None]:
        """An empty chunk once the server has accepted the request, then the body as it comes."""
        with self._own_errors():
            async with self._prepare(request, credential).streamed_read_buffer_limit(0).build_streamed() as response:
                await self._check(request, response)
                yield b""
                while (chunk := await response.body_reader.read_chunk()) is not None:
                    yield chunk.to_bytes()

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()

    def _prepare(self, request: Request, credential: Credential) -> RequestBuilder:
        if credential.identity not in self._clients:
            self._clients[credential.identity] = self._build(credential.identity)
        builder = self._clients[credential.identity].request(request.method, self._connection.server + request.path)
        builder = builder.query(request.query).header("Accept", request.accept)
        if credential.authorization:
            builder = builder.header("Authorization", credential.authorization, is_sensitive=True)
        if request.body is not None:
            builder = builder.header("Content-Type", request.content_type).body_bytes(request.body)
        return builder

    def _build(self, identity: bytes | None) -> Client:
        connection = self._connection
        local = _is_loopback(urlsplit(connection.server).hostname or "")
        builder = (
            ClientBuilder()
            .user_agent("kubewright")
            .default_headers(connection.impersonation)
            .follow_redirects(False)
            .gzip(connection.compress and not local)
            .connect_timeout(_CONNECT_TIMEOUT)
            .read_timeout(_SILENCE_TIMEOUT)
            .danger_accept_invalid_certs(connection.insecure)
        )
        if connection.ca:
            builder = builder.add_root_certificate_pem(connection.ca)
        if identity:
            builder = builder.identity_pem(identity)
        if connection.proxy_url:
            builder = builder.proxy(ProxyBuilder.all(connection.proxy_url))
        elif local:
            builder = builder.no_proxy()
        with _without_system_roots() if connection.ca else nullcontext():
            return builder.build()

    async def _check(self, request: Request, response: Response) -> None:
        for header in response.get_header_all("Warning"):
            for text in _WARNING.findall(header):
                if text not in self._warned:
                    self._warned.add(text)
                    self._warn(re.sub(r"\\(.)", r"\1", text))
        if response.status >= 300:
            error = refusal(response.status, (await response.bytes()).to_bytes(), str(request))
            if (seconds := response.get_header("Retry-After") or "").isdecimal():
                error.retry_after = int(seconds)
            raise error

    @contextmanager
    def _own_errors(self) -> Iterator[None]:
        server = self._connection.server
        try:
            yield
        except exceptions.BuilderError as error:
            raise KubewrightError(f"the settings for {server} cannot be used: {_cause(error)}") from None
        except exceptions.RequestError as error:
            cause = _cause(error)
            if "certificate" in cause.lower():
                raise KubewrightError(
                    f"no secure connection to {server}: {cause}",
                    remedy="The kubeconfig may be for an earlier cluster at this address. Fetch it again.",
                ) from None
            raise Unreachable(
                f"cannot reach the cluster at {server}: {cause}",
                remedy="Check that it is running, and that the context and the network are the right ones.",
                sent=not isinstance(error, exceptions.ConnectError | exceptions.ConnectTimeoutError),
            ) from None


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


def _cause(error: exceptions.DetailedPyreqwestError) -> str:
    causes = error.details["causes"]
    return causes[-1]["message"] if causes else error.message


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
