"""Simulates a distant cluster with a TCP relay that delays every byte by half a round trip in each direction."""

import asyncio
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

LOOPBACK = "127.0.0.1"


@contextmanager
def delayed(kubeconfig: Path, round_trip_ms: int) -> Iterator[Path]:
    """Start the relay as a separate process, and yield a copy of the kubeconfig that connects through it."""
    if not round_trip_ms:
        yield kubeconfig
        return
    config = json.loads(kubeconfig.read_text())
    cluster = config["clusters"][0]["cluster"]
    command = [sys.executable, "-P", __file__, str(urlsplit(cluster["server"]).port), str(round_trip_ms)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as relay:
        assert relay.stdout
        cluster["server"] = f"https://{LOOPBACK}:{int(relay.stdout.readline())}"
        copy = kubeconfig.with_name("delayed-kubeconfig")
        copy.touch(mode=0o600)
        copy.write_text(json.dumps(config))
        yield copy


async def _forward(source: asyncio.StreamReader, sink: asyncio.StreamWriter, seconds: float) -> None:
    loop = asyncio.get_running_loop()
    in_flight: list[bytes] = []

    def deliver() -> None:
        if (chunk := in_flight.pop(0)) and not sink.is_closing():
            sink.write(chunk)
        else:
            sink.close()

    def send(chunk: bytes) -> None:
        in_flight.append(chunk)
        loop.call_later(seconds, deliver)

    with suppress(ConnectionError):
        while chunk := await source.read(1 << 20):
            send(chunk)
    send(b"")


async def _serve(target_port: int, round_trip_ms: int) -> None:
    one_way = round_trip_ms / 2000
    forwarders: set[asyncio.Task[None]] = set()  # The loop holds its tasks only weakly.

    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection(LOOPBACK, target_port)
        for source, sink in (reader, far_writer), (far_reader, writer):
            forwarders.add(task := asyncio.create_task(_forward(source, sink, one_way)))
            task.add_done_callback(forwarders.discard)

    server = await asyncio.start_server(connect, LOOPBACK, 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)  # Run until the parent process closes our standard input.


if __name__ == "__main__":
    asyncio.run(_serve(*map(int, sys.argv[1:])))
