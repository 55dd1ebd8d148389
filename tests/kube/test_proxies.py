"""Proxies: which one the variables choose, and real connections through each kind."""

import asyncio
import json
import os
import ssl
from base64 import b64encode
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

import pytest
from support.clients import connect, in_loop

from kubewright.graph.errors import KubewrightError
from kubewright.kube.config import load_connection
from kubewright.kube.errors import Unreachable
from kubewright.manifest.download import download
from kubewright.net.proxies import proxy_from_environment

PROXY = "http://proxy.test:3128"
NO_PROXY_CASES = [
    ("https://api.example.com", "", PROXY),
    ("https://api.example.com", "*", None),
    ("https://10.0.0.2", "other.test, *", None),
    ("https://api.example.com", "example.com", None),
    ("https://example.com", " EXAMPLE.com ,", None),
    ("https://badexample.com", "example.com", PROXY),
    ("https://api.example.com", ".example.com", None),
    ("https://example.com", ".example.com", PROXY),
    ("https://api.example.com", "*.example.com", None),
    ("https://example.com", "*.example.com", PROXY),
    ("https://api.example.com", "*example.com", PROXY),
    ("https://api.example.com:6443", "api.example.com:6443", None),
    ("https://api.example.com:6443", "*.example.com:443", PROXY),
    ("https://api.example.com", "*.example.com:443", None),
    ("https://api.example.com", ":443", PROXY),
    ("https://api.example.com", "other.test example.com", PROXY),
    ("https://api.xn--bcher-kva.test", "bücher.test", None),
    ("https://10.0.0.2:6443", "10.0.0.2", None),
    ("https://10.0.0.2:6443", "10.0.0.2:6443", None),
    ("https://10.0.0.2:6443", "10.0.0.2:443", PROXY),
    ("https://10.0.0.2", "10.1.2.3/8", None),
    ("https://10.0.0.2", "10.1.0.0/16,fd00::/8,10.0.0.0/99", PROXY),
    ("https://10.0.0.2", ".0.2", PROXY),
    ("https://[fd00::2]", "fd00:0::2", None),
    ("https://[fd00::2]:6443", "[fd00::2]:6443", None),
    ("https://[fd00::2]", "fd00::/8", None),
    ("https://localhost:6443", "", None),
    ("https://127.0.0.9", "", None),
    ("https://[::1]", "", None),
]
CASES = [(url, {"HTTPS_PROXY": PROXY, "NO_PROXY": excluded}, chosen) for url, excluded, chosen in NO_PROXY_CASES] + [
    ("https://a.test", {"ALL_PROXY": PROXY, "all_proxy": PROXY, "HTTP_PROXY": PROXY}, None),
    ("http://a.test", {"http_proxy": PROXY, "HTTPS_PROXY": "http://other.test"}, PROXY),
    ("https://a.test", {"HTTPS_PROXY": PROXY, "https_proxy": "http://other.test"}, PROXY),
    ("https://a.test", {"HTTPS_PROXY": "", "https_proxy": "proxy.test:3128"}, PROXY),
    ("https://a.test", {"HTTPS_PROXY": PROXY, "no_proxy": "a.test"}, None),
    ("https://a.test", {"HTTPS_PROXY": PROXY, "NO_PROXY": "b.test", "no_proxy": "a.test"}, PROXY),
]
"""Each expected value is what `http.ProxyFromEnvironment` of Go 1.26 returns."""


@pytest.mark.parametrize(("url", "environment", "expected"), CASES, ids=json.dumps)
def test_the_variables_choose_the_proxy(url, environment, expected):
    chosen = proxy_from_environment(urlsplit(url), environment)
    assert (chosen and chosen.url.geturl()) == expected


@pytest.mark.parametrize("address", ["socks4://me:canary@proxy.test", "http://me:canary/@proxy.test", "http://"])
def test_a_bad_proxy_address_is_explained_and_not_quoted(address):
    with pytest.raises(KubewrightError, match="https_proxy is not the address of a proxy") as caught:
        proxy_from_environment(urlsplit("https://a.test"), {"https_proxy": address})
    assert "canary" not in str(caught.value)


@pytest.fixture(autouse=True)
def no_inherited_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def port(kubeconfig):
    return urlsplit(load_connection(kubeconfig, None).server).port


@pytest.fixture
def remote(edited, port):
    """A kubeconfig whose server counts as remote, although the system reads `127.1` as a loopback address."""
    return edited(cluster={"server": f"https://127.1:{port}", "tls-server-name": "localhost"})


@asynccontextmanager
async def proxy_server(port, *, tls=None, answer=b"HTTP/1.1 200 OK\r\n\r\n"):
    """An HTTP and SOCKS 5 proxy that leads to one loopback port. Gives its address and what it was asked."""
    asked = []

    async def pipe(reader, writer):
        with suppress(OSError):
            while chunk := await reader.read(1 << 16):
                writer.write(chunk)
        writer.close()

    async def serve(reader, writer):
        request = await reader.read(4096)
        if request.startswith(b"\5"):
            writer.write(b"\5\0")
            request = await reader.read(4096)
            writer.write(b"\5\0\0\1" + bytes(6))
        else:
            writer.write(answer)
        asked.append(request)
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))

    async with await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls) as server:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}", asked


async def version_of(kubeconfig):
    async with connect(kubeconfig) as client:
        await client.get_json("/version")
        return (await client.get_json("/version"))["major"]


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
@pytest.mark.parametrize("name", [None, "127.0.0.1"])
@in_loop
async def test_proxy_url(edited, kubeconfig, port, scheme, name):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(kubeconfig.with_name("apiserver.crt"), kubeconfig.with_name("apiserver.key"))
    async with proxy_server(port, tls=tls if scheme == "https" else None) as (address, asked):
        cluster = {"server": f"https://localhost:{port}", "proxy-url": f"{scheme}://{address}", "tls-server-name": name}
        assert await version_of(edited(cluster=cluster)) == "1"
    [request] = asked
    assert b"localhost" in request


@in_loop
async def test_the_variables_apply_to_a_real_connection(remote, port, monkeypatch):
    async with proxy_server(port) as (address, asked):
        monkeypatch.setenv("ALL_PROXY", f"http://{address}")
        await version_of(remote)
        monkeypatch.setenv("HTTPS_PROXY", f"me:p%40ss@{address}")
        monkeypatch.setenv("NO_PROXY", f"127.1:{port}")
        await version_of(remote)
        assert asked == []
        monkeypatch.setenv("NO_PROXY", "127.1:443")
        await version_of(remote)
    [request] = asked
    assert request.startswith(f"CONNECT 127.1:{port} ".encode())
    assert b"Proxy-Authorization: Basic " + b64encode(b"me:p@ss") in request


@in_loop
async def test_an_error_names_the_proxy_without_its_password(remote, port, pauses, monkeypatch):
    async def failure():
        with pytest.raises(Unreachable) as caught:
            await version_of(remote)
        assert not caught.value.sent
        assert "canary" not in str(caught.value)
        return caught.value.message

    async with proxy_server(port, answer=b"HTTP/1.1 407 Who?\r\nContent-Length: 0\r\n\r\n") as (address, _):
        monkeypatch.setenv("https_proxy", f"http://me:canary@{address}")
        route = f"cannot reach the cluster at https://127.1:{port} through the proxy http://{address}"
        assert await failure() == f"{route} (from https_proxy): the proxy answered 407"
    assert await failure() == f"{route} (from https_proxy): Connection refused"


@in_loop
async def test_a_plain_http_download_is_handed_to_the_proxy(port, monkeypatch):
    async with proxy_server(port, answer=b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi") as (address, asked):
        monkeypatch.setenv("HTTP_PROXY", address)
        assert await asyncio.to_thread(download, f"http://127.1:{port}/a.yaml", "a.yaml") == b"hi"
    assert asked[0].startswith(f"GET http://127.1:{port}/a.yaml HTTP/1.1".encode())
