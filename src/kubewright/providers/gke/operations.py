"""Starting GKE's operations and seeing them through."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.values import Manifest, dig
from kubewright.providers.gke import api
from kubewright.providers.gke.api import GkeError
from kubewright.providers.gke.names import cluster_of, full_name, parent_name
from kubewright.providers.gke.rules import Call

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0
_UNANSWERED_TRIES = 5


async def running(key: Key) -> list[Manifest]:
    """The unfinished operations on a cluster or pool. Their links give the project by number: only the end counts."""
    location = parent_name(cluster_of(key))
    target = full_name(key).removeprefix(location)
    listed = (await api.read("list_operations", parent=location))["operations"]
    return [one for one in listed if one["status"] != "DONE" and one["targetLink"].endswith(target)]


def describe(operation: Manifest) -> str:
    words = str(operation["operationType"]).lower().replace("_", " ")
    metrics = {one["name"].upper(): one.get("intValue") for one in dig(operation, "progress", "metrics") or ()}
    counted = metrics.get("NODES_TOTAL") and f"{metrics.get('NODES_DONE') or 0} of {metrics['NODES_TOTAL']} nodes"
    progress = operation["detail"] or counted
    return f"{words} ({operation['name']})" + (f": {progress}" if progress else "")


def failure(operation: Manifest) -> str | None:
    """DONE says only that it has ended."""
    error = operation.get("error") or {}
    reason = error.get("message") or operation["statusMessage"]
    return str(reason or f"error code {error['code']}") if reason or error.get("code") else None


class Operator:
    """Works on one cluster or pool until one deadline."""

    def __init__(self, timeout: float, report: Callable[[str], None], before_write: Callable[[], None]) -> None:
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self._report = report
        self._before_write = before_write
        self._reason = ""
        self._pause = _FIRST_PAUSE

    async def perform(self, key: Key, prepare: Callable[[], Awaitable[Call | None]]) -> None:
        """Make one change. The API has no idempotency key, so `prepare` looks afresh before every try."""
        unanswered = 0
        while call := await prepare():
            self._before_write()
            try:
                operation = await api.send(call)
            except GkeError as error:
                unanswered += error.unanswered
                if not (error.busy or error.unanswered) or unanswered == _UNANSWERED_TRIES:
                    raise
                await self.wait(f"will try again: {error.message}")
                if error.unanswered:
                    await self.attach(key)
            else:
                await self._follow(key, operation)
                return

    async def attach(self, key: Key) -> None:
        """See through whatever was started and not awaited."""
        for operation in await running(key):
            await self._follow(key, operation)

    async def wait(self, reason: str) -> None:
        if reason != self._reason:
            self._reason = reason
            self._report(reason)
        if (left := self._deadline - time.monotonic()) <= 0:
            raise KubewrightError(
                f"timed out after {self._timeout:g} s: {reason}",
                remedy="GKE carries on with what it has started. Run again to wait for it.",
            )
        await asyncio.sleep(min(self._pause, left))
        self._pause = min(self._pause * 1.5, _LONGEST_PAUSE)

    async def _follow(self, key: Key, operation: Manifest) -> None:
        name = f"{parent_name(cluster_of(key))}/operations/{operation['name']}"
        reason, self._pause = describe(operation), _FIRST_PAUSE
        while operation["status"] != "DONE":
            await self.wait(reason)
            try:
                operation = await api.send(Call("get_operation", [{"name": name}]))
                reason = describe(operation)
            except GkeError as error:
                if not (error.busy or error.unanswered):
                    raise
                reason = f"{describe(operation)}; {error.message}"
        self._pause = _FIRST_PAUSE
        if cause := failure(operation):
            raise KubewrightError(f"GKE failed to {describe(operation | {'detail': '', 'progress': {}})}: {cause}")
