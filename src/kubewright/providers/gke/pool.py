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
from kubewright.providers.gke.base import GkeData, GkeProvider, GkeStep, with_work
from kubewright.providers.gke.compare import Comparison, Wanted, compare
from kubewright.providers.gke.health import trouble
from kubewright.providers.gke.names import API_VERSION, cluster_key, cluster_of, full_name, parse_cluster, pool_key
from kubewright.providers.gke.operations import Operator
from kubewright.providers.gke.rules import POOL_RULES, Call
from kubewright.providers.gke.schema import POOL
from kubewright.state.document import Record
from kubewright.tools.tasks import gather_all

_FAILED = ("ERROR", "RUNNING_WITH_ERROR")


def interim_of(key: Key) -> Key:
    """The pool that holds the Pods while this one is replaced, as two cannot have one name."""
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
        return await self._in(await read_cluster(full_name(cluster_of(key))), key)

    async def _in(self, cluster: Manifest | None, key: Key) -> Manifest | None:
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

    def new_pool(self, resource: Resource, key: Key, predecessor: Manifest | None = None) -> Manifest:
        """Unless the program fixes its size, it starts with room for its predecessor's Pods."""
        pool = self.settings(resource)
        limits: Manifest = pool["autoscaling"] if dig(pool, "autoscaling", "enabled") else {}
        is_fixed = "nodeCount" in pool and not limits
        size = pool.pop("nodeCount", pool.get("initialNodeCount", limits.get("minNodeCount", 0) if limits else 1))
        if predecessor and not is_fixed:
            had = predecessor["nodeCount" if "nodeCount" in predecessor else "initialNodeCount"]
            most = limits.get("maxNodeCount") or limits.get("totalMaxNodeCount", 0) // (
                len(predecessor["locations"]) or 1
            )
            size = max(size, min(had, most or had))
        return pool | {"name": key.name, "initialNodeCount": size}

    async def decide(self, resource: Resource, previous: Record | None, view: PlanView) -> GkeStep:
        key, parent = resource.key, cluster_of(resource.key)
        pending = view.steps[parent] if view.is_pending(parent) else None
        if pending and (pending.action == "replace" or (pending.action == "create" and not pending.live)):
            return self.creation(resource, previous, "in the new cluster")
        known = pending or view.results.get(parent)
        cluster = (known.live if known else None) or await read_cluster(full_name(parent))
        if cluster is None:
            raise KubewrightError(f"GKE has no cluster {full_name(parent)}")
        if dig(cluster, "autopilot", "enabled"):
            raise KubewrightError("an Autopilot cluster manages its own nodes", remedy="Remove the pool.")
        live = await self._in(cluster, key)
        if live is None or live["status"] == "STOPPING":
            return self.creation(resource, previous)
        other_owner = None if _is_ours(previous, cluster) else "someone else"
        step = await self.existing(resource, live, cluster["id"], other_owner, view)
        if previous and not previous.uid and live["status"] in _FAILED:
            step = step.with_own(replace(step.own, action="replace", notes=(trouble(live),)))
            step = replace(step, record=replace(step.record, uid=""))
        if step.action == "replace" and live["status"] != "ERROR":
            return with_work(step, f"its Pods move to {interim_of(key).name} first, and then back")
        if find_pool(cluster, interim_of(key).name):
            return with_work(step, f"deletes {interim_of(key).name}, which stood in for it")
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
        async with self.turn(step, io) as operator:
            if step.action == "replace":
                if status != "ERROR":
                    await self._create_interim(operator, resource, io, must_match=status not in _FAILED)
                await self.delete_pool(operator, key)
                await io.save(replace(step.record, uid=""))
            if step.action in ("create", "replace"):
                await self._create(operator, resource, key, interim_of(key))
            live = await self.update(operator, step, io)
            await self.delete_pool(operator, interim_of(key))
        cluster = await read_cluster(full_name(cluster_of(key)))
        result = self.result(step, live, dig(cluster, "id") or "", io)
        return replace(result, refreshed={cluster_of(key): cluster} if cluster else {})

    async def delete(self, step: Step[Comparison | None], io: ApplyIO, *, wait: bool) -> None:
        async with self.turn(step, io) as operator:
            for key in (step.key, interim_of(step.key)):
                await self.delete_pool(operator, key)

    async def delete_pool(self, operator: Operator, key: Key) -> None:
        await self.delete_if(operator, key, "delete_node_pool", lambda _: True)

    async def _create_interim(self, operator: Operator, resource: Resource, io: ApplyIO, *, must_match: bool) -> None:
        """A running pool that an earlier run left is reused. If no other pool runs, its settings need not match."""
        key = interim_of(resource.key)
        if left := await self.settled(operator, key):
            found = compare(self.wanted(resource, left, io), self.comparable(left), None)
            if left["status"] in _FAILED or (must_match and found.diff):
                await self.delete_pool(operator, key)
        await self._create(operator, resource, key, resource.key)

    async def _create(self, operator: Operator, resource: Resource, key: Key, predecessor: Key) -> None:
        pool = self.new_pool(resource, key, await self.read(predecessor))
        request = {"parent": full_name(cluster_of(key)), "nodePool": pool}
        live = await self.create(operator, key, Call("create_node_pool", [request]))
        if live["status"] in _FAILED:
            raise KubewrightError(f"{key.name} does not run: {trouble(live)}")


def _is_ours(record: Record | None, cluster: Manifest) -> bool:
    return record is not None and record.uid in ("", cluster["id"])
