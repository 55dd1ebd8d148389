"""The provider of a chart's hooks.

The `pre` resource runs the pre-install or pre-upgrade hooks and, when it is removed, the post-delete ones. The `post`
resource runs the post-install or post-upgrade hooks and, when it is removed, the pre-delete ones.
"""

import msgspec

from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Done
from kubewright.graph.identity import Key
from kubewright.graph.kinds import CLAIM, VOLUME, Phase
from kubewright.graph.plan import Change
from kubewright.graph.values import Manifest
from kubewright.helm import records as helm_records
from kubewright.helm.hooks import hooks_for, is_kept
from kubewright.providers.base import Observed, Provider, Resource, Step, step_for
from kubewright.providers.cluster import Cluster
from kubewright.providers.context import gather_all
from kubewright.providers.hooks.phases import Phases, Progress, hooks_entry, hooks_key, memory_entry
from kubewright.providers.hooks.running import NEVER_DELETED, Hook, leftover, run_all
from kubewright.providers.objects.describing import some
from kubewright.readiness.verdict import Broken
from kubewright.state.document import Record

_DELETE_EVENTS = {"post": "pre-delete", "pre": "post-delete"}


def _parts(key: Key) -> tuple[str, str]:
    """The release's name, and `pre` or `post`."""
    release, _, time = key.name.rpartition(".")
    return release, time


class Hooks(Provider):
    def phase(self, record: Record) -> Phase:
        return Phase.WORKLOAD

    async def plan(self, resources: list[Resource]) -> list[Step]:
        return await gather_all(map(self._plan, resources))

    async def _plan(self, resource: Resource) -> Step:
        key, records = resource.key, self.context.journal.records
        phases, time = msgspec.convert(resource.body, Phases), _parts(key)[1]
        chart = Progress.of(records.get(hooks_key(phases.release, key.namespace, key.cluster, "post")))
        may_adopt = bool(self.context.settings.adopt or resource.options.adopt)
        if adoption := phases.adoption:
            if not may_adopt:
                raise KubewrightError(
                    f"Helm keeps a release {phases.release} in the namespace {key.namespace}",
                    remedy="Pass --adopt to take it over, or give the chart another name.",
                )
            chart = Progress(adoption.installed, phases.revision if adoption.same else "", retiring=True)
        changed = chart.revision != phases.revision
        step = step_for("run" if changed or chart.retiring or key not in records else "unchanged", resource)
        step.hidden, step.follows_ready = True, time == "post"
        event = f"{time}-{'upgrade' if chart.installed else 'install'}"
        hooks = await self._checked(step, hooks_for(event, phases.hooks) if changed else [], event, may_adopt)
        progress = Progress(left=_with_places(Progress.of(records.get(key)).left, hooks))
        if time == "post":
            progress = msgspec.structs.replace(chart, revision="" if changed else chart.revision, left=progress.left)
            step.extra += [_retirement(key, phases)] * chart.retiring
        progress.write(step.record)
        return step

    async def _checked(self, step: Step, manifests: list[Manifest], event: str, may_adopt: bool) -> list[Hook]:
        """Also makes them the step's work."""
        cluster = await self.context.clusters.recorded(step.key.cluster)
        manifests = manifests if self.context.settings.hooks else []
        step.detail = hooks = [Hook(self.context, cluster, one, step.key.namespace, event) for one in manifests]
        await gather_all(hook.check(may_adopt) for hook in hooks)
        step.extra = [hook.change for hook in hooks]
        return hooks

    async def apply(self, step: Step) -> None:
        assert step.resource
        cluster, namespace = self.context.clusters[step.key.cluster], step.key.namespace
        phases, progress = msgspec.convert(step.resource.body, Phases), Progress.of(step.record)
        await run_all(self.context, step, step.detail)
        gone = {hook.place for hook in step.detail if hook.gone}
        progress.left = [place for place in progress.left if place not in gone]
        if _parts(step.key)[1] == "pre":
            for event in _DELETE_EVENTS.values():
                cluster.vault.put(hooks_entry(phases.release, namespace, event), hooks_for(event, phases.hooks))
        else:
            if progress.retiring:
                await helm_records.retire(cluster.client, namespace, phases.release)
                self.context.emit(Done(step.extra[-1].key, "adopt"))
            progress = Progress(True, phases.revision, left=progress.left)
        progress.write(step.record)
        if step.detail or any(hooks_for(event, phases.hooks) for event in _DELETE_EVENTS.values()):
            await self.context.save()

    async def plan_removal(self, records: list[Record]) -> list[Step]:
        return await gather_all(map(self._plan_removal, records))

    async def _plan_removal(self, record: Record) -> Step:
        cluster, (release, time) = await self.context.clusters.recorded(record.key.cluster), _parts(record.key)
        step = step_for("delete", record)
        step.hidden = True
        event = _DELETE_EVENTS[time]
        manifests = cluster.vault.get(hooks_entry(release, record.key.namespace, event)) or []
        self.context.secrets.learn(manifests)
        await self._checked(step, manifests, event, may_adopt=False)
        if time == "pre":
            left = await self._leftovers(cluster, record)
            step.extra += [Change("delete", key, live["apiVersion"], notes=["a hook left it"]) for key, live in left]
        return step

    async def _leftovers(self, cluster: Cluster, pre: Record) -> list[tuple[Key, Manifest]]:
        """Helm leaves them all. We leave those that hold data or others' objects, or ask to be kept."""
        places = Progress.of(pre).left
        places += Progress.of(self.context.journal.records.get(_twin(pre.key))).left
        found = await gather_all(leftover(self.context, cluster, place) for place in dict.fromkeys(places))
        spared = (*NEVER_DELETED, CLAIM, VOLUME)
        return [(key, live) for key, live in filter(None, found) if key.group_kind not in spared and not is_kept(live)]

    async def remove(self, step: Step, *, wait: bool) -> None:
        context, (release, time) = self.context, _parts(step.key)
        cluster, namespace = context.clusters[step.key.cluster], step.key.namespace
        # The `pre` record goes last, so it takes on all that is to be cleared.
        pre = step.record if time == "pre" else context.journal.records.get(_twin(step.key), step.record)
        Progress(left=_with_places(Progress.of(pre).left + Progress.of(step.record).left, step.detail)).write(pre)
        if step.detail:
            await context.save()
            await run_all(context, step, step.detail)
        cluster.vault.drop(hooks_entry(release, namespace, _DELETE_EVENTS[time]))
        if step.detail:
            await context.save()
        if time == "pre":
            await gather_all(self._delete(cluster, step, *one) for one in await self._leftovers(cluster, pre))
            for change in step.extra[len(step.detail) :]:
                context.emit(Done(change.key, "delete"))
            cluster.vault.drop(memory_entry(release, namespace))

    async def _delete(self, cluster: Cluster, step: Step, key: Key, live: Manifest) -> None:
        api = cluster.served(key, live["apiVersion"])
        assert api
        lingering = await cluster.client.delete(api, key.namespace, key.name, uid=live["metadata"]["uid"])
        if lingering and self.context.settings.wait:
            await cluster.waiter.gone(
                api, lingering, timeout=self.context.timeout(step), report=self.context.reporter(key)
            )

    async def observe(self, records: list[Record]) -> list[Observed]:
        unfinished = (one for one in records if _parts(one.key)[1] == "post" and not Progress.of(one).revision)
        return [Observed(record, None, Broken("the chart's last run did not get to its end")) for record in unfinished]


def _twin(key: Key) -> Key:
    release, time = _parts(key)
    return hooks_key(release, key.namespace, key.cluster, "post" if time == "pre" else "pre")


def _with_places(places: list[tuple[str, str, str, str]], hooks: list[Hook]) -> list[tuple[str, str, str, str]]:
    return list(dict.fromkeys([*places, *(hook.place for hook in hooks)]))


def _retirement(key: Key, phases: Phases) -> Change:
    notes = ["Helm's record of it is deleted at the end, so that `helm uninstall` finds nothing"]
    if phases.adoption and phases.adoption.left:
        notes.append(f"these are not in the chart as it renders now, and stay: {some(phases.adoption.left)}")
    return Change("adopt", key._replace(kind="Release", name=phases.release), "helm.sh/v3", notes=notes)


PROVIDER = Hooks
