"""The provider of Helm releases."""

from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.inputs import typed
from kubewright.graph.kinds import Phase
from kubewright.graph.values import Json, Manifest
from kubewright.helm import operations, records
from kubewright.helm.hooks import TIMEOUT
from kubewright.helm.inputs import ReleaseInputs
from kubewright.helm.records import INPUTS_LABEL, STACK_LABEL, Stored
from kubewright.providers.base import Observed, Provider, Resource, Step, step_for
from kubewright.providers.cluster import Cluster
from kubewright.providers.context import gather_all
from kubewright.providers.objects.describing import some
from kubewright.providers.release.contents import Contents
from kubewright.providers.release.planning import Planning, is_ours, outside_change
from kubewright.providers.release.strays import Strays
from kubewright.readiness.verdict import Broken, Ready
from kubewright.state.document import Record


class Releases(Provider):
    def identify(self, name: str, inputs: Manifest, cluster: Cluster | None) -> tuple[Key, str]:
        assert cluster
        given = typed(inputs, ReleaseInputs)
        return Key("helm.sh", "Release", given.namespace, given.release_name(name), cluster.name), "helm.sh/v3"

    def phase(self, record: Record) -> Phase:
        return Phase.WORKLOAD

    def content(self, step: Step) -> Json:
        return [super().content(step), step.detail.job.fingerprint()]

    async def plan(self, resources: list[Resource]) -> list[Step]:
        return await gather_all(Planning(self.context, resource).decide() for resource in resources)

    async def _read(self, key: Key) -> tuple[Stored | None, Contents]:
        cluster = await self.context.clusters.recorded(key.cluster)
        stored = await records.latest(cluster.client, key.namespace, key.name)
        return stored, Contents(self.context, cluster, key.namespace)

    async def apply(self, step: Step) -> None:
        plan: Planning = step.detail
        context, cluster = self.context, self.context.clusters[step.key.cluster]
        flags = self._waiting(step, context.settings.wait, plan.inputs.timeout)
        if step.key.namespace == cluster.state_namespace:
            await cluster.prepare()
        if plan.stored and plan.stored.status in records.UNFINISHED:
            await records.mark_failed(cluster.client, plan.stored)
        try:
            if plan.stored and plan.only_drift:
                await operations.reapply(cluster.client, plan.stored, flags)
            else:
                labels = f"{STACK_LABEL}={context.stack.applyset_id},{INPUTS_LABEL}={plan.fingerprint}"
                flags |= {"labels": labels, "no-hooks": not plan.runs_hooks, "take-ownership": plan.may_adopt}
                await operations.upgrade(cluster.client, plan.job, plan.inputs, plan.stored, flags, context.directory)
        except KubewrightError as error:
            # Helm says little more than that its time ran out.
            stored, contents = await self._read(step.key)
            if (
                stored
                and stored.status != "deployed"
                and not isinstance(verdict := await contents.verdict(stored), Ready)
            ):
                error.message += f"\n{verdict.reason}"
            raise
        await plan.strays.delete()
        plan.stored, _ = await self._read(step.key)
        plan.remember(step)
        cluster.discovery = await cluster.client.discover(refresh=True)

    def _waiting(self, step: Step, wait: bool, timeout: float | None = None) -> dict[str, object]:
        seconds = self.context.timeout(step, timeout or TIMEOUT)
        return {"wait": wait and not step.record.skip_await, "timeout": f"{seconds:f}s"}

    async def ready(self, step: Step) -> str | None:
        context, helm_has_waited = self.context, step.applied and self.context.settings.wait
        if not helm_has_waited and step.detail and step.detail.stored:
            contents = Contents(context, context.clusters[step.key.cluster], step.key.namespace)
            await contents.ready(step.detail.stored, context.timeout(step, TIMEOUT), context.reporter(step.key))
        return None

    async def observe(self, records: list[Record]) -> list[Observed]:
        return await gather_all(map(self._observe, records))

    async def _observe(self, record: Record) -> Observed:
        stored, contents = await self._read(record.key)
        if stored is None:
            return Observed(record, None, Broken("Helm has no such release"), "uninstalled" if record.uid else None)
        objects = contents.keyed(stored.objects())
        drifted = [line.key for line in await contents.changes(objects, objects) if line.action != "unchanged"]
        verdict = await contents.verdict(stored) if stored.status == "deployed" else Broken(f"it is {stored.status}")
        drift = f"changed: {some(drifted)}" if drifted else outside_change(stored, record)
        return Observed(record, {"status": stored.summary()}, verdict, drift)

    async def plan_removal(self, records: list[Record]) -> list[Step]:
        return await gather_all(map(self._plan_removal, records))

    async def _plan_removal(self, record: Record) -> Step:
        stored, contents = await self._read(record.key)
        if stored is None or not is_ours(stored, record, self.context.stack):
            return step_for("forget", record, note="it is not this stack's" if stored else "it is gone already")
        objects, step = contents.keyed(stored.objects()), step_for("delete", record)
        # Uninstalling would delete what another part of the program has taken over.
        if any(line.key in objects for other in self.context.steps.values() for line in other.lines):
            step.change.notes.append("only Helm's record of it, since its objects are in the program")
        else:
            step.detail, step.extra = Strays(self.context, record.key), await contents.changes(objects, {})
            step.extra += await step.detail.plan(step.extra, uninstalling=True)
            step.extra += contents.hook_lines(stored.hooks(), "pre-delete", "post-delete") * self._runs_hooks(record)
        return step

    def _runs_hooks(self, record: Record) -> bool:
        return self.context.settings.hooks and bool(record.data.get("hooks", True))

    async def remove(self, step: Step, *, wait: bool) -> None:
        client, key = self.context.clusters[step.key.cluster].client, step.key
        if step.detail is None:
            await records.retire(client, key.namespace, key.name)
        else:
            await step.detail.delete()
            flags = self._waiting(step, wait) | {"no-hooks": not self._runs_hooks(step.record)}
            await operations.uninstall(client, key.namespace, key.name, flags)


PROVIDER = Releases
