"""HTTP clients set up for one cluster: its TLS, proxy and timeouts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from typing import TYPE_CHECKING

from msgspec import Struct
from pyreqwest.client import Client, ClientBuilder
from pyreqwest.proxy import ProxyBuilder
from pyreqwest.request import RequestBuilder

from kubewright.kube.config import Connection
from kubewright.kube.credentials import Credential
from kubewright.kube.requests import Request

if TYPE_CHECKING:
    from kubewright.kube.bridge import Bridge

_CONNECT_TIMEOUT = timedelta(seconds=5)
_SILENCE_TIMEOUT = timedelta(seconds=75)
"""Longer than the minute that a server gives itself for a request, and that we ask a watch to last."""


class Route(Struct):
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


def direct(connection: Connection, identity: bytes | None) -> Route:
    builder = _builder(connection).danger_accept_invalid_certs(connection.insecure)
    if connection.ca:
        builder = builder.add_root_certificate_pem(connection.ca)
    if identity:
        builder = builder.identity_pem(identity)
    if connection.proxy_url:  # As with kubectl, a SOCKS proxy resolves the name.
        builder = builder.proxy(ProxyBuilder.all(connection.proxy_url.replace("socks5://", "socks5h://")))
    elif connection.is_local:
        builder = builder.no_proxy()
    with _without_system_roots() if connection.ca else nullcontext():
        return Route(builder.build(), connection.server)


def by_bridge(connection: Connection, identity: bytes | None) -> Route:
    from kubewright.kube.bridge import Bridge

    bridge = Bridge(connection, identity, _CONNECT_TIMEOUT.total_seconds())
    return Route(_builder(connection).default_headers(bridge.headers).no_proxy().build(), bridge.url, bridge)


def _builder(connection: Connection) -> ClientBuilder:
    """HTTP/1.1: it costs both sides the same as HTTP/2, and a load balancer can spread its connections."""
    return (
        ClientBuilder()
        .user_agent("kubewright")
        .default_headers(connection.impersonation)
        .follow_redirects(False)
        .gzip(connection.compress and not connection.is_local)
        .connect_timeout(_CONNECT_TIMEOUT)
        .read_timeout(_SILENCE_TIMEOUT)
    )


@contextmanager
def _without_system_roots() -> Iterator[None]:
    """A cluster's own authority is the only one to trust.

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
