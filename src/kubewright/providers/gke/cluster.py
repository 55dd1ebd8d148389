"""The provider of GKE clusters."""

from hashlib import sha256

from kubewright.graph.errors import KubewrightError, raise_all
from kubewright.graph.identity import Key
from kubewright.graph.kinds import Phase
from kubewright.graph.plan import Action, Change
from kubewright.graph.values import Manifest, dig
from kubewright.providers.base import Resource, Step, step_for
from kubewright.providers.cluster import Cluster
from kubewright.providers.context import Context, gather_all
from kubewright.providers.gke import contents
from kubewright.providers.gke.access import read_cluster
from kubewright.providers.gke.health import trouble
from kubewright.providers.gke.managed import Managed, also
from kubewright.providers.gke.names import API_VERSION, OWNER_LABEL, cluster_key, full_name, parent_name, pool_key
from kubewright.providers.gke.operations import Operator
from kubewright.providers.gke.pool import Pools, find_pool
from kubewright.providers.gke.rules import CLUSTER_RULES, Call
from kubewright.providers.gke.schema import CLUSTER
from kubewright.state.document import Record

PLACEHOLDER = "kubewright-placeholder"
"""A standard cluster cannot be created without a pool. This one has no nodes, and is deleted at once."""

_LASTING = ("id", "selfLink", "fullName", "network", "subnetwork", "clusterIpv4Cidr", "servicesIpv4Cidr")
_ADDRESS = ("endpoint", "caCertificate", "kubeconfig")
_ENDPOINT_SETTINGS = ("controlPlaneEndpointsConfig", "privateClusterConfig")


class Clusters(Managed):
    schema = CLUSTER
    rules = CLUSTER_RULES
    patience = 90 * 60
    elsewhere = ("name", "project", "location")

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        slug = context.stack.slug.replace(".", "_")
        self._label = slug if len(slug) <= 63 else f"{slug[:52]}-{sha256(slug.encode()).hexdigest()[:10]}"
        self._pools = Pools(context)

    def identify(self, name: str, inputs: Manifest, cluster: Cluster | None) -> tuple[Key, str]:
        return cluster_key(inputs.get("project"), inputs.get("location"), inputs.get("name") or name), API_VERSION

    def phase(self, record: Record) -> Phase:
        return Phase.CLUSTER

    async def read(self, key: Key) -> Manifest | None:
        return await read_cluster(full_name(key))

    def comparable(self, live: Manifest) -> Manifest:
        return live | {"initialClusterVersion": live["currentMasterVersion"]}

    def owner_of(self, live: Manifest) -> str:
        label = live["resourceLabels"].get(OWNER_LABEL)
        return f"the stack {label.replace('_', '/')}" if label else "someone else"

    def _is_ours(self, live: Manifest, record: Record | None) -> bool:
        label = live["resourceLabels"].get(OWNER_LABEL)
        return bool(label == self._label or (label is None and record and record.uid == live["id"]))

    async def decide(self, resource: Resource, previous: Record | None) -> Step:
        if fields := resource.body.keys() & {"initialNodeCount", "nodeConfig", "nodePools"}:
            remedy = "Declare its pools as gke.NodePool."
            raise KubewrightError(f"the names of the pools in {min(fields)} must be plain text", remedy=remedy)
        live = await self.read(resource.key)
        if live is None or live["status"] == "STOPPING":
            step = step_for("create", resource, note="GKE no longer has it" if previous and previous.uid else "")
            step.extra = self._going(resource.key, "forget", "it went with its cluster")
            return step
        step = await self.existing(resource, live, live["id"], previous, self._is_ours(live, previous))
        if live["status"] == "ERROR" and step.action != "adopt":
            step.change.action, step.change.notes = "replace", [trouble(live)]
        if step.action == "replace":
            await self._count_losses(step, live)
        else:
            if live["resourceLabels"].get(OWNER_LABEL) != self._label:
                also(step, f"sets the label {OWNER_LABEL}")
            if find_pool(live, PLACEHOLDER):
                also(step, f"deletes the empty pool {PLACEHOLDER}")
        if step.action in ("update", "adopt"):
            moves = any(field.path.startswith(_ENDPOINT_SETTINGS) for field in step.change.diff)
            step.preview = {name: live[name] for name in _LASTING + _ADDRESS * (not moves)}
        return step

    async def plan_removal(self, records: list[Record]) -> list[Step]:
        async def removal(record: Record) -> Step:
            if (live := await self.read(record.key)) and self._is_ours(live, record):
                if record.retain:
                    return step_for("forget", record, live, "it is retained")
                step = step_for("delete", record, live)
                await self._count_losses(step, live)
            elif live and live["id"] == record.uid:
                step = step_for("forget", record, live, f"it now belongs to {self.owner_of(live)}")
                step.extra = self._going(record.key, "forget", "it stays in its cluster")
            else:
                step = step_for("forget", record, note="it is gone already")
                step.extra = self._going(record.key, "forget", "it went with its cluster")
            return step

        return await gather_all(map(removal, records))

    def forget(self, step: Step) -> None:
        if step.action == "delete" or step.extra or step.live is None:
            contents.forget(self.context, step.key)

    def _going(self, key: Key, action: Action, note: str) -> list[Change]:
        records = contents.residents(self.context, key)
        return [Change(action, record.key, record.api_version, notes=[note]) for record in records]

    async def _count_losses(self, step: Step, live: Manifest) -> None:
        errors = []
        for record in contents.residents(self.context, step.key):
            is_wanted = step.action == "delete" and record.key in self.context.desired
            if is_wanted or record.protect:
                why = "is still in the program" if is_wanted else "is protected"
                remedy = "Remove that too." if is_wanted else "Turn `protect` off, run `up`, and then try again."
                errors.append(
                    KubewrightError(f"it would take {record.key} with it, which {why}", remedy=remedy, subject=step.key)
                )
        raise_all(errors)
        step.extra = self._going(step.key, "delete", f"it goes with the cluster {step.key.name}")
        step.change.data_loss = [
            f"all that is in the cluster {step.key.name}",
            *await contents.claims(self.context, live),
        ]

    async def apply(self, step: Step) -> None:
        async with self.turn(step) as operator:
            if step.action == "replace":
                await self._delete(operator, step)
            if step.action in ("create", "replace"):
                await self._create(operator, step)
            await self._claim(operator, step.key)
            live = await self.update(operator, step)
            if find_pool(live, PLACEHOLDER):
                await self._pools.delete_pool(operator, pool_key(step.key, PLACEHOLDER))
                live = await self.usable(operator, step.key)
        self.remember(step, live, live["id"])

    async def remove(self, step: Step, *, wait: bool) -> None:
        """It always waits: only GKE's word lets the stack forget what was in the cluster."""
        async with self.turn(step) as operator:
            await self._delete(operator, step)

    async def _claim(self, operator: Operator, key: Key) -> None:
        async def prepare() -> Call | None:
            live = await self.usable(operator, key)
            labels = live["resourceLabels"] | {OWNER_LABEL: self._label}
            request = {"name": live["fullName"], "labelFingerprint": live["labelFingerprint"], "resourceLabels": labels}
            return None if labels == live["resourceLabels"] else Call("set_labels", [request])

        await operator.perform(key, prepare)

    async def _delete(self, operator: Operator, step: Step) -> None:
        uid = dig(step.live, "id")
        if (live := await self.settled(operator, step.key)) and live["id"] == uid:
            await contents.delete_balancers(self.context, operator, live)
        await self.delete(operator, step.key, "delete_cluster", lambda live: live["id"] == uid)
        step.detail = None

    async def _create(self, operator: Operator, step: Step) -> None:
        assert step.resource
        key, cluster = step.key, self.settings(step.resource)
        if await self.settled(operator, key) is None:
            contents.forget(self.context, key)
            step.extra = []
            await self.context.save()
        cluster["resourceLabels"] = cluster.get("resourceLabels", {}) | {OWNER_LABEL: self._label}
        if not dig(cluster, "autopilot", "enabled"):
            cluster["nodePools"] = self._first_pools(key) or [{"name": PLACEHOLDER, "initialNodeCount": 0}]
        call = Call("create_cluster", [{"parent": parent_name(key), "cluster": cluster | {"name": key.name}}])
        if not self._is_ours(live := await self.create(operator, key, call), None):
            raise KubewrightError(f"{self.owner_of(live)} created it in the meantime", remedy="Plan again.")

    def _first_pools(self, key: Key) -> list[Manifest]:
        """Those whose intent is recorded and that wait for nothing else, which are made with the cluster."""
        context, pools = self.context, []
        gates = {context.desired[key].node, *context.desired[key].options.depends_on}
        for step in context.steps.values():
            pool, is_recorded = step.resource, context.journal.records.get(step.key) is step.record
            if pool and is_recorded and pool.waits_for == (key,) and gates.issuperset(pool.options.depends_on):
                step.touched = True
                pools.append(self._pools.new_pool(pool, pool.key))
        return pools


PROVIDER = Clusters
