"""A server on loopback that Helm takes for the cluster.

This way Helm needs no credentials, reaches only the run's cluster, and is cut off as soon as the run ends or dies.
"""

import asyncio
import secrets
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qsl

from msgspec import Struct

from kubewright.graph.errors import KubewrightError
from kubewright.kube.errors import ApiError
from kubewright.kube.requests import Request
from kubewright.manifest.limits import MIB
from kubewright.manifest.serializer import to_json

_LONGEST_HEAD = 16 * MIB
"""A template sends its messages, which may hold a whole file, as the name in a `lookup`."""


class Reply(Struct):
    body: bytes | AsyncGenerator[bytes, None]
    content_type: str = "application/json"
    status: int = 200


Answer = Callable[[Request], Awaitable[Reply]]


@asynccontextmanager
async def gateway(answer: Answer) -> AsyncIterator[dict[str, str]]:
    """Yields the variables that point Helm at it. Its address holds a random word, which keeps other users out."""
    prefix = f"/{secrets.token_hex(16)}"
    tasks: set[asyncio.Task[None]] = set()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        tasks.add(task := asyncio.create_task(_serve(reader, writer, prefix, answer)))
        task.add_done_callback(tasks.discard)

    server = await asyncio.start_server(accept, "127.0.0.1", 0, backlog=1024, limit=_LONGEST_HEAD)
    address = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}{prefix}"
    kubeconfig = {
        "clusters": [{"name": "run", "cluster": {"server": address}}],
        "contexts": [{"name": "run", "context": {"cluster": "run"}}],
        "current-context": "run",
    }
    try:
        with TemporaryDirectory() as folder:
            (path := Path(folder, "kubeconfig")).touch(0o600)
            path.write_bytes(to_json(kubeconfig))
            yield {"KUBECONFIG": str(path), "KUBECACHEDIR": folder, "HELM_QPS": "1000", "HELM_BURST_LIMIT": "1000"}
    except KubewrightError as error:
        error.message = error.message.replace(address, "")
        raise
    finally:
        server.close()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, prefix: str, answer: Answer) -> None:
    """Answer the requests of one connection. A stream, as of a watch, ends by closing it."""
    try:
        with suppress(OSError, ValueError, EOFError, asyncio.LimitOverrunError, KubewrightError):
            while True:
                reply = await _reply(await _read(reader, prefix), answer)
                head = f"HTTP/1.1 {reply.status} \r\nContent-Type: {reply.content_type}\r\n"
                if not isinstance(reply.body, bytes):
                    break
                writer.write(f"{head}Content-Length: {len(reply.body)}\r\n\r\n".encode() + reply.body)
            writer.write(f"{head}Connection: close\r\n\r\n".encode())
            async with aclosing(reply.body) as chunks:
                async for chunk in chunks:
                    writer.write(chunk)
                    await writer.drain()
    finally:
        writer.close()


async def _read(reader: asyncio.StreamReader, prefix: str) -> Request:
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("ascii").strip().split("\r\n")
    method, target, _ = first.split(" ")
    if not secrets.compare_digest(target[: len(prefix)], prefix):
        raise ValueError
    headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
    path, _, query = target.removeprefix(prefix).partition("?")
    body = await reader.readexactly(int(headers.get("content-length", 0)))
    form = headers.get("content-type", "application/json")
    return Request(
        method, "/" + path.lstrip("/"), dict(parse_qsl(query)), body or None, form, headers.get("accept", "*/*")
    )


async def _reply(request: Request, answer: Answer) -> Reply:
    try:
        return await answer(request)
    except KubewrightError as error:
        refusal = error if isinstance(error, ApiError) else ApiError(503, "ServiceUnavailable", error.message)
        status = {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": refusal.status}
        facts = {"reason": refusal.reason, "message": refusal.message, "details": refusal.details}
        return Reply(to_json(status | facts), status=refusal.status)
