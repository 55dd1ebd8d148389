"""Recreating a StatefulSet around its running Pods. Each part is safe to repeat after a kill."""

from collections.abc import Iterable
from typing import Self

from msgspec.structs import replace

from kubewright.cluster import managed_fields
from kubewright.cluster.reads import await_creation
from kubewright.contracts.steps import Operation, Step
from kubewright.contracts.view import ApplyIO
from kubewright.graph.errors import KubewrightError
from kubewright.graph.statefulsets import claim_templates, ordinals
from kubewright.graph.values import Manifest, dig
from kubewright.kube.apis import CLAIMS, PODS
from kubewright.kube.client import Client
from kubewright.kube.errors import ApiError
from kubewright.providers.object.kinds.orphaned_pods import vault_entry
from kubewright.providers.object.target import KindWork, ObjectWrite, Target
from kubewright.ssa import additions, overrides
from kubewright.tools.tasks import gather_all


class StatefulSetWork(KindWork, frozen=True):
    old: Manifest | None = None
    """The object whose Pods the new one takes over."""

    @property
    def is_due(self) -> bool:
        return self.old is not None

    def manifest(self, target: Target, live: Manifest | None) -> Manifest:
        """What others set on the old object, such as its replicas or a restart's time, goes into the new one."""
        declared = target.manifest(live or self.old)
        if self.old is None:
            return declared
        if live is None:
            del declared["metadata"]["uid"]
        carried = _carried_over(target, self.old, declared)
        return overrides.with_values(declared, self.old, carried.values())

    async def before_write(self, step: Step[ObjectWrite], io: ApplyIO) -> Self:
        """Resize the PVCs first, so that an interrupted run retries."""
        target, cluster = step.payload.target, io.cluster(step.key)
        await resize_pvcs(cluster.client, target, step.operations[1:], dry_run=False)
        if not step.own.orphans:
            return self
        current = await cluster.client.get(target.api, step.key.namespace, step.key.name)
        old = current if dig(current, "metadata", "uid") == step.own.uid else self.old  # It may have been scaled.
        cluster.vault.put(vault_entry(step.key), old)
        await cluster.save_vault()
        return replace(self, old=old)

    async def after_write(self, step: Step[ObjectWrite], live: Manifest, io: ApplyIO) -> Manifest:
        target, cluster = step.payload.target, io.cluster(step.key)
        if self.old:
            declared = target.manifest(step.live if step.action == "update" else self.old)
            carried = _carried_over(target, self.old, declared)

            def handed_back(current: Manifest) -> list[Manifest]:
                return overrides.handed_back(current, declared, target.manager, carried)

            live = await managed_fields.rewrite(cluster.client, target.api, live, target.manager, handed_back)
            if restarts_for_volumes(self.old, live):
                await _restart_for_volumes(step, live, io)
        cluster.vault.drop(vault_entry(step.key))
        return live


def _carried_over(target: Target, old: Manifest, declared: Manifest) -> overrides.Overrides:
    return overrides.set_by_others(additions.removed_from(old, target.additions), declared, target.managers)


async def resize_pvcs(client: Client, target: Target, resizes: Iterable[Operation], *, dry_run: bool) -> None:
    async def resize(operation: Operation) -> None:
        key, size = operation.key, operation.diff[0].after
        patch = {"spec": {"resources": {"requests": {"storage": size}}}}
        try:
            await client.patch(CLAIMS, key.namespace, key.name, patch, manager=target.manager, dry_run=dry_run)
        except ApiError as error:
            raise KubewrightError(
                f"its PVC {key.name} cannot grow to {size}: {error.message}",
                remedy="Only a bound PVC whose StorageClass has `allowVolumeExpansion: true` can grow.",
                subject=target.key,
                source=target.resource.source,
            ) from None

    await gather_all(map(resize, resizes))


def restarts_for_volumes(old: Manifest, new: Manifest) -> bool:
    strategy = dig(new, "spec", "updateStrategy")
    is_held_back = dig(strategy, "type") == "OnDelete" or dig(strategy, "rollingUpdate", "partition")
    return bool(claim_templates(new).keys() - claim_templates(old).keys()) and not is_held_back


async def _restart_for_volumes(step: Step[ObjectWrite], live: Manifest, io: ApplyIO) -> None:
    """The controller cannot add a volume to a Pod, and stops at the lowest ordinal that lacks one."""
    key, cluster, timeout, report = step.key, io.cluster(step.key), io.timeout(step), io.reporter(step.key)
    for ordinal in ordinals(live):
        name = f"{key.name}-{ordinal}"
        pod = await cluster.client.get(PODS, key.namespace, name)
        if pod and claim_templates(live).keys() - {volume["name"] for volume in pod["spec"].get("volumes", ())}:
            report(f"restarting {name} for its new volume")
            if await cluster.client.delete(PODS, key.namespace, name, uid=pod["metadata"]["uid"]):
                await cluster.waiter.gone(PODS, pod, timeout=timeout, report=report)
        pod = await await_creation(cluster.client, PODS, key.namespace, name, timeout)
        if pod is None:
            raise KubewrightError(f"its controller did not recreate the Pod {name}")
        await cluster.waiter.ready(PODS, pod, timeout=timeout, report=report)
