"""What load balancers and web servers do with HTTP, and an API server does not."""

import asyncio
import gzip
import time
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

import pytest
from support.clients import config_map, connect, in_loop

from kubewright.graph.errors import KubewrightError
from kubewright.kube.apis import CONFIG_MAPS
from kubewright.manifest import download
from kubewright.net import dialer, response
from kubewright.net.dialer import Endpoint
from kubewright.net.errors import NetworkError
from kubewright.net.pool import Pool
from kubewright.net.tls import tls_context

OK = b"HTTP/1.1 200 OK\r\n"
HELLO = OK + b"Content-Length: 5\r\n\r\nhello"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3\r\nllo\r\n"
GZIPPED = OK + b"Content-Encoding: gzip\r\n\r\n"


@asynccontextmanager
async def serving(answer, *, close=True):
    """Gives the URL of a server that has one answer to everything, and the connections that it has accepted."""
    connections = []

    async def serve(reader, writer):
        connections.append(writer)
        with suppress(EOFError, OSError):
            while await reader.readuntil(b"\r\n\r\n"):
                writer.write(answer)
                if close:
                    break
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield urlsplit(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"), connections


async def bodies(endpoint, count=1):
    pool, found = Pool(endpoint), []
    try:
        for _ in range(count):
            with await pool.request("GET", "/", []) as answer:
                found.append(await answer.read())
    finally:
        await pool.close()
    return found


@pytest.mark.parametrize(
    ("answer", "close", "connections_needed"),
    [
        (HELLO, False, 1),
        (CHUNKED + b"0\r\n\r\n", False, 1),
        (b"HTTP/1.1 103 Early Hints\r\nContent-Encoding: gzip\r\n\r\n" + HELLO, False, 1),
        (OK + b"Connection: close\r\nContent-Length: 5\r\n\r\nhello", False, 2),
        (HELLO + HELLO, False, 2),
        (b"HTTP/1.0 200 OK\r\n\r\nhello", True, 2),
        (GZIPPED + gzip.compress(b"he") + gzip.compress(b"llo"), True, 2),
    ],
    ids=["length", "chunks", "informational", "close", "answered twice", "no length", "gzip"],
)
@in_loop
async def test_a_body_is_read_whole_and_only_a_clean_connection_is_reused(answer, close, connections_needed):
    async with serving(answer, close=close) as (url, connections):
        assert await bodies(Endpoint(url), 2) == [b"hello", b"hello"]
    assert len(connections) == connections_needed


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (b"", "closed"),
        (HELLO[:-1], "closed"),
        (CHUNKED, "closed"),
        (GZIPPED + gzip.compress(b"hello")[:-4], "cut short"),
        (GZIPPED + b"hello", "damaged"),
        (b"SSH-2.0-OpenSSH\r\n", "not valid HTTP"),
    ],
    ids=["nothing", "length", "chunks", "gzip", "not gzip", "not HTTP"],
)
@in_loop
async def test_a_broken_response_is_never_taken_for_a_whole_one(answer, message):
    async with serving(answer) as (url, _):
        with pytest.raises(NetworkError, match=message) as caught:
            await bodies(Endpoint(url))
    assert caught.value.sent


@in_loop
async def test_a_silent_server_is_given_up_on(monkeypatch):
    monkeypatch.setattr(response, "SILENCE_TIMEOUT", 0.01)
    monkeypatch.setattr(dialer, "CONNECT_TIMEOUT", 1)
    async with serving(b"", close=False) as (url, _):
        with pytest.raises(NetworkError, match="no answer came"):
            await bodies(Endpoint(url))
        with pytest.raises(NetworkError, match="no connection was made") as caught:
            await bodies(Endpoint(url._replace(scheme="https"), tls_context(insecure=True)))
    assert not caught.value.sent


@in_loop
async def test_an_answer_that_came_while_the_loop_was_blocked_is_not_late(monkeypatch):
    def answer_and_block():
        connections[0].write(HELLO)
        time.sleep(0.25)

    async with serving(b"", close=False) as (url, connections):
        connection = await dialer.dial(Endpoint(url))
        while not connections:
            await asyncio.sleep(0)
        monkeypatch.setattr(response, "SILENCE_TIMEOUT", 0.2)
        asyncio.get_running_loop().call_soon(answer_and_block)
        with connection.send(b"", release=lambda _: connection.abort()) as answer:
            assert await answer.read() == b"hello"


@in_loop
async def test_a_download_stops_soon_after_the_size_limit(monkeypatch):
    monkeypatch.setattr(download, "MAX_BYTES", 1000)
    async with serving(GZIPPED + gzip.compress(bytes(8 << 20))) as (url, _):
        body = await asyncio.to_thread(download.download, url.geturl(), "a.yaml")
    assert 1000 < len(body) < 2 << 20


@pytest.mark.parametrize(("location", "message"), [(b"/again", "too many times"), (b"file:///a.yaml", "not https")])
@in_loop
async def test_a_download_does_not_follow_every_redirect(location, message):
    async with serving(b"HTTP/1.1 302 Found\r\nLocation: %b\r\n\r\n" % location) as (url, _):
        with pytest.raises(KubewrightError, match=message):
            await asyncio.to_thread(download.download, url.geturl(), "a.yaml")


@in_loop
async def test_a_remote_server_compresses_large_answers(edited, proxy, namespace):
    cluster = {"server": proxy.url.replace("127.0.0.1", "127.1"), "tls-server-name": "localhost"}
    large = config_map(namespace, text="é" * 400_000)
    async with connect(edited(proxy.kubeconfig, cluster=cluster)) as client:
        assert (await client.create(CONFIG_MAPS, large, manager="m"))["data"] == large["data"]
    assert proxy.requests[0].headers["accept-encoding"] == "gzip"
