"""The provider of GKE node pools. No change to a pool touches its cluster."""

from hashlib import sha256

from msgspec import UNSET
from msgspec.structs import replace

from kubewright.contracts.steps import Resource, Result, Step, plain_step
from kubewright.contracts.view import ApplyIO, PlanView
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.kinds import Phase
from kubewright.graph.values import Manifest, dig
from kubewright.providers.gke import api
from kubewright.providers.gke.access import read_cluster
from kubewright.providers.gke.compare import Comparison, compare
from kubewright.providers.gke.edits import Edit
from kubewright.providers.gke.health import FAILED, describe_status
from kubewright.providers.gke.names import API_VERSION, cluster_key, cluster_of, full_name, parse_cluster, pool_key
from kubewright.providers.gke.new_pools import RESPECT_BUDGETS, interim_settings, new_pool, respects_budgets
from kubewright.providers.gke.operations import OperationRunner
from kubewright.providers.gke.provider import GkeData, GkeProvider, GkeStep, with_work
from kubewright.providers.gke.rules import POOL_RULES, ApiCall
from kubewright.providers.gke.schema import POOL
from kubewright.providers.gke.wanted import Wanted
from kubewright.state.document import Record
from kubewright.tools.tasks import gather_all


def interim_of(key: Key) -> Key:
    """Return the key of the pool that runs the Pods while this one is replaced. Two pools cannot share a name."""
    return key._replace(name=f"{key.name[:29]}-tmp-{sha256(key.name.encode()).hexdigest()[:6]}")


def _cluster_in(inputs: Manifest) -> Key:
    """The engine gives the full name of a cluster that the program declares."""
    project, location, name = (inputs.get(field) for field in ("project", "location", "cluster"))
    if named := parse_cluster(name):
        own_project, own_location = named.namespace.split("/")
        if project not in (None, own_project) or location not in (None, own_location):
            raise KubewrightError(f"`project` and `location` contradict the cluster {name}", remedy="Leave them out.")
        return named
    if isinstance(name, str) and not (project and location):
        raise KubewrightError(
            f"the program declares no cluster named {name!r}, or several",
            remedy="Refer to the cluster's `name`, or give `project` and `location` too.",
        )
    return cluster_key(project, location, name, "cluster")


def find_pool(cluster: Manifest | None, name: str) -> Manifest | None:
    return next((pool for pool in dig(cluster, "nodePools") or () if pool["name"] == name), None)


class Pools(GkeProvider):
    """A pool has no ID: its record's `uid` is its cluster's."""

    schema = POOL
    rules = POOL_RULES
    default_timeout = 2 * 3600
    identity_fields = ("name", "project", "location", "cluster")

    def identify(self, name: str, inputs: Manifest, cluster: str) -> tuple[Key, str]:
        return pool_key(_cluster_in(inputs), inputs.get("name") or name), API_VERSION

    def phase(self, record: Record) -> Phase:
        return Phase.NODE_POOL

    async def read(self, key: Key) -> Manifest | None:
        return await self._pool_in(await read_cluster(full_name(cluster_of(key))), key)

    async def _pool_in(self, cluster: Manifest | None, key: Key) -> Manifest | None:
        if cluster is None or (pool := find_pool(cluster, key.name)) is None:
            return None
        sizes = await gather_all(map(api.group_size, pool["instanceGroupUrls"]))
        size = {"nodeCount": max(filter(None, sizes), default=0)} if sizes and None not in sizes else {}
        place = {"project": cluster["project"], "location": cluster["location"], "cluster": cluster["name"]}
        return pool | place | size | {"fullName": full_name(key)}

    def comparable(self, live: Manifest) -> Manifest:
        """Where Compute Engine does not tell the size, only an edit of the program resizes."""
        return live | dict.fromkeys(("nodeCount", "initialNodeCount"), live.get("nodeCount", UNSET))

    def wanted(self, resource: Resource, live: Manifest, view: PlanView) -> Wanted:
        wanted, switch = super().wanted(resource, live, view), ("autoscaling", "enabled")
        written = GkeData.of(view.records.get(resource.key)).fields or {}
        is_given = switch in wanted.values or ".".join(switch) in written
        if wanted.value(switch, live) if is_given else dig(live, *switch):
            wanted.ignored = (*wanted.ignored, "nodeCount", "initialNodeCount")
        elif ("nodeCount",) in wanted.values:
            wanted.ignored = (*wanted.ignored, "initialNodeCount")
        return wanted

    async def decide(self, resource: Resource, previous: Record | None, view: PlanView) -> GkeStep:
        key, parent = resource.key, cluster_of(resource.key)
        pending = view.steps[parent] if view.is_pending(parent) else None
        if pending and (pending.action == "replace" or (pending.action == "create" and not pending.live)):
            return self.create_step(resource, previous, "in the new cluster")
        known = pending or view.results.get(parent)
        cluster = (known.live if known else None) or await read_cluster(full_name(parent))
        if cluster is None:
            raise KubewrightError(f"GKE has no cluster {full_name(parent)}")
        if dig(cluster, "autopilot", "enabled"):
            raise KubewrightError("an Autopilot cluster manages its own nodes", remedy="Remove the pool.")
        live = await self._pool_in(cluster, key)
        if live is None or live["status"] == "STOPPING":
            return self.create_step(resource, previous)
        other_owner = None if _is_ours(previous, cluster) else "someone else"
        step = await self.plan_existing(resource, live, cluster["id"], other_owner, view)
        if previous and not previous.uid and live["status"] in FAILED:
            step = step.with_own(replace(step.own, action="replace", notes=(describe_status(live),)))
            step = replace(step, record=replace(step.record, uid=""))
        if step.action == "replace" and live["status"] != "ERROR":
            return with_work(step, f"its Pods move to {interim_of(key).name} first, and then back")
        if find_pool(cluster, interim_of(key).name):
            return with_work(step, f"deletes {interim_of(key).name}, the temporary pool that ran its Pods")
        return step

    async def plan_delete(self, records: list[Record], view: PlanView) -> list[Step[None]]:
        async def removal(record: Record) -> Step[None]:
            cluster = await read_cluster(full_name(cluster_of(record.key)))
            live = find_pool(cluster, record.key.name) or find_pool(cluster, interim_of(record.key).name)
            if cluster and live and _is_ours(record, cluster):
                return plain_step("delete", record, live)
            return plain_step("forget", record, None, "it is gone already")

        return await gather_all(map(removal, records))

    async def apply(self, step: GkeStep, io: ApplyIO) -> Result:
        assert step.resource
        key, resource, status = step.key, step.resource, dig(step.live, "status")
        settings = self.settings(resource)
        respect_budgets = respects_budgets(settings)
        async with self.exclusively(step, io) as runner:
            if step.action == "replace":
                if status != "ERROR":
                    await self._create_interim(runner, resource, io, must_match=status not in FAILED)
                await self.delete_pool(runner, key, respect_budgets)
                await io.save(replace(step.record, uid=""))
            if step.action in ("create", "replace"):
                await self._create(runner, settings, key, interim_of(key))
            live = await self.update(runner, step, io)
            await self.delete_pool(runner, interim_of(key), respect_budgets)
            if cluster := await read_cluster(full_name(cluster_of(key))):
                await runner.await_control_plane(cluster_of(key), cluster)  # GKE may resize it for the new nodes.
        result = await self.verified_result(step, live, dig(cluster, "id") or "", io)
        return replace(result, refreshed={cluster_of(key): cluster} if cluster else {})

    async def delete(self, step: Step[Comparison | None], io: ApplyIO, *, wait: bool) -> None:
        was_declared = ".".join(RESPECT_BUDGETS) in (GkeData.of(step.record).fields or {})
        async with self.exclusively(step, io) as runner:
            for key in (step.key, interim_of(step.key)):
                await self.delete_pool(runner, key, None if was_declared else True)

    async def delete_pool(self, runner: OperationRunner, key: Key, respect_budgets: bool | None) -> None:
        """First set whether its drain respects PodDisruptionBudgets. None leaves that as it is."""
        live = await self.read(key)
        if live is None:
            return
        if respect_budgets is not None and live["status"] != "STOPPING":
            wanted = Wanted({RESPECT_BUDGETS: respect_budgets}, self.rules)
            await self.edit(runner, key, Edit(["nodeDrainConfig"], [RESPECT_BUDGETS]), lambda _: wanted)
        await self.delete_if(runner, key, "delete_node_pool", lambda _: True)

    async def _create_interim(
        self, runner: OperationRunner, resource: Resource, io: ApplyIO, *, must_match: bool
    ) -> None:
        """Reuse a running interim pool that an earlier run left. If no other pool runs, its settings need not match."""
        key, resource = interim_of(resource.key), replace(resource, body=interim_settings(resource.body))
        settings = self.settings(resource)
        if leftover := await self.await_settled(runner, key):
            found = compare(self.wanted(resource, leftover, io), self.comparable(leftover), None)
            if leftover["status"] in FAILED or (must_match and found.diff):
                await self.delete_pool(runner, key, respects_budgets(settings))
        await self._create(runner, settings, key, resource.key)

    async def _create(self, runner: OperationRunner, settings: Manifest, key: Key, predecessor: Key) -> None:
        cluster = await read_cluster(full_name(cluster_of(key)))
        zone_count = len(dig(cluster, "locations") or ())
        pool = new_pool(settings, key.name, zone_count, await self._pool_in(cluster, predecessor))
        request = {"parent": full_name(cluster_of(key)), "nodePool": pool}
        live = await self.create(runner, key, ApiCall("create_node_pool", [request]))
        if live["status"] in FAILED:
            raise KubewrightError(f"{key.name} does not run: {describe_status(live)}")


def _is_ours(record: Record | None, cluster: Manifest) -> bool:
    return record is not None and record.uid in ("", cluster["id"])
