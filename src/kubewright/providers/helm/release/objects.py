"""A release's objects: what Helm will do to each of them."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from kubewright.contracts.steps import Operation, Resource, Step
from kubewright.contracts.view import PlanView
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.kinds import JOB
from kubewright.graph.nodes import NO_OPTIONS, Options
from kubewright.graph.plan import Action
from kubewright.graph.values import Manifest, dig
from kubewright.helm import records
from kubewright.helm.hooks import hooks_for, is_kept
from kubewright.helm.objects import Rendered
from kubewright.helm.view import apis_defined_by
from kubewright.kube.discovery import Api
from kubewright.providers.helm.hook import Hook, placed, plan_hook
from kubewright.providers.object import delete, ownership
from kubewright.providers.object.kinds import plan_object
from kubewright.providers.object.kinds.autoscaled import Autoscalers, ignoring_replicas
from kubewright.providers.object.neighbours import Neighbours
from kubewright.providers.object.target import ObjectWrite, Target
from kubewright.ssa import compare
from kubewright.ssa.errors import Obstacle, Unchecked
from kubewright.state.document import Record
from kubewright.tools.tasks import gather_all

HELM = "helm"
"""Helm's field manager."""
_DRY_RUN_MANAGER = "kubewright"
"""Dry-runs take Helm's fields over, which shows what Helm removes whether it applies server-side or not."""
_MANAGED_BY = "app.kubernetes.io/managed-by"

Manifests = dict[Key, Manifest]


class Removals(Struct, frozen=True):
    operations: list[Operation]
    spared: frozenset[Key]
    """The objects that must be taken out of Helm's record first, because Helm would delete them."""
    handed_over: frozenset[Key]
    """Those of them that another part of the program has."""


class ReleaseObjects:
    def __init__(self, view: PlanView, release: Key, options: Options = NO_OPTIONS) -> None:
        self._view, self._release, self._options, self._cluster = view, release, options, view.cluster(release)
        self._own_apis: dict[tuple[str, str], Api] = {}

    def keyed(self, objects: list[Rendered], role: str = "resource") -> Manifests:
        """The manifests as they are sent. Their Secrets' values are masked from now on."""
        self._own_apis |= {
            (api.api_version, api.kind): api for api in apis_defined_by(item.manifest for item in objects)
        }
        manifests = [item.manifest for item in objects if item.role == role]
        self._view.secrets.learn(manifests)
        places = (placed(self._cluster, manifest, self._release.namespace, self._own_apis) for manifest in manifests)
        return {key: sent for key, _, sent in places}

    async def read(self, manifests: Manifests) -> Manifests:
        served = ((key, self._cluster.served(key, manifest["apiVersion"])) for key, manifest in manifests.items())
        return await self._cluster.read_objects({key: api for key, api in served if api}, f"{_MANAGED_BY}=Helm")

    def is_its_own(self, live: Manifest) -> bool:
        return ownership.helm_release_of(live) == (self._release.namespace, self._release.name)

    async def unfinished(self) -> Manifests:
        """The objects of the stack's revisions that never ended well. Helm prunes by one revision, and misses these."""
        client, namespace = self._cluster.client, self._release.namespace
        history = await records.history(client, namespace, self._release.name)
        last_is_deployed = dig(history[-1:], 0, "labels", "status") == "deployed"
        settled = ("superseded", "deployed") if last_is_deployed else ("superseded",)
        revisions = await gather_all(
            records.read(client, namespace, secret["name"])
            for secret in history
            if secret["labels"].get(records.STACK_LABEL) == self._view.stack.applyset_id
            and secret["labels"].get("status") not in settled
        )
        found = (self.keyed(revision.objects()) for revision in revisions if revision)
        return {key: manifest for manifests in found for key, manifest in manifests.items()}

    async def writes(self, old: Manifests, new: Manifests, *, helm_runs: bool) -> list[Step[ObjectWrite | None]]:
        """One step for each new object. Unless Helm runs, scaled replicas and collected Jobs stay as they are."""
        live = await self.read(new)
        resources = {key: self._resource(key, manifest) for key, manifest in new.items()}
        candidates = {
            key: live.get(key)
            for key, manifest in new.items()
            if not self._needs_nothing(key, old.get(key), manifest, live.get(key), helm_runs)
        }
        neighbours, autoscalers = Neighbours(self._view, candidates, resources.values()), Autoscalers(self._view)

        async def plan(key: Key) -> Step[ObjectWrite | None]:
            if key not in candidates:
                return self._bare_step("unchanged", resources[key], live.get(key))
            is_scaled = not helm_runs and await autoscalers.is_autoscaled(key, live.get(key))
            resource = ignoring_replicas(resources[key]) if is_scaled else resources[key]
            step = await self._plan_write(neighbours, resource, live.get(key))
            was_deleted = key in old and key not in live
            return step.with_own(step.own.with_notes("it was deleted outside Helm")) if was_deleted else step

        return await gather_all(map(plan, new))

    def _needs_nothing(
        self, key: Key, old: Manifest | None, new: Manifest, live: Manifest | None, helm_runs: bool
    ) -> bool:
        """Whether that is sure without a dry-run."""
        if old != new:
            return False
        if live is None:
            return not helm_runs and key.group_kind == JOB and dig(new, "spec", "ttlSecondsAfterFinished") is not None
        return self.is_its_own(live) and not compare.locally(live, new, "")

    def _resource(self, key: Key, manifest: Manifest) -> Resource:
        """The object with the label and annotations that Helm adds. Helm never runs a failed Job again."""
        metadata = manifest["metadata"]
        claim = {
            "meta.helm.sh/release-name": self._release.name,
            "meta.helm.sh/release-namespace": self._release.namespace,
        }
        metadata = metadata | {
            "labels": metadata.get("labels", {}) | {_MANAGED_BY: "Helm"},
            "annotations": metadata.get("annotations", {}) | claim,
        }
        options = Options(adopt=self._options.adopt, force_conflicts=self._options.force_conflicts)
        return Resource(
            manifest | {"metadata": metadata}, Record(key, manifest["apiVersion"], skip_await=True), options
        )

    def _bare_step(self, action: Action, resource: Resource, live: Manifest | None) -> Step[None]:
        other_owner = ownership.owner_of(live) if live and not self.is_its_own(live) else None
        operation = Operation(action, resource.key, resource.record.api_version, live, other_owner=other_owner)
        return Step(resource.record, (operation,), None)

    async def _plan_write(
        self, neighbours: Neighbours, resource: Resource, live: Manifest | None
    ) -> Step[ObjectWrite | None]:
        key, version = resource.key, resource.record.api_version
        if live and key in self._view.records:
            remedy = "Take it out of the program, and out of state with `kubewright state forget`."
            raise KubewrightError("it is an object of this stack", remedy=remedy, subject=key)
        bare = self._bare_step("adopt" if live else "create", resource, live)
        if bare.own.other_owner and not self._view.settings.may_adopt(self._options):
            return bare  # The ownership guard will refuse it, so a dry-run could only add noise.
        if (api := self._cluster.api(version, key.kind) or self._own_apis.get((version, key.kind))) is None:
            action: Action = "update" if live and not bare.own.other_owner else bare.action
            unchecked = Unchecked(Obstacle.UNKNOWN_KIND)
            operation = replace(bare.own, action=action, intended=resource.body, declared=resource.body)
            return bare.with_own(replace(operation, unchecked=unchecked))
        target = Target(resource, api, live, None, _DRY_RUN_MANAGER, former=frozenset([HELM]), from_chart=True)
        if live and bare.own.other_owner:
            target = replace(target, other_owner=bare.own.other_owner, yielding=ownership.former_managers(live, HELM))
        step = await plan_object(self._view, neighbours, target)
        if step.action == "update" and not step.own.diff and not step.payload.work.is_due:
            return self._bare_step("unchanged", resource, live)
        return step

    async def removals(self, recorded: Manifests, strays: Manifests) -> Removals:
        """What becomes of the objects that leave: those of Helm's last revision, and those that it has lost."""
        leaving, view = strays | recorded, self._view
        in_other_steps = {
            operation.object_key
            for key, step in (view.steps.items() if leaving else ())
            for operation in step.operations
            if key != self._release and not key.part and operation.is_declared
        }
        handed_over = frozenset(
            key for key in leaving if key in view.desired or key in view.records or key in in_other_steps
        )
        own = {key: manifest for key, manifest in leaving.items() if key not in handed_over}
        live = await self.read(own)
        operations = [self._removal(key, manifest, live.get(key)) for key, manifest in own.items()]
        operations = [operation for operation in operations if operation.writes or operation.key in recorded]
        spared = {operation.key for operation in operations if operation.live and not operation.writes}
        return Removals(await delete.dry_run_deletes(view, operations), handed_over | spared, handed_over)

    def _removal(self, key: Key, manifest: Manifest, live: Manifest | None) -> Operation:
        operation = Operation("forget", key, manifest["apiVersion"], live, other_owner=None)
        if live is None:
            return operation.with_notes("it is gone already")
        if not self.is_its_own(live):
            return operation.with_notes(f"it belongs to {ownership.owner_of(live)}")
        if is_kept(live) or is_kept(manifest):
            return operation.with_notes(delete.KEPT)
        if (previous := self._view.records.get(self._release)) and previous.retain:
            return operation.with_notes("it is retained")
        return replace(operation, action="delete")

    async def hook_runs(self, objects: list[Rendered], events: Iterable[str]) -> list[Operation]:
        manifests, hooks = [item.manifest for item in objects if item.role == "hook"], []
        self._view.secrets.learn(manifests)
        for event in events:
            for manifest in hooks_for(event, manifests):
                key, api, sent = placed(self._cluster, manifest, self._release.namespace, self._own_apis)
                hooks.append(Hook(key, event, api, sent))
        operations = await gather_all(plan_hook(self._view, hook) for hook in hooks)
        return [
            replace(operation, other_owner=None) if operation.live and self.is_its_own(operation.live) else operation
            for operation in operations
        ]
