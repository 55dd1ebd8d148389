"""A TCP port for the SDKs that cannot reach a Unix socket. It passes on only this user's connections."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

import psutil

_HOST = "127.0.0.1"
_CHUNK = 2**16


@asynccontextmanager
async def tcp_proxy_to(socket: Path) -> AsyncIterator[str]:
    """Yield the address."""

    async def forward(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError), closing(writer):
            if await asyncio.to_thread(
                _is_this_users, writer.get_extra_info("peername"), writer.get_extra_info("sockname")
            ):
                answers, requests = await asyncio.open_unix_connection(socket)
                await asyncio.gather(_copy(reader, requests), _copy(answers, writer))

    server = await asyncio.start_server(forward, _HOST, 0)
    with closing(server):
        yield f"{_HOST}:{server.sockets[0].getsockname()[1]}"


def _is_this_users(theirs: tuple[str, int], ours: tuple[str, int]) -> bool:
    """Whether a process of this user holds the other end of the connection."""
    user = psutil.Process().uids().real
    for process in reversed(list(psutil.process_iter())):
        with suppress(psutil.Error):
            connections = process.net_connections("tcp") if process.uids().real == user else ()
            if any((_plain(held.laddr), _plain(held.raddr)) == (theirs, ours) for held in connections):
                return True
    return False


def _plain(address: tuple[str, int] | tuple[()]) -> tuple[str, int] | None:
    """Java reaches an IPv4 address from an IPv6 socket."""
    return (address[0].removeprefix("::ffff:"), address[1]) if address else None


async def _copy(source: asyncio.StreamReader, destination: asyncio.StreamWriter) -> None:
    with suppress(OSError), closing(destination):
        while data := await source.read(_CHUNK):
            destination.write(data)
            await destination.drain()
