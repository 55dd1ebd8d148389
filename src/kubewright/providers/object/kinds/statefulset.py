"""Planning a StatefulSet, which is recreated around its running Pods, and whose PVCs grow with their templates."""

from collections.abc import Iterable
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from kubewright.contracts.steps import Operation, Result, Step
from kubewright.contracts.view import ApplyIO
from kubewright.graph import statefulsets
from kubewright.graph.diff import Difference
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import key_of
from kubewright.graph.plan import Action
from kubewright.graph.statefulsets import claim_templates, requested_bytes, requested_storage
from kubewright.graph.values import Manifest, dig
from kubewright.kube.apis import CLAIMS, PODS
from kubewright.providers.object.kinds.orphaned_pods import saved_stateful_set
from kubewright.providers.object.kinds.statefulset_work import StatefulSetWork, resize_pvcs, restarts_for_volumes
from kubewright.providers.object.live import locate
from kubewright.providers.object.plan import IMMUTABLE, ObjectPlanner
from kubewright.providers.object.target import KindWork, ObjectWrite
from kubewright.readiness.rollouts import is_current
from kubewright.readiness.rules import assess
from kubewright.readiness.status import is_observed, is_terminating
from kubewright.readiness.verdict import Ready
from kubewright.ssa.ceded import SIZE

_IMMUTABLE_FIELDS = ("selector", "serviceName", "volumeClaimTemplates", "podManagementPolicy", "revisionHistoryLimit")
_TEMPLATES = ("spec", "volumeClaimTemplates")
_TEMPLATE_DEFAULTS = (
    (("apiVersion",), "v1"),
    (("kind",), "PersistentVolumeClaim"),
    (("status",), {"phase": "Pending"}),
    (("metadata", "creationTimestamp"), None),
    (("spec", "volumeMode"), "Filesystem"),
)


class StatefulSetPlanner(ObjectPlanner):
    def work(self) -> StatefulSetWork:
        """After a run was killed while it recreated the StatefulSet, the old object is still in the vault."""
        live = self.target.live
        saved = saved_stateful_set(self.cluster, self.key) if self.target.previous else None
        was_deleted = saved and (dig(live, "metadata", "uid") != saved["metadata"]["uid"] or is_terminating(live))
        return StatefulSetWork(old=saved if was_deleted else None)

    async def plan(self) -> Step[ObjectWrite]:
        step, old = await super().plan(), self.work().old
        if old is None or step.action == "replace":
            return step
        losses = tuple(statefulsets.pvcs_scaled_away(self.key, old, step.own.intended or {}))
        note = "a run was interrupted while replacing it; its Pods and PVCs are kept"
        return step.with_own(replace(step.own, notes=(note,), losses=losses))

    def change(self, action: Action, live: Manifest, intended: Manifest, found: Iterable[Difference]) -> Operation:
        return super().change(action, live, intended, (field for field in found if not _is_template_default(field)))

    async def replace(
        self, live: Manifest, fields: list[str], why: str = IMMUTABLE, work: KindWork | None = None
    ) -> Step[ObjectWrite]:
        declared = self.target.manifest(live)
        keeps_pods = _selector(declared) == _selector(live) and why == IMMUTABLE
        differences = await self.replacement_diff(live, self.target.manifest(None))
        paths = [field.path for field in differences if not _is_template_default(field)]
        if fields == ["spec"]:  # The server does not say which field.
            fields = [f"spec.{path[1]}" for path in paths if path[1:2] and path[1] in _IMMUTABLE_FIELDS] or fields
        step = await super().replace(live, fields, why, StatefulSetWork(old=live if keeps_pods else None))
        old_templates, new_templates = claim_templates(live), claim_templates(declared)
        abandoned = old_templates.keys() - new_templates.keys() if keeps_pods else old_templates
        losses = tuple(f"access to the PVCs of the claim template {name}" for name in sorted(abandoned))
        operation = replace(step.own, losses=losses, orphans=keeps_pods)
        if keeps_pods:
            template_edits = [path[3:] for path in paths if path[:2] == _TEMPLATES and path[3:]]
            only_sizes = all(path[-2:] == ("requests", "storage") for path in template_edits)
            operation = operation.with_notes(*_recreation_notes(live, declared, only_sizes))
        resizes = await self._plan_resizes(old_templates, new_templates)
        await resize_pvcs(self.client, self.target, resizes, dry_run=True)
        return replace(step, operations=(operation, *resizes))

    async def _plan_resizes(self, old: dict[str, Manifest], new: dict[str, Manifest]) -> list[Operation]:
        resized = [name for name in old if name in new and requested_bytes(old[name]) != requested_bytes(new[name])]
        pvcs = (await self.client.list(CLAIMS, self.key.namespace)).items if resized else []
        operations = []
        for name in resized:
            wanted = requested_bytes(new[name])
            for pvc in (pvc for pvc in pvcs if statefulsets.is_from_template(pvc, name, self.key)):
                key, size, new_size = (
                    key_of(pvc, self.key.cluster),
                    requested_storage(pvc),
                    requested_storage(new[name]),
                )
                if wanted < min(requested_bytes(pvc), requested_bytes(old[name])):
                    remedy = f"Keep {requested_storage(old[name])}, or copy the data to a StatefulSet of another name."
                    raise KubewrightError(f"{key} cannot shrink from {size} to {new_size}", remedy=remedy)
                if wanted > requested_bytes(pvc):
                    diff = (Difference(SIZE, SIZE, size, new_size),)
                    operations.append(Operation("update", key, "v1", pvc, diff=diff, other_owner=None))
        return operations


async def delete_stuck_pods(step: Step[Any], result: Result, io: ApplyIO) -> Manifest:
    """After a rollback: a StatefulSet never replaces the unready Pod that the failed revision gave it."""
    assert result.live
    key, (cluster, api) = step.key, locate(io, step.record)
    timeout, report = io.timeout(step), io.reporter(key)
    live = await cluster.waiter.until(
        api, result.live, is_observed, what="its controller", timeout=timeout, report=report
    )
    failed_revision = dig(step.live, "status", "updateRevision")
    for ordinal in statefulsets.ordinals(live):
        pod = await cluster.client.get(PODS, key.namespace, f"{key.name}-{ordinal}")
        is_of_failed_revision = dig(pod, "metadata", "labels", "controller-revision-hash") == failed_revision
        if pod and is_of_failed_revision and not (is_current(live, pod) or isinstance(assess(pod), Ready)):
            await cluster.client.delete(PODS, key.namespace, pod["metadata"]["name"], uid=pod["metadata"]["uid"])
    return live


def _is_template_default(difference: Difference) -> bool:
    """Whether the difference is only something that the server adds to every claim template."""
    is_missing_in_template = difference.path[:2] == _TEMPLATES and difference.after is UNSET
    return is_missing_in_template and (difference.path[3:], difference.before) in _TEMPLATE_DEFAULTS


def _selector(stateful_set: Manifest) -> Manifest:
    return {name: part for name, part in (dig(stateful_set, "spec", "selector") or {}).items() if part}


def _recreation_notes(live: Manifest, declared: Manifest, only_sizes: bool) -> list[str]:
    notes = ["only the StatefulSet object is recreated: its Pods and PVCs are kept"]
    if restarts_for_volumes(live, declared):
        notes.append("its Pods restart one by one to get the new volume")
    elif claim_templates(declared).keys() - claim_templates(live).keys():
        notes.append("delete its Pods, lowest ordinal first, to give them the new volume")
    if (dig(declared, "spec", "serviceName") or "") != (dig(live, "spec", "serviceName") or ""):
        notes.append("running Pods keep their old DNS names until they restart")
    if not only_sizes:
        notes.append("apart from the size, changes to a claim template apply only to new PVCs")
    return notes
