"""The provider of patches: some fields of an object, held under a field manager of their own and given back after."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from kubewright.graph.errors import KubewrightError, Problems
from kubewright.graph.identity import Key
from kubewright.graph.secrets import secret_shapes
from kubewright.graph.values import Manifest
from kubewright.kube.errors import ApiError
from kubewright.providers.base import Resource, Step, step_for
from kubewright.providers.context import Context, gather_all
from kubewright.providers.objects import claims, describing, digests, fields, lending, refusals
from kubewright.providers.objects.observing import existing
from kubewright.providers.objects.patching import Patching, target_of
from kubewright.providers.objects.provider import Objects
from kubewright.state.document import Record


class Patches(Objects):
    """Every step is an `update` of the target: a patch neither creates nor deletes it."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._turns: dict[Key, asyncio.Lock] = defaultdict(asyncio.Lock)

    def manager_of(self, record: Record) -> str:
        return self.context.stack.manager_for(record.key.part)

    async def plan(self, resources: list[Resource]) -> list[Step]:
        found = await self._read([resource.record for resource in resources])
        return await gather_all(self._decide(resource, found.get(resource.key)) for resource in resources)

    async def _decide(self, resource: Resource, live: Manifest | None) -> Step:
        record, target = resource.record, target_of(resource.key)
        step = step_for("update", resource, live)
        patching = step.detail = Patching(self.context, record, resource)
        previous, vault = patching.previous, patching.cluster.vault
        record.after += (target,)
        record.secret = tuple(sorted({*record.secret, *self.context.secrets.shapes_in(resource.body)}))
        async with _explaining(step):
            patching.refuse_rivalry()
            made = self.context.steps.get(target)
            if live is None or (made and made.action in ("create", "replace") and not made.applied):
                step.live, step.change.unchecked = None, "its target comes in this run"
                self._describe(step, {"metadata": {"name": target.name, "namespace": target.namespace}}, resource.body)
                return step
            desired = digests.of_desired(vault, resource.body, record)
            as_before = previous is not None and previous.desired == desired
            if previous and as_before and not digests.has_drifted(vault, live, previous, patching.manager):
                step.change.action = "unchanged"
            else:
                await self._check(step, live, drift=as_before)
        if step.action == "unchanged":
            digests.remember(vault, record, desired, live, patching.manager)
        elif previous and previous.uid not in ("", live["metadata"]["uid"]):
            step.change.notes.append("its target was deleted and made again")
        return step

    async def _check(self, step: Step, live: Manifest, *, drift: bool = False) -> None:
        patching: Patching = step.detail
        api, manager = self._place(step.record)[1], patching.manager
        form = patching.form(api, live)
        try:
            step.preview = await patching.preview(api, live)
        except ApiError as error:
            read_only = refusals.may_not_write(error) and not self.context.settings.writing
            step.change.unchecked = "you may not write it" if read_only else refusals.cannot_be_checked(error)
            if not step.change.unchecked:
                raise
        self._describe(step, live, lending.restoring(live, form, manager, patching.loans(live)), drift=drift)
        step.change.data_loss += claims.scaled_away(step.key, live, step.preview or live)
        dropped = lending.dropped(live, form, manager)
        if not set(dropped) <= patching.loans(live).keys():
            step.change.notes.append("the vault lacks the former value of some fields, which stay as they are")
        if step.resource and step.preview and not step.change.diff:
            if dropped or fields.owned_by(live, manager) != fields.owned_by(step.preview, manager):
                step.change.notes.append("no value changes, only which fields the patch holds")
            else:
                step.change.action = "unchanged"

    def _describe(self, step: Step, live: Manifest, form: Manifest, *, drift: bool = False) -> None:
        patching: Patching = step.detail
        found = (
            describing.compare(live, step.preview, {})
            if step.preview
            else describing.compare_locally(live, form, patching.manager)
        )
        shapes = {*step.record.secret, *(patching.previous.secret if patching.previous else ())}
        shapes |= self.context.secrets.shapes_in(describing.comparable(live)) | secret_shapes(step.key.group_kind)
        shapes = set() if self.context.settings.show_secrets else shapes
        step.change.diff = (
            describing.attributed(found, live, {patching.manager}, shapes)
            if drift
            else [difference.shown(shapes) for difference in found]
        )

    async def plan_removal(self, records: list[Record]) -> list[Step]:
        found = await self._read(records)
        return await gather_all(self._decide_removal(record, found.get(record.key)) for record in records)

    async def _decide_removal(self, record: Record, live: Manifest | None) -> Step:
        patching = Patching(self.context, record, None)
        if live is None or fields.owned_by(live, patching.manager) is None:
            patching.close_loans(live)
            return step_for("forget", record, live, "it holds no field any longer" if live else "its target is gone")
        if record.protect:
            remedy = "Turn `protect` off, run `up`, and then try again."
            raise KubewrightError("it is protected, and would be removed", remedy=remedy, subject=record.key)
        step = step_for("update", record, live, "the patch is removed and the former values return; the object stays")
        step.detail = patching
        async with _explaining(step):
            await self._check(step, live)
        return step

    async def apply(self, step: Step) -> None:
        assert step.resource
        patching: Patching = step.detail
        if step.live is None and target_of(step.key) not in self.context.desired:
            # A controller may need a moment to make it, as with a new Namespace's ServiceAccount.
            self.context.reporter(step.key)("waiting for its target to exist")
            (cluster, api), key = self._place(step.record), step.key
            await existing(cluster.client, api, key.namespace, key.name, self.context.timeout(step))
        if (live := await self._write(step)) is None:
            raise missing_target(step.resource)
        step.live, vault = live, patching.cluster.vault
        desired = digests.of_desired(vault, step.resource.body, step.record)
        digests.remember(vault, step.record, desired, live, patching.manager)

    async def remove(self, step: Step, *, wait: bool) -> None:
        await self._write(step)

    async def _write(self, step: Step) -> Manifest | None:
        patching: Patching = step.detail
        async with self._turns[target_of(step.key)], _explaining(step):
            return await patching.write(self._place(step.record)[1])


def missing_target(resource: Resource) -> KubewrightError:
    return KubewrightError(
        "its target does not exist, and a patch never creates one",
        remedy="Check its name and namespace, or make the patch depend on what creates it.",
        subject=resource.key,
        source=resource.source,
    )


@asynccontextmanager
async def _explaining(step: Step) -> AsyncIterator[None]:
    try:
        yield
    except KubewrightError as error:
        if isinstance(error, ApiError) and step.resource:
            raise Problems(refusals.explain(step.resource, error)) from None
        raise error.about(step.key, step.change.source) from None


PROVIDER = Patches
