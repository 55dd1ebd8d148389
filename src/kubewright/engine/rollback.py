"""Undoing a run that failed: what it changed is restored, and what it created is deleted unless that loses data."""

from collections.abc import Collection
from itertools import groupby

from msgspec.structs import replace

from kubewright.engine.pruning import remove_all
from kubewright.engine.removals import guard, plan_removals
from kubewright.engine.reporting import Reporter
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Applied, Notice, Started
from kubewright.graph.identity import Key
from kubewright.graph.kinds import CRD, JOB, STATEFUL_SET, phase_of
from kubewright.graph.values import Manifest, dig
from kubewright.kube.apis import PODS
from kubewright.providers.base import Resource, Step
from kubewright.providers.context import Context, gather_all
from kubewright.providers.hooks.phases import Progress
from kubewright.providers.objects import claims, fields, ownership
from kubewright.providers.objects.describing import some
from kubewright.readiness.rollouts import is_current
from kubewright.readiness.rules import assess
from kubewright.readiness.status import is_observed
from kubewright.readiness.verdict import Ready
from kubewright.state.document import Record

_LEFT_ALONE = {JOB: "restoring a Job would run it again", CRD: "an older schema could drop its objects' fields"}


class Rollback:
    def __init__(self, context: Context, before: dict[Key, Record], found: dict[Key, Manifest | None]) -> None:
        """`before` are the records and `found` the live objects, as they were when the run began."""
        self._context, self._before, self._found = context, before, found
        self._reporter = Reporter(context)
        self._whole = True

    async def run(self, attempted: Collection[Key]) -> bool:
        """Whether all was undone."""
        context = self._context
        steps = [step for key, step in context.steps.items() if key in attempted]
        hooks = [step for step in context.steps.values() if step.record.type == "hooks"]
        context.emit(Notice("rolling back"))
        context.reset()
        self._reopen_charts(hooks)
        made, changed = [], []
        for step in steps:
            record = step.record
            is_new = step.key not in self._before if record.type == "patch" else step.action == "create"
            if is_new and record.type in ("object", "patch", "release"):
                made.append(record)
            elif record.type not in ("object", "patch") or self._found[step.key] is None:
                self._give_up([line.key for line in step.lines if line.action != "unchanged"], "it cannot be undone")
            elif step.key.group_kind in _LEFT_ALONE:
                self._give_up([step.key], _LEFT_ALONE[step.key.group_kind])
            else:
                changed.append(step)
        changed.sort(key=lambda step: phase_of(step.key))
        restored = []
        for _, together in groupby(changed, lambda step: phase_of(step.key)):
            restored += await gather_all(map(self._restore, together))
        await gather_all(self._await(step) for step in restored if step)
        await self._remove(made)
        self._whole &= not self._reporter.failed
        context.emit(Notice("rolled back" + ("" if self._whole else ", but for what is named above"), not self._whole))
        return self._whole

    def _reopen_charts(self, hooks: list[Step]) -> None:
        """A chart counts as installed or upgraded no longer, so its hooks run on the next try. An adoption stands."""
        for step in hooks:
            if all(line.action != "adopt" for line in step.extra):
                before = Progress.of(self._before.get(step.key))
                replace(before, left=Progress.of(step.record).left).write(step.record)

    def _give_up(self, keys: list[Key], why: str) -> None:
        if keys:
            self._whole = False
            self._context.emit(Notice(f"not rolled back: {some(keys)}: {why}", warning=True))

    def _former(self, step: Step) -> Resource:
        """The values that the object had, at the places that the stack held then or holds now."""
        old, stack = self._found[step.key], self._context.stack
        assert old and step.resource
        manager = stack.manager_for(step.key.part)
        trees = [fields.owned_by(one, manager) or {} for one in (old, step.live or old)]
        if step.record.type == "object" and not ownership.is_ours(old, self._before.get(step.key), stack):
            owners = ownership.former_owners(old, manager)
            trees += [entry.get("fieldsV1", {}) for entry in fields.entries(old) if entry["manager"] in owners]
            self._context.emit(Notice(f"{step.key} gets its former values back, and stays adopted", warning=True))
        trees = trees[:1] if step.record.type == "patch" else trees
        named: fields.Fields = {"f:apiVersion": {}, "f:kind": {}, "f:metadata": {"f:name": {}, "f:namespace": {}}}
        body = fields.project(old, fields.union([named, *trees]))
        if step.key.group_kind == STATEFUL_SET and step.extra:
            body["spec"]["volumeClaimTemplates"] = step.resource.body["spec"]["volumeClaimTemplates"]
            self._give_up([line.key for line in step.extra], "a claim cannot shrink")
        record = replace(step.record, api_version=old["apiVersion"], data=dict(step.record.data))
        options = replace(step.resource.options, replace_on_changes=(), force_conflicts=True)
        return Resource(body, record, options, step.resource.node)

    async def _restore(self, done: Step) -> Step | None:
        context, provider = self._context, self._context.provider(done.record.type)
        try:
            (step,) = await provider.plan([self._former(done)])
            await guard(context, [step])
            if step.change.data_loss:
                raise KubewrightError(f"that would lose {some(step.change.data_loss)}")
            if step.action != "unchanged":
                self._reporter.tell(step, Started)
                await provider.apply(step)
                self._reporter.tell(step, Applied)
        except KubewrightError as error:
            self._give_up([done.key], error.message)
            return None
        # The old digests say whether it is as the old program left it, which the next plan finds out.
        before = self._before.get(step.key) or replace(step.record, desired="")
        context.journal.records[step.key] = replace(before, uid=step.record.uid)
        return step if step.action != "unchanged" else None

    async def _await(self, step: Step) -> None:
        try:
            if step.key.group_kind == STATEFUL_SET:
                await self._free(step)
            waits = self._context.settings.wait and not step.record.skip_await
            self._reporter.done(step, await self._context.provider(step.record.type).ready(step) if waits else None)
        except KubewrightError as error:
            self._reporter.fail(step, error)

    async def _free(self, step: Step) -> None:
        """A StatefulSet never replaces the unready Pod that the failed run gave it."""
        context, key, cluster = self._context, step.key, self._context.clusters[step.key.cluster]
        await context.provider(step.record.type).until(step, is_observed, "its controller")
        assert step.live
        failed = dig(step.detail.live, "status", "updateRevision")
        for ordinal in claims.ordinals(step.live):
            pod = await cluster.client.get(PODS, key.namespace, f"{key.name}-{ordinal}")
            of_this_run = dig(pod, "metadata", "labels", "controller-revision-hash") == failed
            if pod and of_this_run and not (is_current(step.live, pod) or isinstance(assess(pod), Ready)):
                await cluster.client.delete(PODS, key.namespace, pod["metadata"]["name"], uid=pod["metadata"]["uid"])

    async def _remove(self, made: list[Record]) -> None:
        """What stays is kept in state, and makes its Namespace or CRD stay too."""
        context = self._context
        self._give_up([one.key for one in made if one.protect or one.retain], "it is protected or retained")
        made = [one for one in made if not (one.protect or one.retain)]
        try:
            while True:
                steps = await plan_removals(context, made)
                await guard(context, steps)
                if not (losing := [one.key for one in steps if any(line.data_loss for line in one.lines)]):
                    break
                self._give_up(losing, "deleting it would lose data")
                made = [record for record in made if record.key not in losing]
        except KubewrightError as error:
            return self._give_up([record.key for record in made], error.message)
        await remove_all(context, steps, self._reporter)
        gone = (record.key for record in made if record.key not in context.journal.records)
        context.journal.records |= {key: self._before[key] for key in gone if key in self._before}
        return None
