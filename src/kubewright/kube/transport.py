"""A single attempt at a request to an API server, with network failures and refusals turned into our errors."""

import os
import re
from collections.abc import AsyncGenerator, Callable
from time import perf_counter
from urllib.parse import urlencode, urlsplit

from kubewright.graph.errors import KubewrightError
from kubewright.kube.config import Connection
from kubewright.kube.credentials import Credential
from kubewright.kube.errors import Unreachable, parse_api_error
from kubewright.kube.loop_local import LoopLocal
from kubewright.kube.requests import Request
from kubewright.logs import log_request
from kubewright.net.dialer import Endpoint
from kubewright.net.errors import NetworkError
from kubewright.net.pool import Pool
from kubewright.net.proxies import parse_proxy, proxy_from_environment
from kubewright.net.response import Response
from kubewright.net.tls import tls_context
from kubewright.net.urls import authority, basic_authorization, is_loopback

_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')


class Transport:
    def __init__(self, connection: Connection, warn: Callable[[str], None], spare_connections: int) -> None:
        self._connection, self._spare_connections = connection, spare_connections
        self._url = url = urlsplit(connection.server)
        self._server = url._replace(netloc=authority(url)).geturl()
        self._proxy = (
            parse_proxy(connection.proxy_url, "the kubeconfig's proxy-url")
            if connection.proxy_url
            else proxy_from_environment(url, os.environ)
        )
        self._compress = connection.compress and not is_loopback(url.hostname or "")
        self._pools = LoopLocal(dict[bytes | None, Pool])
        """By client certificate, because a renewed certificate needs new connections."""
        self._closed = False
        self._warn = warn
        self._warned: set[str] = set()
        self.deprecations: dict[str, str] = {}
        """The server's warning for each path that was read. On a read, that can only be about the API version."""

    async def fetch(self, request: Request, credential: Credential, retries: int) -> bytes:
        status: int | str = "no answer"
        started = perf_counter()
        try:
            with await self._send(request, credential, compress=self._compress) as response:
                status = response.status
                await self._check(request, response)
                return await response.read()
        except NetworkError as error:
            raise self._explain(error) from None
        finally:
            log_request(request.method, request.path, status, started, request.query, retries)

    async def stream(self, request: Request, credential: Credential, retries: int) -> AsyncGenerator[bytes, None]:
        """Yield an empty chunk once the server has accepted the request, then the body as it comes."""
        status: int | str = "no answer"
        started = perf_counter()
        try:
            try:
                response = await self._send(request, credential, compress=False)
                status = response.status
            finally:
                log_request(request.method, request.path, status, started, request.query, retries)
            with response:
                await self._check(request, response)
                yield b""
                while chunk := await response.read_chunk():
                    yield chunk
        except NetworkError as error:
            raise self._explain(error) from None

    async def close(self) -> None:
        self._closed = True
        for pool in self._pools.get().values():
            await pool.close()

    async def _send(self, request: Request, credential: Credential, *, compress: bool) -> Response:
        if self._closed:
            raise NetworkError("the client was closed", sent=False)
        target = self._url.path + request.path + (f"?{urlencode(request.query)}" if request.query else "")
        headers = [("Accept", request.accept), *self._connection.impersonation]
        if authorization := credential.authorization or basic_authorization(self._url):
            headers.append(("Authorization", authorization))
        if request.body is not None:
            headers.append(("Content-Type", request.content_type))
        if compress:
            headers.append(("Accept-Encoding", "gzip"))
        try:
            return await self._pool(credential.identity).request(request.method, target, headers, request.body)
        except (OSError, ValueError) as error:
            raise KubewrightError(
                f"the kubeconfig's settings for {self._server} cannot be used: {error}",
                remedy="Check its token, and that its certificates and key are PEM with no passphrase.",
            ) from None

    def _pool(self, identity: bytes | None) -> Pool:
        pools = self._pools.get()
        if identity not in pools:
            connection, proxy = self._connection, self._proxy
            needs_tls = self._url.scheme == "https" or (proxy and proxy.url.scheme == "https")
            tls = tls_context(connection.ca, identity, insecure=connection.insecure) if needs_tls else None
            pools[identity] = Pool(Endpoint(self._url, tls, connection.tls_server_name, proxy), self._spare_connections)
        return pools[identity]

    async def _check(self, request: Request, response: Response) -> None:
        """Pass on the server's warnings, and raise ApiError unless the request succeeded."""
        for header in response.headers("Warning"):
            for quoted in _WARNING.findall(header):
                self._note_warning(request, re.sub(r"\\(.)", r"\1", quoted))
        if response.status >= 300:
            error = parse_api_error(response.status, await response.read(), str(request))
            if (seconds := response.header("Retry-After")).isdecimal():
                error.retry_after = int(seconds)
            raise error

    def _note_warning(self, request: Request, text: str) -> None:
        if request.method == "GET":
            self.deprecations[request.path] = text
        if text not in self._warned:
            self._warned.add(text)
            self._warn(text)

    def _explain(self, error: NetworkError) -> KubewrightError:
        if self._closed:
            return KubewrightError(f"the connection to {self._server} was closed by this run")
        route = f"{self._server} through {self._proxy}" if self._proxy else self._server
        remedy = "Check that it is running, and that the context and the network are the right ones."
        if error.certificate_refused:
            remedy = "The kubeconfig may be for an earlier cluster at this address. Fetch it again."
        if self._proxy and not self._connection.proxy_url:
            remedy += f" To go around the proxy, add {self._url.hostname} to NO_PROXY."
        if error.certificate_refused:
            return KubewrightError(f"no secure connection to {route}: {error}", remedy=remedy)
        return Unreachable(f"cannot reach the cluster at {route}: {error}", remedy=remedy, sent=error.sent)
