"""The provider of Kubernetes objects."""

from collections.abc import Iterator

from msgspec.structs import replace

from kubewright.contracts.provider import Outcomes
from kubewright.contracts.revisions import Kept, Revived
from kubewright.contracts.steps import Observed, Operation, Resource, Result, Step, Undo, own_operation
from kubewright.contracts.view import ApplyIO, PlanView
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.kinds import DEPLOYMENT, JOB, NAMESPACE, SECRET, STATEFUL_SET
from kubewright.graph.values import Manifest, dig
from kubewright.graph.words import first_few
from kubewright.providers.object import apply, delete, ownership, strict, undo
from kubewright.providers.object.helm_handover import leave_release
from kubewright.providers.object.kinds import clusterrole, orphaned_pods, plan_object, statefulset
from kubewright.providers.object.kinds.autoscaled import Autoscalers, Scaling, after_autoscalers, ignoring_replicas
from kubewright.providers.object.live import ManifestProvider
from kubewright.providers.object.neighbours import Neighbours, surviving
from kubewright.providers.object.plan import is_failed_job, others_field_notes
from kubewright.providers.object.target import ObjectData, ObjectWrite, Target, with_data
from kubewright.readiness.status import is_terminating
from kubewright.ssa import additions, managers
from kubewright.ssa.fields import Leaf, tree_of
from kubewright.ssa.ignored import REPLICAS
from kubewright.state import digests
from kubewright.state.document import Record
from kubewright.tools.tasks import ended_on_exit, gather_all, gather_results


class Objects(ManifestProvider[ObjectWrite]):
    def manager(self, view: PlanView, key: Key) -> str:
        return view.stack.manager

    async def plan(self, wanted: list[Resource], view: PlanView) -> Outcomes[ObjectWrite | None]:
        autoscalers = Autoscalers(view)
        async with ended_on_exit(autoscalers.list_beside(_redeclared_workloads(view, wanted))) as listing:
            found = surviving(await self.read([resource.record for resource in wanted], view))
            await listing
        unchanged, candidates = [], []
        for resource in wanted:
            live, previous = found.get(resource.key), view.records.get(resource.key)
            scaling = Scaling()
            if autoscalers.is_declared_for(resource.key) or (previous and REPLICAS in previous.ignored):
                scaling = await autoscalers.scaling(resource.key, live)
            scaled = ignoring_replicas(resource) if scaling.is_automatic else resource
            if previous and not scaling.is_stopped and (step := _unchanged_by_digests(view, scaled, live, previous)):
                unchanged.append(step)
            else:
                candidates.append(resource)
        neighbours = Neighbours(view, {resource.key: found.get(resource.key) for resource in candidates})

        async def plan_candidate(resource: Resource) -> Step[ObjectWrite]:
            live = found.get(resource.key)
            scaling = (
                Scaling() if REPLICAS in resource.record.ignored else await autoscalers.scaling(resource.key, live)
            )
            target = _target(view, ignoring_replicas(resource) if scaling.is_automatic else resource, live)
            target = replace(target, is_stopped=scaling.is_stopped)
            if live and not is_terminating(live):
                target = replace(target, additions=_additions(view, resource, target.record, live))
            if target.other_owner and not view.settings.may_adopt(resource.options):
                # The ownership guard will refuse it, so a dry-run could only add noise.
                operation = Operation("adopt", target.key, target.api.api_version, live, other_owner=target.other_owner)
                return Step(target.record, (operation,), ObjectWrite(target, {}), target.resource)
            return after_autoscalers(_settle_empty_update(view, await plan_object(view, neighbours, target)), scaling)

        return [*unchanged, *await gather_results(map(plan_candidate, candidates))]

    async def observe(self, records: list[Record], view: PlanView) -> list[Observed]:
        found, autoscalers = await super().observe(records, view), Autoscalers(view)

        async def with_additions(observed: Observed) -> Observed:
            record, live = observed.record, observed.live
            paths = strict.added_paths(record, live, view.stack.manager) if live and not observed.drift else []
            if REPLICAS in paths and await autoscalers.is_autoscaled(record.key, live):
                paths.remove(REPLICAS)
            return replace(observed, drift=f"added by hand: {first_few(paths)}") if paths else observed

        return await gather_all(map(with_additions, found)) if view.settings.strict else found

    async def plan_delete(self, records: list[Record], view: PlanView) -> list[Step[None]]:
        found = await self.read(records, view)
        removals = [delete.removal(view, record, found.get(record.key)) for record in records]
        operations = await delete.dry_run_deletes(view, removals)
        records = clusterrole.with_delete_order(records, found)
        return [
            Step(record, (orphaned_pods.with_sweep(view.cluster(record.key), operation),), None)
            for record, operation in zip(records, operations, strict=True)
        ]

    async def apply(self, step: Step[ObjectWrite], io: ApplyIO) -> Result:
        await leave_release(step, io)
        live, target = await apply.write(step, io), step.payload.target
        record = digests.in_sync(step.record, io.cluster(step.key).vault, target.resource.body, live, target.manager)
        record = strict.with_filled_paths(record, target.resource, live, target.manager)
        is_awaited = io.settings.wait and not record.skip_await
        return Result(record if is_awaited else _with_ttl_mark(record, live), live)

    async def delete(self, step: Step[ObjectWrite | None], io: ApplyIO, *, wait: bool) -> None:
        if step.live:
            await apply.delete(step, step.own, io, wait=wait)
            await clusterrole.sweep(io.cluster(step.key), step.key, step.live)
        await orphaned_pods.sweep(io.cluster(step.key), step.key)

    async def ready(self, step: Step[ObjectWrite | None], result: Result, io: ApplyIO) -> Result:
        if result.live and ObjectData.of(result.record).collected:
            io.remember(with_data(result.record, collected=False))  # Until it has succeeded, it may yet fail.
        result = await super().ready(step, result, io)
        return replace(result, record=_with_ttl_mark(result.record, result.live))

    def undo(self, step: Step[ObjectWrite | None], before: Record | None, view: PlanView) -> Undo:
        if step.action == "create" or step.live is None or step.payload is None:
            return Undo(delete=True)
        target, result = step.payload.target, view.results.get(step.key)
        written = (result and result.live) or step.live
        owned = [managers.owned_by(live, target.manager) or {} for live in (step.live, written)]
        owned += [
            entry.get("fieldsV1", {}) for entry in managers.entries(step.live) if entry["manager"] in target.former
        ]
        owned.append(tree_of(target.additions))
        warning = f"{step.key} gets its former values back, and stays adopted" if target.other_owner else None
        return replace(undo.restore(step, owned), warning=warning)

    async def revive(self, resources: list[Kept], view: PlanView) -> Revived:
        from kubewright.providers.object.irreversible import held_back

        held: dict[Key, tuple[Manifest, str]] = {}
        for cluster in {view.cluster(kept.key) for kept in resources}:
            earlier = {kept.key: kept.body for kept in resources if kept.key.cluster == cluster.name}
            held |= await held_back(cluster, earlier, view.records)
        forms = [replace(kept, body=held[kept.key][0]) if kept.key in held else kept for kept in resources]
        return Revived(forms, [caveat for _, caveat in held.values()])

    async def after_restore(self, step: Step[ObjectWrite | None], result: Result, io: ApplyIO) -> Result:
        if step.key.group_kind != STATEFUL_SET:
            return result
        return replace(result, live=await statefulset.delete_stuck_pods(step, result, io))


def _redeclared_workloads(view: PlanView, wanted: list[Resource]) -> Iterator[Key]:
    """The recorded Deployments and StatefulSets that the digests will not show to be unchanged."""
    for resource in wanted:
        if resource.key.group_kind in (DEPLOYMENT, STATEFUL_SET) and (previous := view.records.get(resource.key)):
            vault = view.cluster(resource.key).vault
            if previous.desired != digests.of_desired(vault, resource.body, resource.record):
                yield resource.key


def _unchanged_by_digests(
    view: PlanView, resource: Resource, live: Manifest | None, previous: Record
) -> Step[None] | None:
    """The step of an object whose digests show that it needs nothing, and so no request of its own."""
    vault, manager = view.cluster(resource.key).vault, view.stack.manager
    if previous.desired != digests.of_desired(vault, resource.body, resource.record):
        return None
    if live and is_failed_job(resource.record, live):
        return None
    if live is None or is_terminating(live):
        if not ObjectData.of(previous).collected:
            return None
        live = None
    elif digests.has_drifted(vault, live, previous, manager) or _additions(view, resource, previous, live):
        return None
    record = replace(
        resource.record.with_secrets(previous.secret),
        uid=previous.uid,
        desired=previous.desired,
        live=previous.live,
        placeholders=previous.placeholders,
        resource_version=previous.resource_version,
        data=previous.data,
    )
    record = strict.with_filled_paths(record, resource, live, manager) if live else record
    notes = others_field_notes(resource, live, manager) if live else ()
    return Step(record, (own_operation("unchanged", record, live, *notes),), None, resource)


def _additions(view: PlanView, resource: Resource, record: Record, live: Manifest) -> frozenset[Leaf]:
    return strict.to_remove(resource, record, live, view.stack.manager) if view.settings.strict else frozenset()


def _target(view: PlanView, resource: Resource, live: Manifest | None) -> Target:
    """Find out whose the live object is."""
    key, record, stack, previous = resource.key, resource.record, view.stack, view.records.get(resource.key)
    api = view.cluster(key).api(record.api_version, key.kind)
    if api is None:
        raise KubewrightError(
            "its CRD has just been deleted", remedy="Run the command again.", subject=key, source=resource.source
        )
    if key.group_kind != SECRET:  # State keeps where secrets stand, so that their old values stay masked.
        record = record.with_secrets(view.secrets.shapes_in(resource.body))
    existing = None if is_terminating(live) else live
    borrowed = key.group_kind == NAMESPACE and _is_borrowed(view, key, existing, previous)
    target = Target(resource, api, live, previous, stack.manager, None if borrowed else stack.applyset_id)
    if existing and not borrowed and ownership.is_our_hook(existing, stack):
        record = replace(record, uid=existing["metadata"]["uid"])
        target = replace(target, former=frozenset([stack.manager_for("hooks")]))
    elif existing and clusterrole.was_written_back(key, existing):
        target = replace(target, yielding=frozenset([clusterrole.CONTROLLER]))
    elif existing and not (borrowed or ownership.is_ours(existing, previous, stack)):
        former = ownership.former_managers(existing, stack.manager)
        target = replace(target, other_owner=ownership.owner_of(existing), former=former)
    elif existing:
        record = replace(record, uid=existing["metadata"]["uid"])
    record = with_data(record, borrowed=True) if borrowed else record
    return replace(target, resource=replace(resource, record=record), from_chart=delete.is_from_chart(record))


def _is_borrowed(view: PlanView, namespace: Key, live: Manifest | None, previous: Record | None) -> bool:
    if live is None:
        return namespace.name == view.stack.namespace
    if managers.stack_label(live) == view.stack.applyset_id:
        return False
    was_created_here = previous and previous.uid and not ObjectData.of(previous).borrowed
    return not (was_created_here and ownership.is_ours(live, previous, view.stack))


def _settle_empty_update(view: PlanView, step: Step[ObjectWrite]) -> Step[ObjectWrite]:
    """Decide whether an update needs a write, and say why where its diff does not show that."""
    target, operation, live, preview = step.payload.target, step.own, step.live, step.preview
    if step.action not in ("update", "replace") or live is None or target.other_owner:
        return step
    vault, manager, previous = view.cluster(step.key).vault, target.manager, target.previous
    same_declaration = digests.is_declared_as(previous, vault, target.resource.body, step.record)
    if operation.diff or step.action == "replace":
        was_in_sync = previous and previous.desired == digests.of_desired(vault, target.resource.body, step.record)
        is_unexplained = was_in_sync and operation.diff and not any(field.drift for field in operation.diff)
        return step.with_own(operation.with_notes("it was changed outside kubewright")) if is_unexplained else step
    if step.payload.work.is_due:
        return step
    if target.additions:
        paths = first_few(additions.spelled(target.additions))
        return step.with_own(operation.with_notes(f"no value changes: what was set by hand is the default for {paths}"))
    if preview is None:
        return step if view.settings.writing else step.with_own(replace(operation, action="unchanged", unchecked=None))
    same_fields = managers.owned_by(live, manager) == managers.owned_by(preview, manager)
    if managers.stack_label(live) == managers.stack_label(preview) and (same_fields or same_declaration):
        record = digests.in_sync(step.record, vault, target.resource.body, live, manager)
        record = strict.with_filled_paths(record, target.resource, live, manager)
        return replace(step.with_own(replace(operation, action="unchanged")), record=record)
    if ObjectData.of(step.record).borrowed and not previous and view.settings.may_adopt(step.options):
        operation = replace(operation, action="adopt")
        return step.with_own(operation.with_notes("it existed before the stack, which will never delete it"))
    return step.with_own(operation.with_notes("no value changes, only which fields the stack owns"))


def _with_ttl_mark(record: Record, live: Manifest | None) -> Record:
    """A Job with a time to live may vanish from now on, and is then not created again."""
    has_ttl = record.key.group_kind == JOB and dig(live, "spec", "ttlSecondsAfterFinished") is not None
    return with_data(record, collected=True) if has_ttl else record
