"""The provider of GKE clusters."""

from hashlib import sha256
from typing import TypeVar

from msgspec.structs import replace

from kubewright.contracts.steps import Operation, Resource, Result, Step, plain_step
from kubewright.contracts.view import ApplyIO, PlanView
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.kinds import Phase
from kubewright.graph.plan import Action
from kubewright.graph.values import Manifest, dig
from kubewright.providers.gke import contents
from kubewright.providers.gke.access import read_cluster
from kubewright.providers.gke.compare import Comparison
from kubewright.providers.gke.health import describe_status
from kubewright.providers.gke.names import (
    API_VERSION,
    OWNER_LABEL,
    cluster_key,
    full_name,
    is_zone,
    parent_name,
    pool_key,
)
from kubewright.providers.gke.new_pools import new_pool
from kubewright.providers.gke.operations import OperationRunner
from kubewright.providers.gke.pool import Pools, find_pool
from kubewright.providers.gke.provider import GkeProvider, GkeStep, with_work
from kubewright.providers.gke.rules import CLUSTER_RULES, ApiCall
from kubewright.providers.gke.schema import CLUSTER
from kubewright.state.document import Record
from kubewright.tools.tasks import gather_all

P = TypeVar("P")

PLACEHOLDER = "kubewright-placeholder"
"""A standard cluster cannot be created without a pool. This one has no nodes, and is deleted at once."""

_STABLE_OUTPUTS = ("id", "selfLink", "fullName", "network", "subnetwork", "clusterIpv4Cidr", "servicesIpv4Cidr")
_ENDPOINT_OUTPUTS = ("endpoint", "caCertificate", "kubeconfig")
_ENDPOINT_SETTINGS = ("controlPlaneEndpointsConfig", "privateClusterConfig")
_ZONES_OF_REGIONAL_CLUSTER = 3
_POOLS = Pools()


class Clusters(GkeProvider):
    schema = CLUSTER
    rules = CLUSTER_RULES
    default_timeout = 90 * 60
    identity_fields = ("name", "project", "location")

    def identify(self, name: str, inputs: Manifest, cluster: str) -> tuple[Key, str]:
        return cluster_key(inputs.get("project"), inputs.get("location"), inputs.get("name") or name), API_VERSION

    def phase(self, record: Record) -> Phase:
        return Phase.CLUSTER

    async def read(self, key: Key) -> Manifest | None:
        return await read_cluster(full_name(key))

    def comparable(self, live: Manifest) -> Manifest:
        return live | {"initialClusterVersion": live["currentMasterVersion"]}

    async def decide(self, resource: Resource, previous: Record | None, view: PlanView) -> GkeStep:
        if fields := resource.body.keys() & {"initialNodeCount", "nodeConfig", "nodePools"}:
            remedy = "Declare its pools as gke.NodePool."
            raise KubewrightError(f"the names of the pools in {min(fields)} must be plain text", remedy=remedy)
        live = await self.read(resource.key)
        if live is None or live["status"] == "STOPPING":
            return _with_residents(self.create_step(resource, previous), view, "forget", "it went with its cluster")
        step = await self.plan_existing(resource, live, live["id"], _other_owner(live, previous, view), view)
        if live["status"] == "ERROR" and step.action != "adopt":
            step = step.with_own(replace(step.own, action="replace", notes=(describe_status(live),)))
        if step.action == "replace":
            return await _with_contents(step, live, view)
        if live["resourceLabels"].get(OWNER_LABEL) != _label(view):
            step = with_work(step, f"sets the label {OWNER_LABEL}")
        if find_pool(live, PLACEHOLDER):
            step = with_work(step, f"deletes the empty pool {PLACEHOLDER}")
        if step.action not in ("update", "adopt"):
            return step
        endpoint_moves = any(field.path[0] in _ENDPOINT_SETTINGS for field in step.own.diff)
        lasting = _STABLE_OUTPUTS if endpoint_moves else _STABLE_OUTPUTS + _ENDPOINT_OUTPUTS
        return replace(step, preview={name: live[name] for name in lasting})

    async def plan_delete(self, records: list[Record], view: PlanView) -> list[Step[None]]:
        async def removal(record: Record) -> Step[None]:
            live = await self.read(record.key)
            if live and not _other_owner(live, record, view):
                return await _with_contents(plain_step("delete", record, live), live, view)
            if live and live["id"] == record.uid:
                step = plain_step("forget", record, live, f"it now belongs to {_other_owner(live, record, view)}")
                return _with_residents(step, view, "forget", "it stays in its cluster")
            step = plain_step("forget", record, None, "it is gone already")
            return _with_residents(step, view, "forget", "it went with its cluster")

        return await gather_all(map(removal, records))

    async def apply(self, step: GkeStep, io: ApplyIO) -> Result:
        async with self.exclusively(step, io) as runner:
            if step.action == "replace":
                await self._delete(runner, step, io)
            if step.action in ("create", "replace"):
                await self._create(runner, step, io)
            await self._set_owner_label(runner, step.key, _label(io))
            live = await self.update(runner, step, io)
            if find_pool(live, PLACEHOLDER):
                await _POOLS.delete_pool(runner, pool_key(step.key, PLACEHOLDER), respect_budgets=None)
                live = await self.await_usable(runner, step.key)
            await runner.await_control_plane(step.key, live)
        return await self.verified_result(step, live, live["id"], io)

    async def delete(self, step: Step[Comparison | None], io: ApplyIO, *, wait: bool) -> None:
        """Always wait, because the cluster's objects may be forgotten only once GKE says that it is gone."""
        async with self.exclusively(step, io) as runner:
            await self._delete(runner, step, io)

    def forget(self, step: Step[Comparison | None], io: ApplyIO) -> None:
        is_retained = step.action == "forget" and step.live and len(step.operations) == 1
        if not is_retained:
            io.forget_cluster(step.record)

    async def _set_owner_label(self, runner: OperationRunner, key: Key, label: str) -> None:
        async def prepare() -> ApiCall | None:
            live = await self.await_usable(runner, key)
            labels = live["resourceLabels"] | {OWNER_LABEL: label}
            request = {"name": live["fullName"], "labelFingerprint": live["labelFingerprint"], "resourceLabels": labels}
            return None if labels == live["resourceLabels"] else ApiCall("set_labels", [request])

        await runner.perform(key, prepare)

    async def _delete(self, runner: OperationRunner, step: Step[Comparison | None], io: ApplyIO) -> None:
        uid = dig(step.live, "id")
        if (live := await self.await_settled(runner, step.key)) and live["id"] == uid:
            await runner.await_control_plane(step.key, live)
            await contents.delete_load_balancers(io, runner, live)
        await self.delete_if(runner, step.key, "delete_cluster", lambda live: live["id"] == uid)

    async def _create(self, runner: OperationRunner, step: GkeStep, io: ApplyIO) -> None:
        assert step.resource
        key, cluster = step.key, self.settings(step.resource)
        if await self.await_settled(runner, key) is None:
            io.forget_cluster(step.record)
            await io.save()
        cluster["resourceLabels"] = cluster.get("resourceLabels", {}) | {OWNER_LABEL: _label(io)}
        if not dig(cluster, "autopilot", "enabled"):
            cluster["nodePools"] = _first_pools(step.resource, io) or [{"name": PLACEHOLDER, "initialNodeCount": 0}]
        call = ApiCall("create_cluster", [{"parent": parent_name(key), "cluster": cluster | {"name": key.name}}])
        if owner := _other_owner(await self.create(runner, key, call), None, io):
            raise KubewrightError(f"{owner} created it in the meantime", remedy="Plan again.")


def _label(view: PlanView) -> str:
    slug = view.stack.slug.replace(".", "_")
    return slug if len(slug) <= 63 else f"{slug[:52]}-{sha256(slug.encode()).hexdigest()[:10]}"


def _other_owner(live: Manifest, record: Record | None, view: PlanView) -> str | None:
    if label := live["resourceLabels"].get(OWNER_LABEL):
        return None if label == _label(view) else f"the stack {label.replace('_', '/')}"
    return None if record and record.uid == live["id"] else "someone else"


def _with_residents(step: Step[P], view: PlanView, action: Action, note: str) -> Step[P]:
    residents = view.residents(step.record)
    operations = (Operation(action, record.key, record.api_version, notes=(note,)) for record in residents)
    return replace(step, operations=(step.own, *operations))


async def _with_contents(step: Step[P], live: Manifest, view: PlanView) -> Step[P]:
    """Name all that is destroyed with the cluster."""
    losses = (f"all that is in the cluster {step.key.name}", *await contents.pvcs(live))
    step = step.with_own(replace(step.own, losses=losses))
    return _with_residents(step, view, "delete", f"it goes with the cluster {step.key.name}")


def _first_pools(cluster: Resource, io: ApplyIO) -> list[Manifest]:
    """The pools whose intent is recorded and that wait for nothing else, which are created with the cluster."""
    done, pools = {cluster.node, *cluster.options.depends_on}, []
    default_zone_count = 1 if is_zone(cluster.body["location"]) else _ZONES_OF_REGIONAL_CLUSTER
    zone_count = len(cluster.body.get("locations") or ()) or default_zone_count
    for key in io.steps:
        pool = io.desired[key]
        if key in io.started and pool.waits_for == (cluster.key,) and done.issuperset(pool.options.depends_on):
            io.touched.add(key)
            pools.append(new_pool(_POOLS.settings(pool), key.name, zone_count))
    return pools
