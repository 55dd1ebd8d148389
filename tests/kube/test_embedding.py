"""The client inside another program's process."""

import asyncio
import subprocess
import sys

import pytest

from kubewright.kube.client import Client
from kubewright.kube.config import Connection, load_connection

HOST_PROGRAM = """
import asyncio, gc, os, sys
from pathlib import Path
from kubewright.kube.apis import NAMESPACES
from kubewright.kube.client import Client
from kubewright.kube.config import load_connection
from kubewright.tools.process import run

changed = []
sys.addaudithook(lambda event, arguments: event in ("os.putenv", "os.unsetenv") and changed.append(arguments))
connection = load_connection(Path(sys.argv[1]), None)

async def watch(client, listed):
    async for _ in client.watch(NAMESPACES, ""):
        listed.release()

async def work():
    assert await run(["cat"], stdin=b"hello") == b"hello"
    async with Client(connection, print) as client:
        listed = asyncio.Semaphore(0)
        watches = [asyncio.create_task(watch(client, listed)) for _ in range(8)]
        for _ in watches:
            await listed.acquire()
        assert all(await asyncio.gather(*(client.get(NAMESPACES, "", "default") for _ in range(8))))
        for task in watches:  # They are still open, and the interpreter exits right after the last run.
            task.cancel()
        await asyncio.wait(watches)

async def beside_another_loop():
    await asyncio.gather(work(), asyncio.to_thread(asyncio.run, work()))

gc.disable()  # A socket must be closed by the client, and not by the collector.
open_files = os.listdir("/dev/fd")
asyncio.run(beside_another_loop())
asyncio.run(work())
assert changed == [], changed
assert os.listdir("/dev/fd") == open_files
if sys.platform == "linux":
    names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
    assert len(set(names)) == 1, f"native threads are left: {names}"
print("done")
"""


def test_the_client_runs_many_times_on_any_thread_and_leaves_nothing_behind(kubeconfig):
    command = [sys.executable, "-W", "error::ResourceWarning", "-c", HOST_PROGRAM, kubeconfig]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.stderr, ended.stdout, ended.returncode) == ("", "done\n", 0)


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_one_client_serves_one_loop_after_another(kubeconfig):
    async def token_source(_):
        await asyncio.sleep(0)
        return known.authorization.removeprefix("Bearer ")

    async def work():
        discoveries = await asyncio.gather(*(client.discover(refresh=True) for _ in range(3)))
        assert all(found.find("v1", "Pod") for found in discoveries)

    known = load_connection(kubeconfig, None)
    client = Client(Connection(server=known.server, ca=known.ca, token_source=token_source), print)
    for step in (work, work, client.close):
        asyncio.run(step())
