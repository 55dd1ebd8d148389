"""Checking and running the hooks of one event, as Helm does."""

from contextlib import suppress

from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Done, Skipped, Started
from kubewright.graph.identity import Key, key_of
from kubewright.graph.kinds import CLAIM, CRD, JOB, NAMESPACE, VOLUME
from kubewright.graph.plan import Change
from kubewright.graph.values import Manifest, dig
from kubewright.helm.hooks import BEFORE_CREATION, HOOK, ON_FAILURE, ON_SUCCESS, TIMEOUT, delete_policies
from kubewright.providers.base import Step
from kubewright.providers.cluster import Cluster
from kubewright.providers.context import Context
from kubewright.providers.objects import forms, ownership
from kubewright.providers.objects.trying import try_creating

_POD = ("", "Pod")
NEVER_DELETED = (CRD, NAMESPACE)
"""They would take along what others made."""


class Hook:
    def __init__(self, context: Context, cluster: Cluster, manifest: Manifest, namespace: str, event: str) -> None:
        self._context, self._cluster, self._client = context, cluster, cluster.client
        self._manager = context.stack.manager_for("hooks")
        key = key_of(manifest, cluster.name)
        if (api := cluster.api(manifest["apiVersion"], key.kind)) is None:
            raise KubewrightError(
                f"the cluster does not serve {key.kind} in {manifest['apiVersion']}",
                remedy="Install its CRD, or skip the hooks with --no-hooks.",
                subject=key._replace(part=event),
            )
        self._api = api
        self.key = key._replace(namespace=(key.namespace or namespace) if api.namespaced else "")
        metadata = manifest["metadata"] | {"namespace": self.key.namespace or None}
        self._form = forms.tidy(self.key, manifest | {"metadata": metadata}, None)
        self._policies = delete_policies(manifest)
        self.change = Change("run", self.key._replace(part=event), api.api_version)
        self.place = api.api_version, key.kind, self.key.namespace, key.name
        self._live: Manifest | None = None
        self.gone = False

    @property
    def _shared(self) -> bool:
        """A chart may have an account both as a hook and as an ordinary object, which the hook must not delete."""
        return self.key in self._context.desired

    @property
    def _made_anew(self) -> bool:
        return self.key.group_kind in (JOB, _POD) or BEFORE_CREATION in self._policies

    async def check(self, may_adopt: bool) -> None:
        live = await self._read()
        if live and not (self._shared or may_adopt or dig(live, "metadata", "annotations", HOOK)):
            raise ownership.not_ours(live).about(self.change.key)
        if (
            self.key.group_kind in (CLAIM, VOLUME)
            and live
            and self._policies & {BEFORE_CREATION, ON_SUCCESS}
            and not self._shared
        ):
            self.change.data_loss.append(str(self.key))
        await try_creating(self._context, self.change, self._form)

    async def _read(self) -> Manifest | None:
        served = self._cluster.served(self.key, self._api.api_version)
        return await self._client.get(served, self.key.namespace, self.key.name) if served else None

    async def run(self, timeout: float) -> None:
        self._live = await self._read()
        if self._shared and self._live:
            return
        if self._made_anew:
            await self._delete(timeout)
        manager = self._context.stack.manager if self._shared else self._manager
        self._live = live = await self._client.apply(self._api, self._form, manager=manager, force=True)
        self.gone = False
        waiter, report = self._cluster.waiter, self._context.reporter(self.change.key)
        if self.key.group_kind == _POD:
            await waiter.until(self._api, live, _has_succeeded, what="it to finish", timeout=timeout, report=report)
        elif self.key.group_kind in (JOB, CRD):
            await waiter.ready(self._api, live, timeout=timeout, report=report)

    async def clean_up(self, policy: str, timeout: float) -> None:
        if policy in self._policies:
            await self._delete(timeout)

    async def _delete(self, timeout: float) -> None:
        if self._live and not self._shared and self.key.group_kind not in NEVER_DELETED:
            uid = self._live["metadata"]["uid"]
            if lingering := await self._client.delete(self._api, self.key.namespace, self.key.name, uid=uid):
                await self._cluster.waiter.gone(
                    self._api, lingering, timeout=timeout, report=self._context.reporter(self.change.key)
                )
            self.gone = True


def _has_succeeded(pod: Manifest) -> bool:
    return bool(dig(pod, "status", "phase") == "Succeeded")


async def run_all(context: Context, step: Step, hooks: list[Hook]) -> None:
    """One after another. What has succeeded is deleted only at the end, since a later hook may need it."""
    timeout = context.timeout(step, TIMEOUT)
    for done, hook in enumerate(hooks):
        context.emit(Started(hook.change.key, "run"))
        try:
            await hook.run(timeout)
        except KubewrightError:
            step.change.key = hook.change.key
            for later in hooks[done + 1 :]:
                context.emit(Skipped(later.change.key, "a hook before it failed"))
            with suppress(KubewrightError):
                await hook.clean_up(ON_FAILURE, timeout)
                await _clean_up(hooks[:done], timeout)
            raise
        context.emit(Done(hook.change.key, "run"))
    await _clean_up(hooks, timeout)


async def _clean_up(succeeded: list[Hook], timeout: float) -> None:
    for hook in reversed(succeeded):
        await hook.clean_up(ON_SUCCESS, timeout)


async def leftover(context: Context, cluster: Cluster, place: tuple[str, str, str, str]) -> tuple[Key, Manifest] | None:
    """The object that a hook of this stack left there, if it is still the hook's."""
    api_version, kind, namespace, name = place
    key = key_of(
        {"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace, "name": name}}, cluster.name
    )
    api = cluster.served(key, api_version)
    live = api and await cluster.client.get(api, namespace, name)
    managers = {entry.get("manager") for entry in dig(live, "metadata", "managedFields") or ()}
    return (
        (key, live) if live and context.stack.manager_for("hooks") in managers and key not in context.desired else None
    )
