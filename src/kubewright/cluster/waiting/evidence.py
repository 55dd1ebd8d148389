"""Keeps the last crash that a wait has seen, with its log, because the Pod may be gone when the wait fails."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from kubewright.cluster.waiting.feeds import namespace_of, uid_of
from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Manifest
from kubewright.kube.client import Client
from kubewright.readiness.pods import LogSource, PodTrouble
from kubewright.readiness.status import name_of

LOG_LINES = 15
# A kubelet answers with status 200 and this text when the container has just been removed.
_LOG_IS_GONE = "unable to retrieve container logs for "


class Log(NamedTuple):
    pod: str
    container: str
    text: str


class Evidence:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.crash: PodTrouble | None = None
        self._seen: set[tuple[str, LogSource, float]] = set()
        self._fetches: list[asyncio.Task[Log | None]] = []

    def note(self, troubles: list[PodTrouble]) -> None:
        """Start to fetch the log of the most telling crash, unless that run's has been fetched."""
        for pod, problem in troubles:
            if problem.log and problem.is_crash:
                self.crash = PodTrouble(pod, problem)
                if (run := (uid_of(pod), problem.log, problem.ended_at)) not in self._seen:
                    self._seen.add(run)
                    self._fetches.append(asyncio.create_task(fetch_log(self._client, pod, problem.log)))
                return

    async def log(self) -> Log | None:
        """Return the latest log that could be fetched."""
        for fetch in reversed(self._fetches):
            if log := await fetch:
                return log
        return None

    def close(self) -> None:
        for fetch in self._fetches:
            fetch.cancel()


async def fetch_log(client: Client, pod: Manifest, source: LogSource) -> Log | None:
    with suppress(KubewrightError):
        text = await client.logs(
            namespace_of(pod), name_of(pod), source.container, tail=LOG_LINES, previous=source.previous
        )
        if text.strip() and not text.startswith(_LOG_IS_GONE):
            return Log(name_of(pod), source.container, text)
    return None
