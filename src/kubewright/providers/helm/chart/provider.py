"""The provider of a Chart's two markers.

The `pre` marker runs the hooks that come before an install, upgrade or rollback and, when it is removed, the
post-delete ones. The `post` marker runs those that come after and, when it is removed, the pre-delete ones.
"""

from collections.abc import Iterable
from typing import TypeAlias

import msgspec
from msgspec.structs import replace

from kubewright.cluster.cluster import Cluster
from kubewright.contracts.provider import Outcomes, Provider
from kubewright.contracts.revisions import Kept, Revived
from kubewright.contracts.steps import Observed, Operation, Resource, Result, Step, Undo
from kubewright.contracts.view import ApplyIO, PlanView
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Done, Notice
from kubewright.graph.identity import Key, group_of
from kubewright.graph.kinds import CLAIM, VOLUME, Phase
from kubewright.graph.plan import Action
from kubewright.graph.values import Manifest
from kubewright.graph.words import first_few
from kubewright.helm import records as helm_records
from kubewright.helm.hooks import hooks_for, is_kept
from kubewright.providers.helm.chart import rollback
from kubewright.providers.helm.chart.lineage import staying_objects
from kubewright.providers.helm.chart.markers import (
    ChartData,
    HookObject,
    Marker,
    hooks_entry,
    marker_key,
    memory_entry,
    read_memory,
    release_and_time,
)
from kubewright.providers.helm.chart.run import NEVER_DELETED, HookRun
from kubewright.providers.helm.hook import Hook, placed, plan_hook, with_content
from kubewright.providers.object.apply import delete
from kubewright.providers.object.ownership import is_ours
from kubewright.readiness.verdict import Broken
from kubewright.ssa import managers
from kubewright.state.document import Record
from kubewright.tools.tasks import gather_all, gather_results

Hooks: TypeAlias = tuple[Hook, ...]

_DELETE_EVENTS = {"post": "pre-delete", "pre": "post-delete"}


class ChartHooks(Provider[Hooks]):
    def phase(self, record: Record) -> Phase:
        return Phase.WORKLOAD

    async def plan(self, wanted: list[Resource], view: PlanView) -> Outcomes[Hooks]:
        return await gather_results(_plan(view, resource) for resource in wanted)

    async def apply(self, step: Step[Hooks], io: ApplyIO) -> Result:
        assert step.resource
        cluster, namespace = io.cluster(step.key), step.key.namespace
        marker, data, run = msgspec.convert(step.resource.body, Marker), ChartData.of(step.record), HookRun(step, io)
        await run.run_all(step.payload)
        deleted = _places(hook for hook in step.payload if hook.key in run.deleted)
        data = replace(data, left=tuple(place for place in data.left if place not in deleted))
        if release_and_time(step.key)[1] == "pre":
            for event in _DELETE_EVENTS.values():
                if hooks := hooks_for(event, marker.hooks):
                    cluster.vault.put(hooks_entry(marker.release, namespace, event), hooks)
                else:
                    cluster.vault.drop(hooks_entry(marker.release, namespace, event))
        else:
            if data.retiring:
                release = helm_records.release_key(marker.release, namespace, cluster.name)
                if release not in io.records:  # A Release of this stack is retired when it is pruned.
                    await helm_records.retire(cluster.client, namespace, marker.release)
                io.emit(Done(release, "adopt"))
            if marker.notes.strip() and data.revision != marker.revision:
                io.emit(Notice(f"from the chart {marker.release}:\n{marker.notes.strip()}"))
            data = ChartData(installed=True, revision=marker.revision, left=data.left, number=marker.number)
        record = data.stored_in(step.record)
        if step.payload or any(hooks_for(event, marker.hooks) for event in _DELETE_EVENTS.values()):
            await io.save(record)
        return Result(record, None)

    async def plan_delete(self, records: list[Record], view: PlanView) -> list[Step[Hooks]]:
        return await gather_all(_plan_removal(view, record) for record in records)

    async def delete(self, step: Step[Hooks | None], io: ApplyIO, *, wait: bool) -> None:
        (release, time), cluster, hooks = release_and_time(step.key), io.cluster(step.key), step.payload or ()
        # The `pre` record is deleted last, so it takes on all that is left to clear.
        pre = io.records.get(marker_key(step.key, "pre"), step.record)
        left = _unique(ChartData.of(pre).left, ChartData.of(step.record).left, _places(hooks))
        io.remember(pre := ChartData(left=left).stored_in(pre))
        if hooks:
            await io.save()
            await HookRun(step, io).run_all(hooks)
        cluster.vault.drop(hooks_entry(release, step.key.namespace, _DELETE_EVENTS[time]))
        if hooks:
            await io.save()
        if time == "pre":
            leftovers = await _leftovers(io, cluster, pre)
            await gather_all(delete(step, leftover, io, wait=io.settings.wait) for leftover in leftovers)
            for operation in step.shown[len(hooks) :]:
                io.emit(Done(operation.key, "delete"))

    def forget(self, step: Step[Hooks | None], io: ApplyIO) -> None:
        """The generated values stay until the stack is destroyed, since a volume may outlive the chart."""
        if step.record.retain:
            return
        (release, time), cluster, namespace = release_and_time(step.key), io.cluster(step.key), step.key.namespace
        cluster.vault.drop(hooks_entry(release, namespace, _DELETE_EVENTS[time]))
        if time == "pre" and (memory := read_memory(cluster, release, namespace)):
            cluster.vault.drop(memory_entry(release, namespace))
            if memory.values:
                cluster.vault.put(memory_entry(release, namespace), memory.only_values().encode())

    def undo(self, step: Step[Hooks | None], before: Record | None, view: PlanView) -> Undo:
        """The chart no longer counts as installed or upgraded, so its hooks run on the next try. An adoption stands."""
        undo = super().undo(step, before, view)
        if any(operation.action == "adopt" for operation in step.operations):
            return undo
        current = view.records.get(step.key, step.record)
        return replace(undo, record=replace(ChartData.of(before), left=ChartData.of(current).left).stored_in(current))

    async def keep(self, resources: list[Resource], view: PlanView) -> list[Kept]:
        return [rollback.keep(marker, view) for marker in resources]

    async def revive(self, resources: list[Kept], view: PlanView) -> Revived:
        return await rollback.revive(resources, view)

    async def observe(self, records: list[Record], view: PlanView) -> list[Observed]:
        return [
            Observed(record, None, Broken("the chart's last run did not get to its end"))
            for record in records
            if release_and_time(record.key)[1] == "post" and not ChartData.of(record).revision
        ]


async def _plan(view: PlanView, resource: Resource) -> Step[Hooks]:
    key, marker, time = resource.key, msgspec.convert(resource.body, Marker), release_and_time(resource.key)[1]
    chart = marker.inherited or ChartData.of(view.records.get(marker_key(key, "post")))
    if adoption := marker.adoption:
        chart = ChartData(adoption.installed, marker.revision if adoption.same else "", retiring=True)
    has_changed = chart.revision != marker.revision
    verb = "rollback" if marker.is_rollback else "upgrade"
    event = f"{time}-{verb if chart.installed else 'install'}"
    hooks, operations = await _plan_hooks(view, key, hooks_for(event, marker.hooks) if has_changed else [], event)
    operations = [_with_news(operation, marker) for operation in with_content(operations, marker.hook_secrets)]
    left = (marker.inherited or ChartData.of(view.records.get(key))).left
    data = ChartData(left=_unique(left, _places(hooks)))
    if time == "post":
        data = replace(chart, revision="" if has_changed else chart.revision, left=data.left, number=marker.number)
        if chart.retiring:
            operations.append(_retirement(view, key, marker))
    action: Action = "run" if has_changed or chart.retiring or key not in view.records else "unchanged"
    own = Operation(action, key, resource.record.api_version, hidden=True)
    return Step(data.stored_in(resource.record), (own, *operations), hooks, resource, follows_ready=time == "post")


def _with_news(hook: Operation, marker: Marker) -> Operation:
    news = [new for new in marker.news if (new.kind, new.name) == (hook.key.kind, hook.key.name)]
    losses = tuple(new.loss for new in news if new.loss and hook.live)
    return replace(hook.with_notes(*(new.note for new in news)), losses=losses)


async def _plan_removal(view: PlanView, record: Record) -> Step[Hooks]:
    cluster, (release, time) = await view.connect(record.key.cluster), release_and_time(record.key)
    event = _DELETE_EVENTS[time]
    manifests = cluster.vault.get(hooks_entry(release, record.key.namespace, event)) or []
    markers = (view.records.get(marker_key(record.key, either)) for either in _DELETE_EVENTS)
    has_work = manifests or any(ChartData.of(marker).left for marker in markers)
    if has_work and (staying := await staying_objects(view, cluster, record)):
        if manifests:
            view.warn(f"the {event} hooks of {release} do not run, since these objects stay: {first_few(staying)}")
        return Step(record, (Operation("forget", record.key, record.api_version, hidden=True),), ())
    view.secrets.learn(manifests)
    hooks, operations = await _plan_hooks(view, record.key, manifests, event)
    if time == "pre":
        operations += await _leftovers(view, cluster, record)
    return Step(record, (Operation("delete", record.key, record.api_version, hidden=True), *operations), hooks)


async def _plan_hooks(
    view: PlanView, marker: Key, manifests: list[Manifest], event: str
) -> tuple[Hooks, list[Operation]]:
    hooks = []
    for manifest in manifests if view.settings.hooks else ():
        key, api, sent = placed(view.cluster(marker), manifest, marker.namespace)
        if api is None:
            raise KubewrightError(
                f"the cluster does not serve {key.kind} in {manifest['apiVersion']}",
                remedy="Install its CRD, or skip the hooks with --no-hooks.",
                subject=key._replace(part=event),
            )
        hooks.append(Hook(key, event, api, sent))

    async def plan(hook: Hook) -> Operation:
        operation = await plan_hook(view, hook)
        if hook.key in view.desired:  # It is an ordinary object too, whose own step answers for it.
            return replace(operation, live=None, deletes_live=False)
        if operation.live and is_ours(operation.live, view.records.get(hook.key), view.stack):
            operation = replace(operation, other_owner=None)  # It was an ordinary object until now.
        return replace(operation, deletes_live=False) if hook.key.group_kind in NEVER_DELETED else operation

    return tuple(hooks), await gather_all(map(plan, hooks))


async def _leftovers(view: PlanView, cluster: Cluster, pre: Record) -> list[Operation]:
    """Helm leaves all that hooks made. We leave only what holds data or others' objects, or asks to be kept."""

    async def deletion(place: HookObject) -> Operation | None:
        api_version, kind, namespace, name = place
        key = Key(group_of(api_version, kind), kind, namespace, name, cluster.name)
        if key in view.desired or key.group_kind in (*NEVER_DELETED, CLAIM, VOLUME):
            return None
        api = cluster.served(key, api_version)
        live = await cluster.client.get(api, namespace, name) if api else None
        if not live or is_kept(live) or view.stack.manager_for("hooks") not in managers.appliers(live):
            return None
        return Operation("delete", key, live["apiVersion"], live, notes=("a hook left it",), other_owner=None)

    places = _unique(ChartData.of(pre).left, ChartData.of(view.records.get(marker_key(pre.key, "post"))).left)
    return list(filter(None, await gather_all(map(deletion, places))))


def _retirement(view: PlanView, post: Key, marker: Marker) -> Operation:
    release = helm_records.release_key(marker.release, post.namespace, post.cluster)
    notes = ["Helm's record of it is deleted at the end, so that `helm uninstall` finds nothing"]
    if marker.adoption and marker.adoption.left and release not in view.records:
        notes.append(f"these are not in the chart as it renders now, and stay: {first_few(marker.adoption.left)}")
    return Operation(
        "adopt", release, "helm.sh/v3", notes=tuple(notes), other_owner="Helm" if marker.adoption else None
    )


def _places(hooks: Iterable[Hook]) -> tuple[HookObject, ...]:
    return tuple((hook.manifest["apiVersion"], hook.key.kind, hook.key.namespace, hook.key.name) for hook in hooks)


def _unique(*groups: tuple[HookObject, ...]) -> tuple[HookObject, ...]:
    return tuple(dict.fromkeys(place for group in groups for place in group))
