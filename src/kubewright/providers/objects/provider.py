"""The provider of Kubernetes objects."""

from collections.abc import Callable

from kubewright.graph.errors import KubewrightError, Problems
from kubewright.graph.identity import Key
from kubewright.graph.kinds import CRD, JOB, RBAC, SECRET, STATEFUL_SET
from kubewright.graph.secrets import secret_paths
from kubewright.graph.values import Manifest, dig
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.providers.base import Observed, Provider, Resource, Step, step_for
from kubewright.providers.cluster import Cluster
from kubewright.providers.context import Context, gather_all
from kubewright.providers.objects import describing, digests, fields, forms, orphans, removal, writing
from kubewright.providers.objects.bindings import BindingCheck
from kubewright.providers.objects.checking import Check, has_failed
from kubewright.providers.objects.definitions import DefinitionCheck
from kubewright.providers.objects.observing import read_live
from kubewright.providers.objects.stateful import StatefulSetCheck
from kubewright.providers.objects.surroundings import Surroundings
from kubewright.readiness.conditions import Condition, parse_wait_for
from kubewright.readiness.verdict import Broken, Pending, Ready, Verdict
from kubewright.state.document import Record

_CHECKS: dict[tuple[str, str], type[Check]] = {
    CRD: DefinitionCheck,
    STATEFUL_SET: StatefulSetCheck,
    (RBAC, "RoleBinding"): BindingCheck,
    (RBAC, "ClusterRoleBinding"): BindingCheck,
}


class Objects(Provider):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._around = Surroundings(context)
        self._manager = context.stack.manager

    def manager_of(self, record: Record) -> str:
        return self._manager

    async def plan(self, resources: list[Resource]) -> list[Step]:
        found = await self._read([resource.record for resource in resources])
        self._around.take_in(resources)
        found = self._around.surviving(found)
        steps, checks = [], []
        for resource in resources:
            key, live = resource.key, found.get(resource.key)
            if step := await self._unchanged(resource, live):
                steps.append(step)
                continue
            self._around.unsettled.add(key)
            if live is None:
                self._around.absent.add(key)
            api = self.context.clusters[key.cluster].api(resource.record.api_version, key.kind)
            if api is None:
                raise KubewrightError("its CRD has just been deleted", subject=key, source=resource.source)
            checks.append(_CHECKS.get(key.group_kind, Check)(self.context, self._around, resource, api, live))
        return steps + await gather_all(check.decide() for check in checks)

    async def _unchanged(self, resource: Resource, live: Manifest | None) -> Step | None:
        """The step of an object whose digests show that it needs nothing."""
        key, record, previous = resource.key, resource.record, self.context.journal.records.get(resource.key)
        if forms.REPLICAS not in record.ignored:
            scaled_before = previous and live and forms.REPLICAS in previous.ignored
            if key in self._around.autoscaled or (
                scaled_before and live and await self._around.has_autoscaler(key, live)
            ):
                record.ignored += (forms.REPLICAS,)
        vault = self.context.clusters[key.cluster].vault
        if previous is None or previous.desired != digests.of_desired(vault, resource.body, record):
            return None
        if live and has_failed(resource, live):
            return None
        if live is None or "deletionTimestamp" in live["metadata"]:
            if not _was_collected(previous):
                return None
            live = None
        elif digests.has_drifted(vault, live, previous, self._manager):
            return None
        record.uid, record.desired, record.live = previous.uid, previous.desired, previous.live
        record.resource_version, record.data = previous.resource_version, dict(previous.data)
        record.secret = tuple(sorted({*record.secret, *previous.secret}))
        step = step_for("unchanged", resource, live)
        step.change.notes = describing.added_by_hand(live, self._manager) if live else []
        return step

    async def plan_removal(self, records: list[Record]) -> list[Step]:
        found = await self._read(records)
        steps = [removal.removal_step(self.context, record, found.get(record.key)) for record in records]
        await removal.check_deletes(self.context, steps)
        for step in steps:
            orphans.plan_sweep(self.context.clusters[step.key.cluster], step)
        return steps

    async def observe(self, records: list[Record]) -> list[Observed]:
        found = await self._read(records)

        async def observed(record: Record) -> Observed:
            if (live := found.get(record.key)) is None:
                if _was_collected(record):
                    return Observed(record, None, Ready("finished, and collected after its time to live"))
                return (
                    Observed(record, None, Broken("it does not exist"), "deleted") if record.uid else _unwritten(record)
                )
            cluster, api = self._place(record)
            verdict: Verdict = await cluster.waiter.check(
                api, live, wait_for=_conditions(record), needs_endpoints=record.needs_endpoints
            )
            comparable = record.live and not cluster.vault.is_new
            manager = self.manager_of(record)
            drifted = comparable and digests.has_drifted(cluster.vault, live, record, manager)
            return Observed(record, live, verdict, describing.drift_of(live, record, manager) if drifted else None)

        return await gather_all(map(observed, records))

    async def apply(self, step: Step) -> None:
        check: Check = step.detail
        record = step.record
        step.live = await writing.write(step, check)
        digests.remember(check.cluster.vault, record, check.desired, step.live, self._manager)
        self._around.settle(step.key)
        if record.skip_await or not self.context.settings.wait:
            _note_collection(step)

    async def remove(self, step: Step, *, wait: bool) -> None:
        cluster, api = self._place(step.record)
        if step.live:
            await writing.delete(self.context, step, api, wait=wait)
        await orphans.sweep(cluster, step.key)

    async def ready(self, step: Step) -> str | None:
        if step.live is None:
            return None
        cluster, api = self._place(step.record)
        step.record.data.pop("collected", None)
        step.live, note = await cluster.waiter.ready(
            api,
            step.live,
            timeout=self.context.timeout(step),
            report=self.context.reporter(step.key),
            wait_for=_conditions(step.record),
            needs_endpoints=step.record.needs_endpoints,
        )
        _note_collection(step)
        return note

    async def until(self, step: Step, test: Callable[[Manifest], bool], what: str) -> None:
        if step.live is None:
            return await super().until(step, test, what)
        cluster, api = self._place(step.record)
        timeout, report = self.context.timeout(step), self.context.reporter(step.key)
        step.live = await cluster.waiter.until(api, step.live, test, what=what, timeout=timeout, report=report)
        return None

    async def _read(self, records: list[Record]) -> dict[Key, Manifest]:
        names = list({record.key.cluster for record in records})
        clusters = dict(zip(names, await gather_all(map(self.context.clusters.recorded, names)), strict=True))
        recorded = self.context.journal.records
        unserved = {
            (clusters[one.key.cluster], one.api_version, one.key.kind)
            for one in records
            if one.key in recorded and not clusters[one.key.cluster].served(one.key, one.api_version)
        }
        await gather_all(cluster.confirm_unserved(*kind) for cluster, *kind in unserved)
        wanted = {}
        for record in records:
            cluster = clusters[record.key.cluster]
            if api := cluster.served(record.key, record.api_version):
                wanted[record.key] = cluster, api
        try:
            found = await read_live(wanted)
        except KubewrightError as error:
            if not (_is_unknown_path(error) and any(await gather_all(one.rediscover() for one in clusters.values()))):
                raise
            return await self._read(records)
        self._learn_secrets([(recorded[key], live) for key, live in found.items() if key in recorded])
        return found

    def _learn_secrets(self, written: list[tuple[Record, Manifest]]) -> None:
        """Those of earlier runs, which the program may no longer have and a message or a log may still quote."""
        own = [
            fields.project(live, fields.owned_by(live, self.manager_of(record)) or {"f:kind": {}})
            | {name: live[name] for name in ("apiVersion", "kind", "metadata")}
            for record, live in written
            if record.key.group_kind == SECRET
        ]
        self.context.secrets.learn(own)
        for record, live in written:
            if record.secret and record.key.group_kind != SECRET:
                self.context.secrets.add([dig(live, *path) for path in secret_paths(live, record.secret)])

    def _place(self, record: Record) -> tuple[Cluster, Api]:
        cluster = self.context.clusters[record.key.cluster]
        api = cluster.api(record.api_version, record.key.kind) or cluster.served(record.key, record.api_version)
        assert api
        return cluster, api


def _is_unknown_path(error: KubewrightError) -> bool:
    """The answer for a kind whose CRD has gone since discovery."""
    errors = error.errors if isinstance(error, Problems) else [error]
    return any(isinstance(one, ApiError) and one.status == 404 for one in errors)


def _conditions(record: Record) -> list[Condition]:
    return [condition for text in record.wait_for for condition in parse_wait_for(text)]


def _note_collection(step: Step) -> None:
    """A Job with a time to live may vanish from now on, and is then not made again."""
    if step.key.group_kind == JOB and dig(step.live, "spec", "ttlSecondsAfterFinished") is not None:
        step.record.data["collected"] = True


def _was_collected(record: Record) -> bool:
    return bool(record.data.get("collected"))


def _unwritten(record: Record) -> Observed:
    return Observed(record, None, Pending("a run meant to create it, and did not"))


PROVIDER = Objects
