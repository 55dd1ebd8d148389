"""Running the hooks of one event, as Helm does."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from kubewright.contracts.steps import OperationFailed, Step
from kubewright.contracts.view import ApplyIO
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Done, Skipped, Started
from kubewright.graph.identity import Key
from kubewright.graph.kinds import CRD, JOB, NAMESPACE, POD
from kubewright.graph.values import Manifest, dig
from kubewright.helm.hooks import ON_FAILURE, ON_SUCCESS, TIMEOUT
from kubewright.providers.helm.hook import Hook, read_hook
from kubewright.providers.object.apply import create, created_meanwhile
from kubewright.ssa import managers

NEVER_DELETED = (CRD, NAMESPACE)
"""Deleting these would take along what others made."""


class HookRun:
    def __init__(self, step: Step[Any], io: ApplyIO) -> None:
        self._io, self._cluster, self._timeout = io, io.cluster(step.key), io.timeout(step, TIMEOUT)
        self._manager = io.stack.manager_for("hooks")
        self._planned_uids = {operation.uid for operation in step.operations}
        self._live: dict[Key, Manifest] = {}
        self.deleted: set[Key] = set()

    async def run_all(self, hooks: Sequence[Hook]) -> None:
        """One after another. What has succeeded is deleted only at the end, since a later hook may need it."""
        for index, hook in enumerate(hooks):
            self._io.emit(Started(hook.shown_key, "run"))
            try:
                await self._run(hook)
            except KubewrightError as error:
                for later in hooks[index + 1 :]:
                    self._io.emit(Skipped(later.shown_key, "a hook before it failed"))
                with suppress(KubewrightError):
                    await self._clean_up([hook], ON_FAILURE)
                    await self._clean_up(hooks[:index], ON_SUCCESS)
                raise OperationFailed(hook.shown_key, error) from None
            self._io.emit(Done(hook.shown_key, "run"))
        await self._clean_up(hooks, ON_SUCCESS)

    def _is_shared(self, hook: Hook) -> bool:
        """A chart may have an account both as a hook and as an ordinary object, which the hook must not delete."""
        return hook.key in self._io.desired

    async def _run(self, hook: Hook) -> None:
        assert hook.api
        client, waiter, report = self._cluster.client, self._cluster.waiter, self._io.reporter(hook.shown_key)
        if live := await read_hook(self._cluster, hook):
            if self._is_shared(hook):
                return
            is_known = live["metadata"]["uid"] in self._planned_uids or self._manager in managers.appliers(live)
            if not (is_known or hook.key.group_kind == NAMESPACE):
                raise created_meanwhile(live)
            self._live[hook.key] = live
            if hook.is_recreated:
                await self._delete(hook)
        if hook.key in self._live:
            live = await client.apply(hook.api, hook.manifest, manager=self._manager, force=True)
        else:
            manager = self._io.stack.manager if self._is_shared(hook) else self._manager
            live = await create(client, hook.api, hook.manifest, manager)
        self._live[hook.key] = live
        self.deleted.discard(hook.key)
        if hook.key.group_kind == POD:
            await waiter.until(hook.api, live, _succeeded, what="it to finish", timeout=self._timeout, report=report)
        elif hook.key.group_kind in (JOB, CRD):
            await waiter.ready(hook.api, live, timeout=self._timeout, report=report)

    async def _clean_up(self, hooks: Sequence[Hook], policy: str) -> None:
        for hook in reversed(hooks):
            if policy in hook.policies:
                await self._delete(hook)

    async def _delete(self, hook: Hook) -> None:
        assert hook.api
        key = hook.key
        if key not in self._live or self._is_shared(hook) or key.group_kind in NEVER_DELETED:
            return
        uid = self._live.pop(key)["metadata"]["uid"]
        if lingering := await self._cluster.client.delete(hook.api, key.namespace, key.name, uid=uid):
            report = self._io.reporter(hook.shown_key)
            await self._cluster.waiter.gone(hook.api, lingering, timeout=self._timeout, report=report)
        self.deleted.add(key)


def _succeeded(pod: Manifest) -> bool:
    return bool(dig(pod, "status", "phase") == "Succeeded")
