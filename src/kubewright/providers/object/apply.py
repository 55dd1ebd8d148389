"""Carrying out what was planned for one object."""

import asyncio
from typing import Any

from msgspec.structs import replace

from kubewright.cluster import managed_fields, writes
from kubewright.cluster.cluster import Cluster
from kubewright.contracts.steps import Operation, Step
from kubewright.contracts.view import ApplyIO
from kubewright.graph.errors import KubewrightError
from kubewright.graph.kinds import AUTOMATIC, CRD, NAMESPACE, POD_TEMPLATES
from kubewright.graph.values import Manifest
from kubewright.kube.client import Client
from kubewright.kube.definitions import apis_of
from kubewright.kube.discovery import Api, Discovery
from kubewright.kube.errors import ApiError
from kubewright.kube.retries import reporting_webhook_retries
from kubewright.providers.object import ownership
from kubewright.providers.object.recreate import check_recreate
from kubewright.providers.object.target import ObjectWrite
from kubewright.readiness.status import is_terminating
from kubewright.ssa import ceded, errors, managers, manual_edits, takeover
from kubewright.ssa.errors import Obstacle

_PAUSES = (0.2, 0.5, 1, 2, 4)
_REPLAN = "Run the command again to make a new plan."


def created_meanwhile(live: Manifest) -> KubewrightError:
    return KubewrightError(f"{ownership.owner_of(live)} created it after the plan was made", remedy=_REPLAN)


async def create(client: Client, api: Api, manifest: Manifest, manager: str) -> Manifest:
    """Create by an apply, so that the manager owns the fields. What someone else has just created is left alone."""
    try:
        return await writes.create(client, api, manifest, manager)
    except ApiError as error:
        metadata = manifest["metadata"]
        live = await client.get(api, metadata.get("namespace", ""), metadata["name"]) if error.status == 409 else None
        if live is None:
            raise
    if all(entry.get("manager") != manager for entry in managers.entries(live)):
        raise created_meanwhile(live)
    return await writes.update(client, api, manifest, live, manager)  # It is ours: from a lost reply, or from a hook.


async def delete(step: Step[Any], operation: Operation, io: ApplyIO, *, wait: bool) -> None:
    """Delete an operation's live object. Waiting for a workload includes its Pods, which may still hold a PVC."""
    assert operation.live and operation.uid
    key, cluster = operation.key, io.cluster(operation.key)
    api = cluster.served(key, operation.api_version) or cluster.api(operation.api_version, key.kind)
    if api is None:
        return  # Its CRD has gone, and so has the object.
    lingering: Manifest | None = operation.live
    if not is_terminating(operation.live):
        propagation = "Foreground" if wait and key.group_kind in POD_TEMPLATES else "Background"
        propagation = "Orphan" if operation.orphans else propagation
        lingering = await cluster.client.delete(
            api, key.namespace, key.name, uid=operation.uid, propagation=propagation
        )
    if lingering and wait:
        await cluster.waiter.gone(api, lingering, timeout=io.timeout(step), report=io.reporter(key))


async def write(step: Step[ObjectWrite], io: ApplyIO) -> Manifest:
    target, key, cluster = step.payload.target, step.key, io.cluster(step.key)
    try:
        if step.live and step.action == "replace":
            await check_recreate(io, target, step.payload.manifest, step.live)
        work, manifest = await step.payload.work.before_write(step, io), step.payload.manifest
        if work is not step.payload.work:
            manifest = work.manifest(target, None)
        if step.live and step.action in ("create", "replace"):
            await delete(step, step.own, io, wait=True)
        elif step.live:
            manifest = await _prepare_update(step, step.live, cluster)
        if key.group_kind == NAMESPACE and key.name == cluster.state_namespace:
            await cluster.ensure_state_namespace()
        with reporting_webhook_retries(io.reporter(key)):
            live = await _apply(step, manifest, cluster)
    except ApiError as error:
        raise target.explain(error) from None
    if key.group_kind == CRD:
        live, _ = await cluster.waiter.ready(target.api, live, timeout=io.timeout(step), report=lambda _: None)
        _update_discovery(cluster, live)
    return await work.after_write(step, live, io)


async def _prepare_update(step: Step[ObjectWrite], live: Manifest, cluster: Cluster) -> Manifest:
    """Move the ownership of fields as the plan assumed, and return the manifest to send."""
    target, manifest, key = step.payload.target, step.payload.manifest, step.key
    client, api, manager = cluster.client, target.api, target.manager
    if target.record.ignored or ceded.may_apply(key, manifest):  # Others' values may have moved on since the plan.
        current = await client.get(api, key.namespace, key.name)
        if current and current["metadata"]["uid"] == live["metadata"]["uid"]:
            manifest = step.payload.work.manifest(target, current)
    if _obstacle(step) is Obstacle.REMOVED_VERSION:
        await managed_fields.leave_removed_versions(cluster, api, key, manager)
    if (target.other_owner or target.former) and live["metadata"].get("managedFields"):
        declared = (managers.owned_by(step.preview, manager) if step.preview else None) or {}

        def adopted(current: Manifest) -> list[Manifest]:
            return takeover.managed_fields(current, api.api_version, manager, target.former, declared)

        await managed_fields.rewrite(client, api, live, manager, adopted)
    if taken := step.payload.manual_edits:
        await managed_fields.rewrite(
            client, api, live, manager, lambda current: manual_edits.taken_over(current, taken, manager)
        )
    return manifest


async def _apply(step: Step[ObjectWrite], manifest: Manifest, cluster: Cluster) -> Manifest:
    """A CRD, Namespace or quota that this run wrote takes a moment to reach every API server."""
    target, force, pauses = step.payload.target, step.payload.force, iter(_PAUSES)
    while True:
        try:
            if _must_create(step, cluster):
                return await create(cluster.client, target.api, manifest, target.manager)
            if step.live is None or step.action in ("create", "replace"):
                return await cluster.client.apply(target.api, manifest, manager=target.manager, force=force)
            return await writes.update(
                cluster.client,
                target.api,
                manifest,
                step.live,
                target.manager,
                former=target.former,
                removing=target.additions,
                force=force,
            )
        except ApiError as error:
            if error.status == 409:
                raise KubewrightError(f"it changed after the plan was made: {error.message}", remedy=_REPLAN) from None
            if not (_is_lag(step, error) and (pause := next(pauses, None))):
                raise
        await asyncio.sleep(pause)


def _must_create(step: Step[ObjectWrite], cluster: Cluster) -> bool:
    """Whether the write must fail if the object exists. The state namespace and default objects may exist by now."""
    key = step.key
    is_state_namespace = key.group_kind == NAMESPACE and key.name == cluster.state_namespace
    is_automatic = not key.group and (key.kind, key.name) in AUTOMATIC
    return step.action in ("create", "replace") and not (is_state_namespace or is_automatic)


def _obstacle(step: Step[ObjectWrite]) -> Obstacle | None:
    return step.own.unchecked.obstacle if step.own.unchecked else None


def _is_lag(step: Step[ObjectWrite], error: ApiError) -> bool:
    return (
        errors.scope_is_terminating(error)
        or errors.quota_is_uncounted(error)
        or (_obstacle(step) is Obstacle.NEW_CRD and errors.schema_is_outdated(error))
        or (_obstacle(step) is Obstacle.CHANGING_LIMIT and errors.limit_behind(error) is not None)
    )


def _update_discovery(cluster: Cluster, crd: Manifest) -> None:
    """An object that is recorded under a version that the CRD has just dropped must be read and deleted by another."""
    served, discovery = apis_of(crd), cluster.discovery
    if served and (known := discovery.versions(served[0].group, served[0].kind)):
        others = [api for api in discovery.apis if api not in known]
        apis = others + [replace(api, verbs=known[0].verbs) for api in served]
        cluster.discovery = Discovery(apis, discovery.broken, discovery.subresources)
