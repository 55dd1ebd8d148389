"""A Release in a revision: Helm's own record of it, to which `helm rollback` returns."""

from collections.abc import Sequence

from msgspec.structs import replace

from kubewright.contracts.revisions import Kept, Revived
from kubewright.contracts.steps import Resource, Step
from kubewright.contracts.view import ApplyIO, PlanView
from kubewright.graph.errors import KubewrightError
from kubewright.graph.inputs import typed
from kubewright.helm import operations as helm
from kubewright.helm import records
from kubewright.helm.inputs import ReleaseInputs
from kubewright.helm.objects import unparse
from kubewright.helm.records import INPUTS_LABEL, Revision
from kubewright.helm.reinstate import reinstate, restore_hooks
from kubewright.providers.helm.hook import placed
from kubewright.providers.helm.release.gate import Gate
from kubewright.providers.helm.release.objects import ReleaseObjects
from kubewright.providers.helm.release.plan import Next, ReleasePlanner, Upgrade
from kubewright.providers.object.irreversible import held_back
from kubewright.state.document import Record
from kubewright.tools.tasks import gather_all

_ONLY_FOR_A_RENDER = ("repositoryOpts", "postRenderer", "postrender", "lint", "atomic")


async def keep(resource: Resource, view: PlanView) -> Kept:
    """The repository's credentials are not kept."""
    key, step = resource.key, view.steps[resource.key]
    if step.action == "unchanged":
        revision = step.payload.last
    elif (revision := await records.latest(view.cluster(key).client, key.namespace, key.name)) is None:
        raise KubewrightError("Helm has no record of it", subject=key)
    return Kept.of(as_before(resource, resource.record.with_secrets(step.record.secret), revision))


def as_before(resource: Resource, record: Record, revision: Revision) -> Resource:
    """The declaration that takes the release back to this revision of Helm's."""
    body = {name: value for name, value in resource.body.items() if name not in _ONLY_FOR_A_RENDER}
    return replace(resource, body=body, record=record, memento=revision.copy())


async def revive(releases: Sequence[Kept], view: PlanView) -> Revived:
    found = await gather_all(_revive(release, view) for release in releases)
    return Revived([kept for kept, _ in found], [caveat for _, caveats in found for caveat in caveats])


async def _revive(release: Kept, view: PlanView) -> tuple[Kept, list[str]]:
    """Put in the record what its objects have to keep."""
    key, cluster, earlier = release.key, view.cluster(release.key), records.decode(release.memento)
    objects = {placed(cluster, item.manifest, key.namespace)[0]: item for item in earlier.objects()}
    last = await records.latest(cluster.client, key.namespace, key.name)
    replaced = {*view.records, *ReleaseObjects(view, key).keyed(last.objects() if last else [])}
    held = await held_back(cluster, {key: item.manifest for key, item in objects.items()}, replaced)
    if not held:
        return release, []
    forms = [replace(item, manifest=held[key][0]) if key in held else item for key, item in objects.items()]
    amended = Revision(earlier.secret, earlier.release | {"manifest": unparse(forms)})
    return replace(release, memento=amended.encoded()), [caveat for _, caveat in held.values()]


async def plan_rollback(view: PlanView, resource: Resource) -> Step[Upgrade]:
    key, earlier = resource.key, records.decode(resource.memento)
    last = await records.latest(view.cluster(key).client, key.namespace, key.name)
    upgrade = Upgrade(typed(resource.body, ReleaseInputs), earlier, earlier.labels.get(INPUTS_LABEL, ""), last)
    return await _RollbackPlanner(view, resource, upgrade).plan()


async def run(step: Step[Upgrade], earlier: Revision, gate: Gate, flags: helm.Flags, io: ApplyIO) -> None:
    key, inputs, cluster = step.key, step.payload.inputs, io.cluster(step.key)
    last = await records.latest(cluster.client, key.namespace, key.name)  # Objects may have been taken out of it.
    existing = {object_step.key for object_step in step.payload.object_steps if object_step.live}
    existing -= ReleaseObjects(io, key).keyed(last.objects() if last else []).keys()
    taken_over = [item for item in earlier.objects() if placed(cluster, item.manifest, key.namespace)[0] in existing]
    number = await reinstate(cluster.client, earlier, last, taken_over)
    own = {"history-max": inputs.max_history, "wait-for-jobs": inputs.wait_for_jobs}
    await helm.roll_back(gate.send, earlier, number, {**flags, **own})
    if last is None and (restored := await records.latest(cluster.client, key.namespace, key.name)):
        await restore_hooks(cluster.client, restored, earlier)


class _RollbackPlanner(ReleasePlanner):
    """Nothing is rendered. A release that was uninstalled gets its install hooks, and any other its rollback hooks."""

    @property
    def _earlier(self) -> Revision:
        assert isinstance(self._upgrade.source, Revision)
        return self._upgrade.source

    async def _changes(self, last: Revision) -> tuple[str, ...] | None:
        return None if last.deploys_the_same_as(self._earlier) else ()

    async def _learn_secret_fields(self, last: Revision, *, has_drifted: bool) -> None:
        """The revision has kept them."""

    async def _next(self) -> Next:
        objects = self._earlier.objects()
        for key in self._objects.keyed(objects):
            self._secret.setdefault(key, set()).update(self._resource.record.secret_fields_of(key))
        return Next([*objects, *self._earlier.hooks()], "rollback" if self._last else "install")
