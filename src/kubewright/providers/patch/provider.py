"""The provider of patches. Every step is an `update` of the target: a patch neither creates nor deletes it."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from kubewright.cluster.reads import await_creation
from kubewright.contracts.provider import Outcomes
from kubewright.contracts.steps import Operation, Requirement, Resource, Result, Step, Undo, own_operation, plain_step
from kubewright.contracts.view import ApplyIO, PlanView
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.kinds import AUTOMATIC, namespace_key
from kubewright.graph.values import Manifest
from kubewright.kube.errors import ApiError
from kubewright.providers.object.live import ManifestProvider, locate
from kubewright.providers.object.misspelled import explained
from kubewright.providers.object.undo import restore
from kubewright.providers.patch.patcher import Patcher, target_of
from kubewright.ssa import compare, errors, managers, normalize, overrides
from kubewright.ssa.errors import Obstacle, Unchecked
from kubewright.state import digests
from kubewright.state.document import Record
from kubewright.tools.tasks import gather_all, gather_results


class Patches(ManifestProvider[None]):
    def manager(self, view: PlanView, key: Key) -> str:
        return view.stack.manager_for(key.part)

    async def plan(self, wanted: list[Resource], view: PlanView) -> Outcomes[None]:
        found = await self.read([resource.record for resource in wanted], view)
        return await gather_results(_plan(view, resource, found.get(resource.key)) for resource in wanted)

    async def plan_delete(self, records: list[Record], view: PlanView) -> list[Step[None]]:
        found = await self.read(records, view)
        return await gather_all(_plan_removal(view, record, found.get(record.key)) for record in records)

    async def apply(self, step: Step[None], io: ApplyIO) -> Result:
        assert step.resource
        key, (cluster, api) = step.key, locate(io, step.record)
        if step.live is None and target_of(key) not in io.desired:
            # A controller may need a moment to create it, as with a new Namespace's ServiceAccount.
            io.reporter(key)("waiting for its target to exist")
            await await_creation(cluster.client, api, key.namespace, key.name, io.timeout(step))
        if (live := await _write(step, io)) is None:
            raise _missing_target(step.resource)
        return Result(
            digests.in_sync(step.record, cluster.vault, step.resource.body, live, self.manager(io, key)), live
        )

    async def delete(self, step: Step[None], io: ApplyIO, *, wait: bool) -> None:
        await _write(step, io)

    def forget(self, step: Step[None], io: ApplyIO) -> None:
        if step.action == "forget" and not step.record.retain:
            Patcher(io, step.record, None).drop_unneeded_values(step.live)

    def undo(self, step: Step[None], before: Record | None, view: PlanView) -> Undo:
        if before is None:
            return Undo(delete=True)
        owned = managers.owned_by(step.live, self.manager(view, step.key)) if step.live else None
        return restore(step, [owned or {}])


async def _plan(view: PlanView, resource: Resource, live: Manifest | None) -> Step[None]:
    key, target, previous = resource.key, target_of(resource.key), view.records.get(resource.key)
    record = resource.record.with_secrets(view.secrets.shapes_in(resource.body))
    record = replace(record, after=(*record.after, target))
    patcher, vault = Patcher(view, record, resource), view.cluster(key).vault
    with _explained(key, resource):
        patcher.refuse_contradictions()
        if live is None or (view.is_pending(target) and view.steps[target].action in ("create", "replace")):
            return _step_for_coming_target(record, resource, patcher.manager)
        same_declaration = previous is not None and previous.desired == digests.of_desired(vault, resource.body, record)
        if previous and same_declaration and not digests.has_drifted(vault, live, previous, patcher.manager):
            operation = own_operation("unchanged", record, live)
        else:
            try:
                operation = await _dry_run(view, patcher, record, live)
            except ApiError as error:
                raise await explained(*locate(view, record), resource, error) from None
    if operation.action == "update" and not operation.diff and operation.intended and not operation.unchecked:
        before, after = (managers.owned_by(state, patcher.manager) for state in (live, operation.intended))
        if before != after or overrides.dropped(live, patcher.declared(locate(view, record)[1], live), patcher.manager):
            operation = operation.with_notes("no value changes, only which fields the patch owns")
        else:
            operation = replace(operation, action="unchanged")
    if operation.action == "unchanged":
        record = digests.in_sync(record, vault, resource.body, live, patcher.manager)
    elif previous and previous.uid not in ("", operation.uid):
        operation = operation.with_notes("its target was deleted and recreated")
    if same_declaration:
        operation = replace(operation, diff=compare.with_drift(operation.diff, live, {patcher.manager}))
    preview = None if operation.unchecked else operation.intended
    return Step(record, (replace(operation, declared=resource.body),), None, resource, preview, after=(target,))


def _step_for_coming_target(record: Record, resource: Resource, manager: str) -> Step[None]:
    target = target_of(record.key)
    empty = {"metadata": {"name": target.name, "namespace": target.namespace}}
    operation = replace(
        own_operation("update", record),
        intended=resource.body,
        declared=resource.body,
        diff=tuple(compare.locally(empty, resource.body, manager)),
        unchecked=Unchecked(Obstacle.NEW_TARGET),
    )
    is_automatic = target.namespace and (target.kind, target.name) in AUTOMATIC
    comes_with = (*resource.waits_for, *([namespace_key(target.namespace, target.cluster)] if is_automatic else []))
    requirement = Requirement(target, _missing_target(resource), comes_with)
    return Step(record, (operation,), None, resource, after=(target,), requires=(requirement,))


async def _dry_run(view: PlanView, patcher: Patcher, record: Record, live: Manifest) -> Operation:
    api = locate(view, record)[1]
    operation = replace(own_operation("update", record, live), conflicts=await patcher.conflicts(api, live))
    try:
        result = await patcher.dry_run(api, live)
        operation = replace(operation, intended=result, diff=tuple(compare.with_dry_run(live, result, {})))
    except ApiError as error:
        if (unchecked := errors.inconclusive(error, writing=view.settings.writing)) is None:
            raise
        sent = patcher.sent(api, live)
        diff = compare.locally(live, sent, patcher.manager)
        operation = replace(operation, intended=normalize.merged(live, sent), diff=tuple(diff), unchecked=unchecked)
    released = overrides.dropped(live, patcher.declared(api, live), patcher.manager)
    if not patcher.former_values(live).keys() >= set(released):
        return operation.with_notes("the vault lacks the former value of some fields, which stay as they are")
    return operation


async def _plan_removal(view: PlanView, record: Record, live: Manifest | None) -> Step[None]:
    patcher = Patcher(view, record, None)
    if live is None or managers.owned_by(live, patcher.manager) is None:
        return plain_step("forget", record, live, "it no longer owns any field" if live else "its target is gone")
    with _explained(record.key, None):
        operation = await _dry_run(view, patcher, record, live)
    notes = ("the patch is removed and the former values return; the object stays", *operation.notes)
    return Step(record, (replace(operation, notes=notes),), None)


async def _write(step: Step[None], io: ApplyIO) -> Manifest | None:
    async with io.lock(target_of(step.key)):
        with _explained(step.key, step.resource):
            return await Patcher(io, step.record, step.resource).write(locate(io, step.record)[1])


def _missing_target(resource: Resource) -> KubewrightError:
    return KubewrightError(
        "its target does not exist, and a patch never creates one",
        remedy="Check its name and namespace, or make the patch depend on what creates it.",
        subject=resource.key,
        source=resource.source,
    )


@contextmanager
def _explained(key: Key, resource: Resource | None) -> Iterator[None]:
    try:
        yield
    except KubewrightError as error:
        if isinstance(error, ApiError) and resource:
            raise errors.explain(error, key, resource.body, resource.source_of) from None
        raise error.about(key, resource.source if resource else None) from None
