"""Opens a connection to a server: directly, through a SOCKS proxy, or through an HTTP proxy."""

import asyncio
import socket
import ssl
from urllib.parse import SplitResult, unquote

from msgspec import Struct

from kubewright.net.connection import HttpConnection, encode_request
from kubewright.net.errors import NetworkError
from kubewright.net.proxies import Proxy
from kubewright.net.urls import basic_authorization, host_and_port

CONNECT_TIMEOUT = 5
_NEXT_ADDRESS_DELAY = 0.3


class Endpoint(Struct, frozen=True):
    url: SplitResult
    tls: ssl.SSLContext | None = None
    """Required if the server or the proxy is https. As in Go, it verifies both."""
    server_name: str = ""
    """The name to verify in the server's certificate, if it is not the URL's host."""
    proxy: Proxy | None = None

    @property
    def forwarding_proxy(self) -> Proxy | None:
        """An HTTP proxy takes the requests for a plain http server itself. All other routes are tunnels."""
        is_forwarded = self.proxy and self.url.scheme == "http" and self.proxy.url.scheme.startswith("http")
        return self.proxy if is_forwarded else None


def proxy_headers(proxy: Proxy) -> list[tuple[str, str]]:
    authorization = basic_authorization(proxy.url)
    return [("Proxy-Authorization", authorization)] if authorization else []


async def dial(endpoint: Endpoint) -> HttpConnection:
    """The timeout is counted in steps of a second, so other work that blocks the event loop cannot use it up."""
    attempt = asyncio.create_task(_connect(endpoint))
    try:
        for _ in range(CONNECT_TIMEOUT):
            await asyncio.wait([attempt], timeout=1)
            if attempt.done():
                return attempt.result()
        raise TimeoutError(f"no connection was made in {CONNECT_TIMEOUT} s")
    except OSError as error:
        _abandon(attempt)
        raise NetworkError(error, sent=False) from None
    except asyncio.CancelledError:
        _abandon(attempt)
        raise


def _abandon(attempt: asyncio.Task[HttpConnection]) -> None:
    def close(_: object) -> None:
        if not attempt.cancelled() and attempt.exception() is None:
            attempt.result().abort()

    attempt.cancel()
    attempt.add_done_callback(close)


async def _connect(endpoint: Endpoint) -> HttpConnection:
    loop, proxy = asyncio.get_running_loop(), endpoint.proxy
    host, port = host_and_port(endpoint.url)
    if proxy is None:
        return await _open(endpoint.url, endpoint.tls, endpoint.server_name)
    if endpoint.forwarding_proxy:
        return await _open(proxy.url, endpoint.tls)
    if proxy.url.scheme.startswith("socks"):
        _, connection = await loop.create_connection(HttpConnection, sock=await _socks_tunnel(proxy, host, port))
    else:
        connection = await _open(proxy.url, endpoint.tls)
    try:
        if proxy.url.scheme.startswith("http"):
            await _request_tunnel(connection, proxy, host, port)
        if endpoint.url.scheme == "https":
            assert endpoint.tls
            name = endpoint.server_name or host
            secured = await loop.start_tls(connection.transport, connection, endpoint.tls, server_hostname=name)
            if secured is None:
                raise ConnectionResetError
            connection.connection_made(secured)
    except BaseException:
        connection.abort()
        raise
    return connection


async def _open(url: SplitResult, tls: ssl.SSLContext | None, server_name: str = "") -> HttpConnection:
    host, port = host_and_port(url)
    is_secure = url.scheme == "https"
    assert tls or not is_secure
    _, connection = await asyncio.get_running_loop().create_connection(
        HttpConnection,
        host,
        port,
        ssl=tls if is_secure else None,
        server_hostname=(server_name or host) if is_secure else None,
        happy_eyeballs_delay=_NEXT_ADDRESS_DELAY,
    )
    return connection


async def _request_tunnel(connection: HttpConnection, proxy: Proxy, host: str, port: int) -> None:
    target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    request = encode_request("CONNECT", target, [("Host", target), *proxy_headers(proxy)])
    with connection.send(request, release=lambda _: None) as response:
        try:
            await response.wait_for_headers()
        except NetworkError as error:
            error.sent = False  # The server itself has received nothing.
            raise
    if response.status != 200:
        raise NetworkError(f"the proxy answered {response.status}", sent=False)


async def _socks_tunnel(proxy: Proxy, host: str, port: int) -> socket.socket:
    """As with kubectl, the proxy resolves the server's name."""
    from python_socks import ProxyError, ProxyType
    from python_socks.async_.asyncio import Proxy as SocksProxy

    user, password = unquote(proxy.url.username or ""), unquote(proxy.url.password or "")
    client = SocksProxy(ProxyType.SOCKS5, *host_and_port(proxy.url), user or None, password or None, rdns=True)
    try:
        tunnel = await client.connect(host, port)
    except ProxyError as error:
        raise NetworkError(error, sent=False) from None
    tunnel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return tunnel
