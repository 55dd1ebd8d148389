"""The provider of Helm releases."""

from typing import Any

import msgspec
from msgspec.structs import replace

from kubewright.contracts.provider import Outcomes, Provider
from kubewright.contracts.revisions import Kept, Revived
from kubewright.contracts.steps import Observed, Operation, Resource, Result, Step, Undo, own_operation, plain_step
from kubewright.contracts.view import ApplyIO, PlanView
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Notice
from kubewright.graph.identity import Key
from kubewright.graph.inputs import typed
from kubewright.graph.kinds import NAMESPACE, Phase
from kubewright.graph.values import Manifest, dig
from kubewright.graph.words import first_few
from kubewright.helm import operations as helm
from kubewright.helm import records
from kubewright.helm.hooks import HOOK, TIMEOUT
from kubewright.helm.inputs import ReleaseInputs
from kubewright.helm.records import INPUTS_LABEL, POST_RENDERED_LABEL, STACK_LABEL, Revision
from kubewright.kube.apis import NAMESPACES
from kubewright.kube.errors import ApiError
from kubewright.providers.helm.release import health, post_renderer, rollback
from kubewright.providers.helm.release.failure import clean_up_failure
from kubewright.providers.helm.release.gate import Gate
from kubewright.providers.helm.release.objects import HELM, ReleaseObjects, Removals
from kubewright.providers.helm.release.plan import (
    ReleaseData,
    Upgrade,
    at_revision,
    is_ours,
    live_values,
    outside_change,
    plan_release,
)
from kubewright.providers.object.apply import delete
from kubewright.providers.object.kinds import clusterrole
from kubewright.readiness.verdict import Broken
from kubewright.state.document import Record
from kubewright.tools.tasks import gather_all, gather_results

Payload = Upgrade | Removals


class Releases(Provider[Payload]):
    def identify(self, name: str, inputs: Manifest, cluster: str) -> tuple[Key, str]:
        given = typed(inputs, ReleaseInputs)
        return records.release_key(given.release_name(name), given.namespace, cluster), "helm.sh/v3"

    def phase(self, record: Record) -> Phase:
        return Phase.WORKLOAD

    async def plan(self, wanted: list[Resource], view: PlanView) -> Outcomes[Upgrade]:
        _warn_if_strict(view)
        return await gather_results(_plan(view, resource) for resource in wanted)

    async def keep(self, resources: list[Resource], view: PlanView) -> list[Kept]:
        return await gather_all(rollback.keep(resource, view) for resource in resources)

    async def revive(self, resources: list[Kept], view: PlanView) -> Revived:
        return await rollback.revive(resources, view)

    async def apply(self, step: Step[Payload], io: ApplyIO) -> Result:
        upgrade, key, cluster = step.payload, step.key, io.cluster(step.key)
        assert step.resource and isinstance(upgrade, Upgrade)
        await _prepare(step, upgrade, io)
        gate = Gate(step, io, upgrade.object_steps, upgrade.hook_keys)
        try:
            await _run_helm(step, upgrade, gate, io)
            unconfirmed = await _ready_or_undone(step, upgrade, gate, io) if _is_atomic(step, io) else None
        except KubewrightError as error:
            await clean_up_failure(step, upgrade, gate, error, io)
            raise
        await _delete_what_helm_missed(step, io, wait=False)
        revision = await _last_revision(io, key)
        cluster.discovery = await cluster.client.discover(refresh=True)
        if revision is None:
            raise KubewrightError("Helm succeeded, but has no record of the release", remedy="Run the command again.")
        if upgrade.notes.strip():
            io.emit(Notice(f"from the chart {key.name}:\n{upgrade.notes.strip()}"))
        record = at_revision(step.record, revision, upgrade.inputs)
        return Result(record, live_values(step.resource, revision), unconfirmed=unconfirmed)

    async def ready(self, step: Step[Payload | None], result: Result, io: ApplyIO) -> Result:
        if not isinstance(step.payload, Upgrade) or _is_atomic(step, io):
            return result
        revision = step.payload.last if step.action == "unchanged" else await _last_revision(io, step.key)
        if revision is None:
            return result
        return replace(result, unconfirmed=await health.await_ready(io, step, revision, io.timeout(step, TIMEOUT)))

    async def observe(self, records: list[Record], view: PlanView) -> list[Observed]:
        _warn_if_strict(view)
        return await gather_all(_observe(view, record) for record in records)

    async def plan_delete(self, records: list[Record], view: PlanView) -> list[Step[Removals | None]]:
        return await gather_all(_plan_uninstall(view, record) for record in records)

    async def delete(self, step: Step[Payload | None], io: ApplyIO, *, wait: bool) -> None:
        assert isinstance(step.payload, Removals)
        key = step.key
        await _spare(io, key, step.payload.spared)
        has_hooks = any(operation.action == "run" for operation in step.operations)
        flags = _wait_flags(step, io, wait) | {"no-hooks": not has_hooks}
        await helm.uninstall(Gate(step, io).send, key.namespace, key.name, flags)
        await _delete_what_helm_missed(step, io, wait=wait)

    def forget(self, step: Step[Payload | None], io: ApplyIO) -> None:
        if not step.record.retain:
            io.cluster(step.key).vault.drop(post_renderer.vault_entry(step.key))

    def undo(self, step: Step[Payload | None], before: Record | None, view: PlanView) -> Undo:
        """Uninstalling a release that took objects over would delete what was running before."""
        took_objects_over = any(operation.live and operation.action != "run" for operation in step.operations)
        if step.action == "create" and not took_objects_over:
            return Undo(delete=True)
        last = step.payload.last if isinstance(step.payload, Upgrade) else None
        if step.action == "update" and step.resource and before and last and last.status == "deployed":
            hooks = tuple(operation.key for operation in step.operations if operation.action == "run")
            return Undo(restore=rollback.as_before(step.resource, before, last), left=hooks)
        return super().undo(step, before, view)

    def is_bookkeeping(self, step: Step[Payload | None], item: Manifest) -> bool:
        """Helm's record of the release, and what its hooks left."""
        metadata = item["metadata"]
        if metadata.get("namespace") != step.key.namespace:
            return False
        if item["kind"] == "Secret" and dig(metadata, "labels", "owner") == "helm":
            return bool(dig(metadata, "labels", "name") == step.key.name)
        return dig(metadata, "annotations", HOOK) is not None


async def _plan(view: PlanView, resource: Resource) -> Step[Upgrade]:
    try:
        return await (rollback.plan_rollback if resource.memento else plan_release)(view, resource)
    except KubewrightError as error:
        raise error.about(resource.key, resource.source) from None


async def _last_revision(view: PlanView, release: Key) -> Revision | None:
    return await records.latest((await view.connect(release.cluster)).client, release.namespace, release.name)


async def _spare(io: ApplyIO, release: Key, keys: frozenset[Key]) -> None:
    if keys:
        async with io.lock(release):
            await records.let_go(io.cluster(release).client, release.namespace, release.name, keys, keep_empty=True)


async def _prepare(step: Step[Any], upgrade: Upgrade, io: ApplyIO) -> None:
    key, cluster = step.key, io.cluster(step.key)
    if key.namespace == cluster.state_namespace:
        await cluster.ensure_state_namespace()
    elif any(_is_bare_namespace(operation) for operation in step.operations):
        await _create_namespace(key, io)
        await io.check_new_scopes(step.operations)
    if upgrade.last and upgrade.last.status in records.UNFINISHED:
        await records.mark_failed(cluster.client, upgrade.last)
    await _spare(io, key, upgrade.spared)
    if upgrade.sample:
        cluster.vault.put(post_renderer.vault_entry(key), msgspec.json.decode(msgspec.json.encode(upgrade.sample)))
        await io.save()


def _is_bare_namespace(operation: Operation) -> bool:
    """The Namespace of `createNamespace`, which is no object of the chart."""
    return operation.key.group_kind == NAMESPACE and operation.action == "create" and operation.intended is None


async def _create_namespace(release: Key, io: ApplyIO) -> None:
    """Before Helm runs, so that the release's objects can be checked in it."""
    metadata = {"name": release.namespace, "labels": {"name": release.namespace}}
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
    try:
        await io.cluster(release).client.create(NAMESPACES, namespace, manager=HELM)
    except ApiError as error:
        if error.reason != "AlreadyExists":
            raise


async def _run_helm(step: Step[Any], upgrade: Upgrade, gate: Gate, io: ApplyIO) -> None:
    flags = _wait_flags(step, io, io.settings.wait, upgrade.inputs.timeout)
    if upgrade.last and upgrade.repairs_drift:
        await helm.roll_back(gate.send, upgrade.last, upgrade.last.number, flags | {"no-hooks": True})
        return
    flags["no-hooks"] = not io.settings.hooks or upgrade.inputs.disable_webhooks
    if isinstance(upgrade.source, Revision):
        await rollback.run(step, upgrade.source, gate, flags, io)
        return
    labels = {STACK_LABEL: io.stack.applyset_id, INPUTS_LABEL: upgrade.fingerprint}
    if upgrade.sample:
        labels[POST_RENDERED_LABEL] = upgrade.sample.output_digest
    flags |= {
        "labels": ",".join(f"{name}={value}" for name, value in labels.items()),
        "take-ownership": any(object_step.own.other_owner for object_step in upgrade.object_steps),
    }
    await helm.upgrade(gate.send, upgrade.source, upgrade.inputs, upgrade.last, flags, io.directory)


def _is_atomic(step: Step[Any], io: ApplyIO) -> bool:
    """Whether the step is awaited while it is applied, so that its failure can still be undone."""
    upgrade = step.payload
    is_awaited = io.settings.wait and not step.record.skip_await
    return is_awaited and upgrade.inputs.atomic and step.action != "unchanged" and not upgrade.repairs_drift


async def _ready_or_undone(step: Step[Any], upgrade: Upgrade, gate: Gate, io: ApplyIO) -> str | None:
    """Helm's own wait passes a crash loop, so `atomic` has to hold for our wait too. Return what is unconfirmed."""
    key, revision = step.key, await _last_revision(io, step.key)
    try:
        return await health.await_ready(io, step, revision, io.timeout(step, TIMEOUT)) if revision else None
    except KubewrightError as error:
        flags = {"no-hooks": not io.settings.hooks or upgrade.inputs.disable_webhooks}
        try:
            if upgrade.last is None:
                await helm.uninstall(gate.send, key.namespace, key.name, flags)
            elif upgrade.last.status == "deployed":
                await rollback.run(step, upgrade.last, gate, flags, io)
            else:
                raise KubewrightError(f"its revision {upgrade.last.number} is {upgrade.last.status}")
            io.warn(f"{key} is {'rolled back' if upgrade.last else 'uninstalled'}, as `atomic` asks")
        except KubewrightError as failure:
            io.warn(f"{key} is atomic, and could not be undone: {failure.message}")
        raise error from None


def _wait_flags(step: Step[Any], io: ApplyIO, wait: bool, timeout: float | None = None) -> dict[str, object]:
    return {"wait": wait and not step.record.skip_await, "timeout": f"{io.timeout(step, timeout or TIMEOUT):f}s"}


async def _delete_what_helm_missed(step: Step[Any], io: ApplyIO, *, wait: bool) -> None:
    """Helm deletes only what one revision lists. Deleting an object that it has deleted already does nothing."""
    deletes = [operation for operation in step.operations[1:] if operation.action == "delete"]
    await gather_all(delete(step, operation, io, wait=wait) for operation in deletes)
    await gather_all(clusterrole.sweep(io.cluster(gone.key), gone.key, gone.live or {}) for gone in deletes)


async def _plan_uninstall(view: PlanView, record: Record) -> Step[Removals | None]:
    revision = await _last_revision(view, record.key)
    if revision is None or not is_ours(revision, record, view.stack):
        return plain_step("forget", record, None, "it is not this stack's" if revision else "it is gone already")
    objects, own = ReleaseObjects(view, record.key), own_operation("delete", record)
    removals, hooks = await objects.removals(objects.keyed(revision.objects()), await objects.unfinished()), []
    if removals.handed_over:
        own = own.with_notes(
            f"no delete hook runs, since these stay in the program: {first_few(sorted(removals.handed_over))}"
        )
    elif view.settings.hooks and ReleaseData.of(record).hooks:
        hooks = await objects.hook_runs(revision.hooks(), ("pre-delete", "post-delete"))
    return Step(record, (own, *removals.operations, *hooks), replace(removals, operations=[]))


def _warn_if_strict(view: PlanView) -> None:
    if view.settings.strict:
        view.warn("--strict does not cover the objects of a Release; it covers those of a Chart")


async def _observe(view: PlanView, record: Record) -> Observed:
    revision = await _last_revision(view, record.key)
    if revision is None:
        return Observed(record, None, Broken("Helm has no such release"), "uninstalled" if record.uid else None)
    objects = ReleaseObjects(view, record.key)
    manifests = objects.keyed(revision.objects())
    try:
        drifted = [step.key for step in await objects.writes(manifests, manifests, helm_runs=False) if step.own.writes]
        drift = f"changed: {first_few(drifted)}" if drifted else outside_change(revision, record)
    except KubewrightError as error:  # The server refuses the repair, which `plan` explains.
        drift = f"changed: {first_few(single.subject for single in error.errors)}"
    is_deployed = revision.status == "deployed"
    verdict = await health.verdict(view, record.key, revision) if is_deployed else Broken(f"it is {revision.status}")
    return Observed(record, {"status": revision.summary()}, verdict, drift)
