"""Starting GKE's operations and waiting for them."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.values import Manifest, dig
from kubewright.providers.gke import api
from kubewright.providers.gke.api import GkeError
from kubewright.providers.gke.names import cluster_of, full_name, is_zone, parent_name
from kubewright.providers.gke.rules import ApiCall

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0
_UNANSWERED_TRIES = 5
_ON_CONTROL_PLANE = ("UPGRADE_MASTER", "REPAIR_CLUSTER", "RESIZE_CLUSTER", "UPDATE_CLUSTER")


async def running(key: Key) -> list[Manifest]:
    """Return the unfinished operations on a cluster or pool."""
    location = parent_name(cluster_of(key))
    target = full_name(key).removeprefix(location)  # A link has the project's number in place of its ID.
    listed = (await api.read("list_operations", parent=location))["operations"]
    return [found for found in listed if found["status"] != "DONE" and found["targetLink"].endswith(target)]


def describe(operation: Manifest) -> str:
    words = str(operation["operationType"]).lower().replace("_", " ")
    reported = dig(operation, "progress", "metrics") or ()
    metrics = {metric["name"].upper(): metric.get("intValue") for metric in reported}
    counted = metrics.get("NODES_TOTAL") and f"{metrics.get('NODES_DONE') or 0} of {metrics['NODES_TOTAL']} nodes"
    progress = operation["detail"] or counted
    return f"{words} ({operation['name']})" + (f": {progress}" if progress else "")


def failure(operation: Manifest) -> str | None:
    """Return why the operation failed, if it did. The status DONE includes failures."""
    error = operation.get("error") or {}
    reason = error.get("message") or operation["statusMessage"]
    return str(reason or f"error code {error['code']}") if reason or error.get("code") else None


class OperationRunner:
    """Runs and awaits the operations of one step, all within one timeout."""

    def __init__(self, timeout: float, report: Callable[[str], None], before_write: Callable[[], None]) -> None:
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self._report = report
        self._before_write = before_write
        self._reason = ""
        self._pause = _FIRST_PAUSE

    async def perform(self, key: Key, prepare: Callable[[], Awaitable[ApiCall | None]]) -> None:
        """Make one change. The API has no idempotency key, so `prepare` reads again before each attempt."""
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
                    await self.await_running(key)
            else:
                _raise_if_failed(await self._follow(key, operation))
                return

    async def await_running(self, key: Key, *, may_fail: bool = False) -> None:
        """Wait for the operations that an earlier run, another client or GKE itself has started."""
        for operation in await running(key):
            finished = await self._follow(key, operation)
            if not may_fail:
                _raise_if_failed(finished)

    async def await_control_plane(self, key: Key, cluster: Manifest) -> None:
        """A zonal cluster has one API server, which is down while GKE works on it."""
        if cluster["status"] != "RECONCILING" or not is_zone(cluster["location"]):
            return
        try:
            operations = await running(key)
        except GkeError as error:
            if error.code == 403:  # A role that may only deploy to the cluster cannot list operations.
                return
            raise
        for operation in operations:
            if operation["operationType"] in _ON_CONTROL_PLANE:
                await self._follow(key, operation, f"GKE is working on the control plane of {key.name}: ")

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

    async def _follow(self, key: Key, operation: Manifest, preface: str = "") -> Manifest:
        """Poll the operation until it is done, and return its last state."""
        name = f"{parent_name(cluster_of(key))}/operations/{operation['name']}"
        reason, self._pause = describe(operation), _FIRST_PAUSE
        while operation["status"] != "DONE":
            await self.wait(preface + reason)
            try:
                operation = await api.send(ApiCall("get_operation", [{"name": name}]))
                reason = describe(operation)
            except GkeError as error:
                if not (error.busy or error.unanswered):
                    raise
                reason = f"{describe(operation)}; {error.message}"
        self._pause = _FIRST_PAUSE
        return operation


def _raise_if_failed(operation: Manifest) -> None:
    if cause := failure(operation):
        raise KubewrightError(f"GKE failed to {describe(operation | {'detail': '', 'progress': {}})}: {cause}")
