"""Carrying out what was planned for one object."""

import asyncio

from kubewright.graph.errors import KubewrightError, Problems
from kubewright.graph.kinds import CRD, NAMESPACE, POD_TEMPLATES
from kubewright.graph.values import Manifest
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.providers.base import Step
from kubewright.providers.context import Context
from kubewright.providers.objects import adoption, edits, fields, ownership, refusals
from kubewright.providers.objects.checking import Check

_PAUSES = (0.2, 0.5, 1, 2, 4)


async def delete(context: Context, step: Step, api: Api, *, wait: bool) -> None:
    """Waiting for a workload includes its Pods, which may hold a claim or need their account to shut down."""
    assert step.live
    cluster, key = context.clusters[step.key.cluster], step.key
    lingering: Manifest | None = step.live
    if "deletionTimestamp" not in step.live["metadata"]:
        propagation = "Foreground" if wait and key.group_kind in POD_TEMPLATES else "Background"
        propagation, uid = "Orphan" if step.orphans else propagation, step.live["metadata"]["uid"]
        lingering = await cluster.client.delete(api, key.namespace, key.name, uid=uid, propagation=propagation)
    if lingering and wait:
        await cluster.waiter.gone(api, lingering, timeout=context.timeout(step), report=context.reporter(key))


async def write(step: Step, check: Check) -> Manifest:
    context, cluster, key = check.context, check.cluster, check.key
    if step.live and check.adopting:
        await check.around.leavers.leave(key, step.live)
    await check.prepare(step)
    if step.live and step.action in ("create", "replace"):
        await delete(context, step, cluster.served(key, check.api.api_version) or check.api, wait=True)
    elif step.live:
        await _prepare_update(step.live, step.preview, check)
    if key.group_kind == NAMESPACE and key.name == cluster.state_namespace:
        await cluster.prepare()
    live = await _apply(check)
    if key.group_kind == CRD:
        live, _ = await cluster.waiter.ready(check.api, live, timeout=context.timeout(step), report=lambda _: None)
    return await check.finish(step, live)


async def _prepare_update(live: Manifest, preview: Manifest | None, check: Check) -> None:
    client, api, key = check.client, check.api, check.key
    if check.record.ignored:  # Their values may have moved on since the plan.
        current = await client.get(api, key.namespace, key.name)
        if current and current["metadata"]["uid"] == live["metadata"]["uid"]:
            await check.shape(current)
    if check.in_removed_version:
        await ownership.leave_removed_versions(check.cluster, api, key, check.manager)
    if check.adopting:
        declared = fields.owned_by(preview, check.manager) if preview else None
        await adoption.take_over(client, api, live, check.manager, declared or {})
    if taken := check.edits_in_the_way:
        await ownership.rewrite(
            client, api, live, check.manager, lambda now: edits.handed_over(now, taken, check.manager)
        )


async def _apply(check: Check) -> Manifest:
    """A CRD, Namespace or quota that this run wrote takes a moment to reach every API server."""
    pauses = iter(_PAUSES)
    while True:
        try:
            return await check.client.apply(check.api, check.form, manager=check.manager, force=check.force)
        except ApiError as error:
            if error.status == 409:
                remedy = "Run again, to plan with what is there now."
                raise KubewrightError(f"it changed after the plan was made: {error.message}", remedy=remedy) from None
            unknown = error.status == 404 or "not declared in schema" in error.message
            lagging = (unknown and check.follows_crd) or refusals.scope_is_going(error)
            lagging |= "status unknown for quota" in error.message
            lagging |= check.follows_limit and refusals.limit_behind(error) is not None
            if not (lagging and (pause := next(pauses, None))):
                raise Problems(refusals.explain(check.resource, error)) from None
        await asyncio.sleep(pause)
