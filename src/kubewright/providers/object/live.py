"""Reading the live objects behind records, and waiting for them. Objects and patches share this."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable
from typing import TypeVar

from msgspec.structs import replace

from kubewright.cluster.cluster import Cluster
from kubewright.contracts.provider import Provider
from kubewright.contracts.steps import Observed, Operation, Result, Step
from kubewright.contracts.view import ApplyIO, PlanView
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.kinds import POD_TEMPLATES, SECRET
from kubewright.graph.secrets import secret_paths
from kubewright.graph.values import Manifest, dig
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.providers.object.target import ObjectData
from kubewright.readiness.conditions import Condition, parse_wait_for
from kubewright.readiness.verdict import Broken, Pending, Ready, Unconfirmed
from kubewright.ssa import compare, managers
from kubewright.state import digests
from kubewright.state.document import Record
from kubewright.tools.tasks import gather_all

P = TypeVar("P")


def locate(view: PlanView, record: Record) -> tuple[Cluster, Api]:
    cluster = view.cluster(record.key)
    api = cluster.api(record.api_version, record.key.kind) or cluster.served(record.key, record.api_version)
    assert api
    return cluster, api


class ManifestProvider(Provider[P]):
    """A provider whose records stand for live Kubernetes objects."""

    @abstractmethod
    def manager(self, view: PlanView, key: Key) -> str: ...

    async def read(self, records: list[Record], view: PlanView) -> dict[Key, Manifest]:
        by_cluster: dict[str, list[Record]] = defaultdict(list)
        for record in records:
            by_cluster[record.key.cluster].append(record)
        parts = await gather_all(_read_cluster(view, name, group) for name, group in by_cluster.items())
        found = {key: live for part in parts for key, live in part.items()}
        self._learn_old_secrets(view, found)
        return found

    def _learn_old_secrets(self, view: PlanView, found: dict[Key, Manifest]) -> None:
        """The program may no longer have the secrets of earlier runs, while a message or a log may still quote them."""
        own_secrets = []
        for key, live in found.items():
            if (record := view.records.get(key)) is None:
                continue
            if key.group_kind == SECRET:
                identity = {name: live[name] for name in ("apiVersion", "kind", "metadata")}
                own_secrets.append(managers.owned_values(live, self.manager(view, key)) | identity)
            elif record.secret:
                view.secrets.add([dig(live, *path) for path in secret_paths(live, record.secret)])
        view.secrets.learn(own_secrets)

    async def observe(self, records: list[Record], view: PlanView) -> list[Observed]:
        found = await self.read(records, view)
        return await gather_all(self._observe(view, record, found.get(record.key)) for record in records)

    async def _observe(self, view: PlanView, record: Record, live: Manifest | None) -> Observed:
        if live is None:
            if ObjectData.of(record).collected:
                return Observed(record, None, Ready("finished, and collected after its time to live"))
            if record.uid:
                return Observed(record, None, Broken("it does not exist"), "deleted")
            return Observed(record, None, Pending("a run meant to create it, and did not"))
        (cluster, api), manager = locate(view, record), self.manager(view, record.key)
        verdict = await cluster.waiter.check(
            api, live, wait_for=_conditions(record), needs_endpoints=record.needs_endpoints
        )
        has_digest = record.live and not cluster.vault.is_new
        if has_digest and digests.has_drifted(cluster.vault, live, record, manager):
            return Observed(record, live, verdict, compare.describe_drift(live, record.uid, manager))
        return Observed(record, live, verdict)

    async def ready(self, step: Step[P | None], result: Result, io: ApplyIO) -> Result:
        if result.live is None:
            return result
        cluster, api = locate(io, step.record)
        live, verdict = await cluster.waiter.ready(
            api,
            result.live,
            timeout=io.timeout(step),
            report=io.reporter(step.key),
            wait_for=_conditions(step.record),
            needs_endpoints=step.record.needs_endpoints,
            changed=is_changed(step.own, result.live, io),
            on_watch=lambda live: io.on_provisionally_ready(step.key, live),
        )
        if isinstance(verdict, Unconfirmed):
            return replace(result, live=live, unconfirmed=verdict.note)
        return replace(result, live=live, note=verdict.note)

    async def diagnose(self, step: Step[P | None], result: Result, io: ApplyIO) -> None:
        if result.live and step.key.group_kind in POD_TEMPLATES and not step.record.wait_for:
            cluster, api = locate(io, step.record)
            await cluster.waiter.diagnose(api, result.live, changed=is_changed(step.own, result.live, io))

    async def until(
        self, step: Step[P | None], result: Result, io: ApplyIO, test: Callable[[Manifest], bool], what: str
    ) -> Result:
        if result.live is None:
            return await super().until(step, result, io, test, what)
        cluster, api = locate(io, step.record)
        timeout, report = io.timeout(step), io.reporter(step.key)
        live = await cluster.waiter.until(api, result.live, test, what=what, timeout=timeout, report=report)
        return replace(result, live=live)


async def _read_cluster(view: PlanView, name: str, records: list[Record]) -> dict[Key, Manifest]:
    cluster = await view.connect(name)
    unserved = {
        (record.api_version, record.key.kind)
        for record in records
        if record.key in view.records and not cluster.served(record.key, record.api_version)
    }
    await gather_all(cluster.confirm_unserved(*kind) for kind in unserved)
    apis = {record.key: api for record in records if (api := cluster.served(record.key, record.api_version))}
    try:
        return await cluster.read_objects(apis)
    except KubewrightError as error:
        # A kind whose CRD has gone since discovery answers 404.
        kind_is_unknown = any(isinstance(single, ApiError) and single.status == 404 for single in error.errors)
        if not (kind_is_unknown and await cluster.rediscover()):
            raise
    return await _read_cluster(view, name, records)


def is_changed(operation: Operation, written: Manifest, io: ApplyIO) -> bool:
    """Whether it has created the object or changed its spec. A run that does not wait watches no workload."""
    if operation.action == "unchanged" or (operation.key.group_kind in POD_TEMPLATES and not io.settings.wait):
        return False
    return any(
        dig(operation.live, "metadata", field) != dig(written, "metadata", field) for field in ("uid", "generation")
    )


def _conditions(record: Record) -> list[Condition]:
    return [condition for text in record.wait_for for condition in parse_wait_for(text)]
