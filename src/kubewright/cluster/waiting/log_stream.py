"""Passes on what a workload's new Pods write, for as long as the workload is waited for."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import TypeAlias

from kubewright.cluster.waiting import related
from kubewright.cluster.waiting.feeds import POLL_SECONDS, namespace_of, uid_of
from kubewright.cluster.waiting.lookout import Lookout
from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Manifest, dig
from kubewright.kube.apis import PODS
from kubewright.kube.client import Client
from kubewright.kube.requests import Request
from kubewright.readiness.events import last_write
from kubewright.readiness.pods import containers
from kubewright.readiness.status import name_of, seconds

OnLog: TypeAlias = Callable[[Manifest, str, str], None]
"""Takes a Pod, a container's name and whole lines of its output."""

_LAST_READ_SECONDS = 10


class Cursor:
    """How far one container's log has been read. Reads overlap, because the server counts in whole seconds."""

    def __init__(self) -> None:
        self.restarts = 0
        self.finished = False
        self.timestamp = ""
        self._lines_at_timestamp = 0

    def new_lines(self, text: str) -> list[str]:
        """Return the lines of a timestamped log that have not been returned before."""
        lines, repeats = [], self._lines_at_timestamp
        for stamped in text.removesuffix("\n").split("\n"):
            timestamp, _, line = stamped.partition(" ")
            # A kubelet's own complaints have no timestamp.
            if not timestamp[:4].isdecimal() or timestamp < self.timestamp:
                continue
            if timestamp > self.timestamp:
                self.timestamp, self._lines_at_timestamp, repeats = timestamp, 0, 0
            if repeats:
                repeats -= 1
            else:
                self._lines_at_timestamp += 1
                lines.append(line)
        return lines


class LogStream:
    """Logs are read again and again, not followed, so a large rollout holds no connections and obeys the rate limit."""

    def __init__(self, client: Client, lookout: Lookout, current: Callable[[], Manifest], on_log: OnLog) -> None:
        self._client, self._lookout, self._current, self._on_log = client, lookout, current, on_log
        self._written = last_write(current())
        self._cursors: dict[tuple[str, str], Cursor] = {}

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Read in the background, and once more at the end, so that a Job's last lines are not lost."""
        poller = asyncio.create_task(self._poll())
        try:
            yield
        except KubewrightError:
            await self._finish(poller)
            raise
        else:
            await self._finish(poller)
        finally:
            poller.cancel()

    async def _poll(self) -> None:
        while True:
            await self._read_all()
            await asyncio.sleep(POLL_SECONDS)

    async def _finish(self, poller: asyncio.Task[None]) -> None:
        poller.cancel()
        await asyncio.wait([poller])
        with suppress(TimeoutError):
            async with asyncio.timeout(_LAST_READ_SECONDS):
                await self._read_all()

    async def _read_all(self) -> None:
        pods = await self._lookout.settled(lambda: related.pods(self._lookout, self._current()))
        # A Job's Pods all count. So does a bare Pod, whose last write may be the scheduler's.
        is_task = self._current()["kind"] in ("Job", "Pod")
        new = [pod for pod in pods if is_task or seconds(pod["metadata"]["creationTimestamp"]) >= self._written]
        await asyncio.gather(*(self._read(pod, container) for pod in new for container in containers(pod)))

    async def _read(self, pod: Manifest, container: Manifest) -> None:
        cursor = self._cursors.setdefault((uid_of(pod), container["name"]), Cursor())
        restarts = container.get("restartCount", 0)
        has_started = not dig(container, "state", "waiting") or dig(container, "lastState", "terminated")
        if not has_started or (cursor.finished and restarts == cursor.restarts):
            return
        if restarts > cursor.restarts:
            await self._fetch(pod, container["name"], cursor, previous=True)
        if await self._fetch(pod, container["name"], cursor, previous=False):
            cursor.restarts, cursor.finished = restarts, not dig(container, "state", "running")

    async def _fetch(self, pod: Manifest, container: str, cursor: Cursor, previous: bool) -> bool:
        query = {"container": container, "timestamps": "true", "previous": str(previous).lower()}
        if cursor.timestamp:
            query["sinceTime"] = cursor.timestamp
        path = f"{PODS.path(namespace_of(pod), name_of(pod))}/log"
        try:
            body = await self._client.relay(Request("GET", path, query, accept="*/*", optional=True))
        except KubewrightError:
            return False
        assert isinstance(body, bytes)
        if lines := cursor.new_lines(body.decode(errors="replace")):
            self._on_log(pod, container, "\n".join(lines))
        return True
