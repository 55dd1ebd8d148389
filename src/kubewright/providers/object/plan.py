"""Deciding what one object needs, and having the server check it by dry-run."""

from collections.abc import Collection, Iterable

from msgspec import Struct
from msgspec.structs import replace

from kubewright.cluster import writes
from kubewright.cluster.dry_runs import dry_run_update, find_conflicts
from kubewright.contracts.steps import Operation, Resource, Step
from kubewright.contracts.view import PlanView
from kubewright.graph import fieldpath
from kubewright.graph.diff import Difference, same
from kubewright.graph.errors import KubewrightError
from kubewright.graph.kinds import JOB, crd_key, is_built_in
from kubewright.graph.plan import Action
from kubewright.graph.values import Manifest
from kubewright.graph.words import first_few
from kubewright.kube.errors import ApiError
from kubewright.providers.object import strict
from kubewright.providers.object.inconclusive import PartialCheck, namespace_requirement
from kubewright.providers.object.misspelled import explained
from kubewright.providers.object.neighbours import Neighbours
from kubewright.providers.object.recreate import check_recreate
from kubewright.providers.object.target import KindWork, ObjectWrite, Target
from kubewright.readiness.rules import assess
from kubewright.readiness.status import is_terminating
from kubewright.readiness.verdict import Broken
from kubewright.ssa import additions, ceded, compare, errors, ignored, managers, manual_edits, normalize, takeover
from kubewright.ssa.errors import Obstacle, Unchecked
from kubewright.ssa.fields import Leaf
from kubewright.state.document import Record

IMMUTABLE = "cannot be changed"


class DryRun(Struct, frozen=True):
    result: Manifest
    manual_edits: frozenset[Leaf] = frozenset()
    """Fields that must be taken over before the real apply, so that it removes them."""


def is_failed_job(record: Record, live: Manifest) -> bool:
    return record.key.group_kind == JOB and not record.skip_await and isinstance(assess(live), Broken)


def others_field_notes(resource: Resource, live: Manifest, manager: str, former: Collection[str] = ()) -> list[str]:
    """Describe what other managers set, and the stack leaves in place."""
    key, owners = resource.key, {manager, *former}
    if all(entry.get("manager") in owners for entry in managers.entries(live)):
        return []
    declared = normalize.for_apply(key, normalize.with_empty_texts(key, resource.body))
    return [*ceded.notes(key, declared, live, owners), *compare.manual_field_notes(live, declared, manager, former)]


class ObjectPlanner:
    """Subclasses add what a kind needs. The step is an update even where its diff is empty: the caller decides that."""

    def __init__(self, view: PlanView, neighbours: Neighbours, target: Target) -> None:
        self.view, self.neighbours, self.target = view, neighbours, target
        self.key, self.api, self.manager = target.key, target.api, target.manager
        self.cluster = view.cluster(target.key)
        self.client = self.cluster.client

    async def plan(self) -> Step[ObjectWrite]:
        live = self.target.live
        try:
            return await (self.create() if live is None or is_terminating(live) else self.update(live))
        except ApiError as error:
            raise await explained(self.cluster, self.api, self.target.resource, error) from None
        except KubewrightError as error:
            raise error.about(self.key, self.target.resource.source) from None

    def work(self) -> KindWork:
        return KindWork()

    async def inconclusive(self, check: PartialCheck, error: ApiError) -> Unchecked:
        """Return why this dry-run error is inconclusive; otherwise re-raise it."""
        return await check.after(error)

    async def create(self) -> Step[ObjectWrite]:
        target, work = self.target, self.work()
        manifest = work.manifest(target, None)
        operation = Operation("create", self.key, self.api.api_version, target.live, manifest, other_owner=None)
        check = PartialCheck(self.view, self.neighbours, target, manifest)
        if target.live:
            operation = replace(operation, unchecked=Unchecked(Obstacle.TERMINATING))
        else:
            try:
                unchecked = await check.of_create()
            except ApiError as error:
                unchecked = await self.inconclusive(check, error)
            was_deleted = target.previous and target.previous.uid
            notes = ("it was deleted outside kubewright",) if was_deleted else ()
            operation = replace(operation, unchecked=unchecked, notes=notes)
        return replace(self.step(operation, ObjectWrite(target, manifest, work=work)), preview=check.result)

    async def update(self, live: Manifest) -> Step[ObjectWrite]:
        target, manifest = self.target, self.work().manifest(self.target, live)
        yielding = target.former | target.yielding
        conflicts = await find_conflicts(self.client, self.api, manifest, live, self.manager, yielding)
        step = await self._update_or_replace(live, ObjectWrite(target, manifest, conflicts.force, work=self.work()))
        return step.with_own(replace(step.own, conflicts=conflicts.fields))

    async def _update_or_replace(self, live: Manifest, write: ObjectWrite) -> Step[ObjectWrite]:
        manifest = write.manifest
        try:
            dry_run = await self.dry_run(live, manifest)
        except ApiError as refusal:
            error = await self._error_without_removals(live, manifest, refusal)
            if immutable := errors.immutable_fields(self.key.group_kind, error):
                return await self.replace(live, immutable)
            unchecked = await self.inconclusive(PartialCheck(self.view, self.neighbours, self.target, manifest), error)
            intended = normalize.merged(additions.removed_from(live, self.target.additions), manifest)
            operation = self.change("update", live, intended, self.estimated_diff(live, manifest))
            force = write.force or self.view.settings.may_force(self.target.resource.options)
            return self.step(replace(operation, unchecked=unchecked), replace(write, force=force))
        result = dry_run.result
        if result["metadata"]["resourceVersion"] != live["metadata"]["resourceVersion"]:
            live = await self.client.get(self.api, self.key.namespace, self.key.name) or live
        if step := await self.replace_if_needed(live, manifest, result):
            return step
        operation = self.change("update", live, result, compare.with_dry_run(live, result, manifest))
        operation = operation.with_notes(
            *others_field_notes(self.target.resource, result, self.manager, self.target.former)
        )
        if dry_run.manual_edits:
            write = replace(write, manual_edits=dry_run.manual_edits, force=True)
        return replace(self.step(operation, write), preview=result)

    async def _error_without_removals(self, live: Manifest, manifest: Manifest, refusal: ApiError) -> ApiError:
        """Return what the server says to the manifest alone. An object is never replaced only for --strict."""
        if not (self.target.additions and refusal.status == 422):
            return refusal
        lenient = type(self)(self.view, self.neighbours, replace(self.target, additions=frozenset()))
        try:
            await lenient.dry_run(live, manifest)
        except ApiError as error:
            return error
        raise strict.cannot_remove(self.target.additions, refusal)

    def estimated_diff(self, live: Manifest, manifest: Manifest) -> list[Difference]:
        remaining = additions.removed_from(live, self.target.additions)
        return [*compare.locally(remaining, manifest, self.manager), *compare.with_dry_run(live, remaining, {})]

    async def dry_run(self, live: Manifest, manifest: Manifest) -> DryRun:
        try:
            return DryRun(await self._dry_run_apply(live, manifest))
        except ApiError as error:
            taken = manual_edits.in_the_way(live, error)
            if not taken or errors.immutable_fields(self.key.group_kind, error):
                raise
        remaining = additions.removed_from(live, self.target.additions)
        after = manual_edits.applied_without(remaining, manifest, taken, self.target.managers)
        result = await dry_run_update(self.client, self.api, live, after, self.manager)
        result["metadata"]["managedFields"] = manual_edits.taken_over(live, taken, self.manager)
        return DryRun(result, taken)

    async def _dry_run_apply(self, live: Manifest, manifest: Manifest) -> Manifest:
        """Where former managers' fields are removed, a second dry-run shows what the server defaults in their place."""
        client, api, former = self.client, self.api, self.target.former
        try:
            applied = await writes.update(
                client,
                api,
                manifest,
                live,
                self.manager,
                former=former,
                removing=self.target.additions,
                force=True,
                dry_run=True,
            )
        except ApiError as error:
            if not (former and error.status == 422) or errors.immutable_fields(self.key.group_kind, error):
                raise
            after = takeover.instead_of_apply(additions.removed_from(live, self.target.additions), manifest, former)
            return await dry_run_update(client, api, live, after, self.manager)
        after = takeover.after_apply(applied, manifest, former) if former or self.target.other_owner else applied
        return applied if after == applied else await dry_run_update(client, api, applied, after, self.manager)

    async def replace_if_needed(self, live: Manifest, manifest: Manifest, result: Manifest) -> Step[ObjectWrite] | None:
        """The server would accept the update, but a replacement may be wanted all the same."""

        def values(of: Manifest, path: str) -> list[object]:
            stored = fieldpath.parse(ignored.as_stored(self.key, path))
            return [value for _, value in fieldpath.find(compare.comparable(of), stored)]

        watched = self.target.resource.options.replace_on_changes
        if changed := [path for path in watched if not same(values(live, path), values(result, path))]:
            return await self.replace(live, changed, "changed, and is listed in replace_on_changes")
        if is_failed_job(self.target.record, live):
            return await self.replace(live, [], "it failed, so it runs again")
        return None

    async def replace(
        self, live: Manifest, fields: list[str], why: str = IMMUTABLE, work: KindWork | None = None
    ) -> Step[ObjectWrite]:
        """Plan a replacement, once the server has shown that it would accept the new object."""
        work = work or self.work()
        manifest = work.manifest(self.target, None)
        await check_recreate(self.view, self.target, manifest, live)
        operation = self.change("replace", live, manifest, await self.replacement_diff(live, manifest))
        if fields == ["spec"]:  # For some kinds the server blames all of it.
            paths = (fieldpath.spell(difference.path) for difference in operation.diff)
            fields = [path for path in paths if path.startswith("spec")] or fields
        note = f"{first_few(dict.fromkeys(fields))} {why}" if fields else why
        return self.step(operation.with_notes(note), ObjectWrite(self.target, manifest, work=work))

    async def replacement_diff(self, live: Manifest, manifest: Manifest) -> list[Difference]:
        """A dry-run under another name shows which of the differences the server's defaults take back."""
        found = self.estimated_diff(live, manifest)
        stand_in = manifest | {"metadata": manifest["metadata"] | {"name": f"{self.key.name[:40]}x-dry-run"}}
        try:
            created = await self.client.create(self.api, stand_in, manager=self.manager, dry_run=True)
        except ApiError:
            return found
        return compare.confirmed(found, live, created)

    def change(self, action: Action, live: Manifest, intended: Manifest, found: Iterable[Difference]) -> Operation:
        target = self.target
        diff = compare.with_drift(found, live, target.managers)
        if target.previous and target.previous.api_version != target.record.api_version:
            path = ("apiVersion",)
            diff = (Difference(path, path, target.previous.api_version, target.record.api_version), *diff)
        return Operation(
            "adopt" if target.other_owner and action == "update" else action,
            self.key,
            self.api.api_version,
            live,
            intended,
            diff,
            (f"taken over from {target.other_owner}",) if target.other_owner else (),
            other_owner=target.other_owner,
        )

    def step(self, operation: Operation, write: ObjectWrite) -> Step[ObjectWrite]:
        resource = self.target.resource
        crd = () if is_built_in(self.key.group) else (crd_key(self.api.group, self.api.plural, self.key.cluster),)
        lacks_namespace = operation.unchecked == Unchecked(Obstacle.NEW_NAMESPACE)
        requires = (namespace_requirement(resource),) if lacks_namespace else ()
        operation = replace(operation, declared=resource.body)
        return Step(resource.record, (operation,), write, resource, after=crd, requires=requires)
