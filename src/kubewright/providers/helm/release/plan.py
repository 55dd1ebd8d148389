"""Deciding what one release needs."""

import asyncio

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from kubewright.contracts.steps import Operation, Requirement, Resource, Step
from kubewright.contracts.view import PlanView
from kubewright.graph.identity import Key
from kubewright.graph.inputs import typed
from kubewright.graph.kinds import namespace_key
from kubewright.graph.plan import Action
from kubewright.graph.secrets import Shape
from kubewright.graph.values import Json, Manifest, dig
from kubewright.helm import operations as helm
from kubewright.helm import records
from kubewright.helm.charts import locate
from kubewright.helm.inputs import ReleaseInputs, secret_parts
from kubewright.helm.objects import Rendered
from kubewright.helm.records import INPUTS_LABEL, STACK_LABEL, Revision
from kubewright.helm.renderer import Render, preview
from kubewright.helm.taint import secret_field_values
from kubewright.helm.template import TemplateJob, post_render
from kubewright.kube.apis import NAMESPACES
from kubewright.kube.errors import ApiError
from kubewright.manifest.serializer import to_json
from kubewright.providers.helm.hook import secret_fields_of_hooks, with_content
from kubewright.providers.helm.release.objects import Manifests, ReleaseObjects
from kubewright.providers.helm.release.post_renderer import Sample, output_digest, renders_as_before
from kubewright.providers.helm.templates import template_view
from kubewright.providers.object.inconclusive import namespace_requirement
from kubewright.providers.object.target import ObjectWrite
from kubewright.state.document import Record, installed_object
from kubewright.state.store import StackId


class ReleaseData(Struct, frozen=True):
    """The `data` of a release's record."""

    revision: int | None = None
    """None while a run is under way, and after one that was killed."""
    hooks: bool = True

    @staticmethod
    def of(record: Record | None) -> "ReleaseData":
        return msgspec.convert(record.data if record else {}, ReleaseData)


class Upgrade(Struct, frozen=True):
    """The payload of a release's step."""

    inputs: ReleaseInputs
    source: TemplateJob | Revision
    """What Helm is to render, or the earlier revision that it is to go back to."""
    fingerprint: str
    last: Revision | None
    repairs_drift: bool = False
    """Nothing is rendered: Helm applies its last revision again."""
    spared: frozenset[Key] = frozenset()
    object_steps: tuple[Step[ObjectWrite | None], ...] = ()
    hook_keys: frozenset[Key] = frozenset()
    """The objects of all its hooks. Helm runs those of a rollback or an uninstall to undo a failure."""
    sample: Sample | None = None
    notes: str = ""
    """NOTES.txt, masked."""


class Next(Struct, frozen=True):
    """The revision that follows the last one."""

    objects: list[Rendered]
    verb: str
    """Which hooks run: `install`, `upgrade` or `rollback`."""
    notes: str = ""
    sample: Sample | None = None
    content: Json = None


def is_ours(revision: Revision, record: Record | None, stack: StackId) -> bool:
    label = revision.labels.get(STACK_LABEL)
    return label == stack.applyset_id or bool(label is None and record and record.uid)


def outside_change(revision: Revision, record: Record | None) -> str | None:
    if ReleaseData.of(record).revision in (None, revision.number):
        return None
    return f"Helm made revision {revision.number} outside kubewright"


def at_revision(record: Record, revision: Revision, inputs: ReleaseInputs) -> Record:
    data = ReleaseData(revision.number, hooks=not inputs.disable_webhooks)
    return replace(record, uid=str(dig(revision.release, "info", "first_deployed")), data=msgspec.to_builtins(data))


def live_values(resource: Resource, revision: Revision) -> Manifest:
    return resource.body | {"status": revision.summary()}


async def plan_release(view: PlanView, resource: Resource) -> Step[Upgrade]:
    return await ReleasePlanner(view, resource, await _read_inputs(view, resource)).plan()


async def _read_inputs(view: PlanView, resource: Resource) -> Upgrade:
    key, inputs, cluster = resource.key, typed(resource.body, ReleaseInputs), view.cluster(resource.key)
    inputs.guard_secrets(view.secrets)
    chart, last = await asyncio.gather(
        locate(inputs, view.directory, view.warn), records.latest(cluster.client, key.namespace, key.name)
    )
    last_values = last.config if last else {}
    reused = last_values if inputs.reuse_values and not inputs.reset_values else {}
    values, previous = inputs.merged_values(view.directory, reused), view.records.get(key)
    secret = secret_parts(values, {*resource.record.secret, *(previous.secret if previous and reused else ())})
    job = TemplateJob(chart, key.name, key.namespace, values, inputs.set, inputs.skip_crds, secret)
    if previous:  # The values that were secret stay so, whatever they are now.
        view.secrets.add([dig(last_values, *path) for path in secret_parts(last_values, previous.secret)])
    fingerprint = cluster.vault.digest(job.fingerprint() + to_json([inputs.renderer, inputs.description]))
    return Upgrade(inputs, job, fingerprint, last)


class ReleasePlanner:
    def __init__(self, view: PlanView, resource: Resource, upgrade: Upgrade) -> None:
        self._view, self._resource, self._upgrade = view, resource, upgrade
        self._key, self._inputs, self._last = resource.key, upgrade.inputs, upgrade.last
        self._cluster, self._previous = view.cluster(resource.key), view.records.get(resource.key)
        self._objects = ReleaseObjects(view, resource.key, resource.options)
        self._old = self._objects.keyed(self._last.objects()) if self._last else {}
        self._secret: dict[Key, set[Shape]] = {
            key: set(self._previous.secret_fields_of(key)) for key in self._old if self._previous
        }
        """The secret fields of its objects. One that was secret stays so, as it still holds its old value."""

    async def plan(self) -> Step[Upgrade]:
        last = self._last
        if last is None:
            return await self._plan_upgrade(self._own("create"))
        if not is_ours(last, self._previous, self._view.stack):
            own = replace(self._own("adopt"), other_owner="Helm")
            may_adopt = self._view.settings.may_adopt(self._resource.options)
            return await self._plan_upgrade(own) if may_adopt else self._step(own, self._upgrade)
        if last.status != "deployed":
            note = f"its revision {last.number} is {last.status}, and a new one follows it"
            return await self._plan_upgrade(self._own("update").with_notes(note))
        if outside := outside_change(last, self._previous):
            return await self._plan_upgrade(self._own("update").with_notes(outside))
        if (notes := await self._changes(last)) is not None:
            return await self._plan_upgrade(self._own("update").with_notes(*notes))
        return await self._plan_drift(last)

    @property
    def _job(self) -> TemplateJob:
        assert isinstance(self._upgrade.source, TemplateJob)
        return self._upgrade.source

    async def _changes(self, last: Revision) -> tuple[str, ...] | None:
        """None if the last revision is the wanted one, and else the notes on why it is not."""
        if last.labels.get(INPUTS_LABEL) != self._upgrade.fingerprint:
            return ()
        if self._inputs.renderer and not await renders_as_before(self._view, self._key, self._upgrade, self._render):
            return ("its post-renderer gives another result",)
        return None

    async def _learn_secret_fields(self, last: Revision, *, has_drifted: bool) -> None:
        """State may be from before it recorded the secret fields of a release's objects."""
        if not any(self._secret.values()) and (has_drifted or self._job.secret):
            await self._post_render(await self._preview(last.number, upgrade=last.number > 1))

    async def _next(self) -> Next:
        inputs, last = self._inputs, self._last
        if inputs.lint:
            await helm.lint(self._job)
        render = await self._preview(last.number + 1 if last else 1, upgrade=last is not None)
        rendered, sample = await self._post_render(render), None
        if inputs.renderer:
            sample = Sample(self._upgrade.fingerprint, render.objects, output_digest(self._cluster.vault, rendered))
        content = [self._job.fingerprint(), list(self._objects.keyed(rendered).values()) if inputs.renderer else None]
        return Next(rendered, "upgrade" if last else "install", render.notes, sample, content)

    async def _plan_drift(self, last: Revision) -> Step[Upgrade]:
        old, objects = self._old, self._objects
        steps, unfinished = await asyncio.gather(objects.writes(old, old, helm_runs=False), objects.unfinished())
        removals = await objects.removals({}, _without(unfinished, old))
        has_drifted = bool(removals.operations) or any(step.own.writes for step in steps)
        await self._learn_secret_fields(last, has_drifted=has_drifted)
        if has_drifted:
            steps = await objects.writes(old, old, helm_runs=True)
            upgrade = replace(self._upgrade, repairs_drift=True, object_steps=tuple(steps))
            return self._step(self._own("update"), upgrade, *removals.operations)
        own = replace(self._own("unchanged"), live=live_values(self._resource, last))
        step = self._step(own, replace(self._upgrade, object_steps=tuple(steps)))
        return replace(step, record=at_revision(step.record, last, self._inputs))

    async def _render(self, *, upgrade: bool) -> list[Rendered]:
        """Render the last revision again."""
        return (await self._preview(self._last.number if self._last else 1, upgrade=upgrade)).objects

    async def _preview(self, revision: int, *, upgrade: bool) -> Render:
        seen = template_view(self._view, self._cluster)
        result = await preview(self._job, seen, revision=revision, upgrade=upgrade)
        self._view.secrets.learn(seen.found)
        return result

    async def _post_render(self, render: Render) -> list[Rendered]:
        """Also note the secret fields of the result."""
        objects = await post_render(render.objects, self._inputs.renderer, self._view.directory)
        self._view.secrets.add(secret_field_values(objects))
        for rendered in objects:
            if rendered.secret:
                for key in self._objects.keyed([rendered]):
                    self._secret.setdefault(key, set()).update(rendered.secret)
        return objects

    async def _plan_upgrade(self, own: Operation) -> Step[Upgrade]:
        inputs, objects, old, view = self._inputs, self._objects, self._old, self._view
        following = await self._next()
        rendered, verb = following.objects, following.verb
        new = objects.keyed(rendered)
        events = (f"pre-{verb}", f"post-{verb}") if view.settings.hooks and not inputs.disable_webhooks else ()
        steps = await objects.writes(old, await self._missing_crds(rendered) | new, helm_runs=True)
        removals = await objects.removals(
            _without(old, new), _without(await objects.unfinished(), new) if self._last else {}
        )
        hooks = objects.keyed(rendered, "hook") | objects.keyed(self._last.hooks() if self._last else [], "hook")
        upgrade = replace(
            self._upgrade,
            spared=removals.spared,
            object_steps=tuple(steps),
            hook_keys=frozenset(hooks),
            sample=following.sample,
            notes=following.notes,
        )
        namespace, requires = await self._plan_namespace(steps, new)
        runs = await objects.hook_runs(rendered, events)
        if not isinstance(upgrade.source, Revision):
            runs = with_content(runs, secret_fields_of_hooks(rendered))
        step = self._step(own, upgrade, *namespace, *removals.operations, *runs)
        needed = (key for object_step in steps for key in object_step.after if key not in new)
        return replace(step, after=(*removals.handed_over, *needed), requires=requires, content=following.content)

    async def _missing_crds(self, rendered: list[Rendered]) -> Manifests:
        """Helm creates what is in `crds/` at an install, unless it exists."""
        crds = {} if self._last else self._objects.keyed(rendered, "crd")
        return _without(crds, await self._objects.read(crds))

    async def _plan_namespace(
        self, steps: list[Step[ObjectWrite | None]], new: Manifests
    ) -> tuple[list[Operation], tuple[Requirement, ...]]:
        """The creation of the release's namespace, if that is Helm's job, and the namespaces that others must bring."""
        key = namespace_key(self._key.namespace, self._key.cluster)
        requires = {need.key: need for step in steps for need in step.requires if need.key not in new}
        if self._last or key in self._view.desired or key.name == self._cluster.state_namespace:
            return [], tuple(requires.values())
        try:
            is_missing = await self._cluster.client.get(NAMESPACES, "", key.name) is None
        except ApiError:  # Helm will say so if it is missing.
            is_missing = False
        if is_missing and self._inputs.create_namespace:
            requires.pop(key, None)
            return [] if key in new else [Operation("create", key, "v1")], tuple(requires.values())
        if is_missing:
            requires[key] = namespace_requirement(self._resource)
        return [], tuple(requires.values())

    def _own(self, action: Action) -> Operation:
        return Operation(action, self._key, self._resource.record.api_version, other_owner=None)

    def _step(self, own: Operation, upgrade: Upgrade, *more: Operation) -> Step[Upgrade]:
        record = self._resource.record
        record = replace(record, skip_await=record.skip_await or bool(self._inputs.skip_await))
        writes = (operation for step in upgrade.object_steps for operation in step.operations)
        masked = (
            replace(operation, secret=operation.secret | self._secret.get(operation.key, set()))
            for operation in (*writes, *more)
        )
        inner = ((*installed_object(key), *shape) for key, shapes in self._secret.items() for shape in shapes)
        return Step(record.with_secrets(inner), (own, *masked), upgrade, self._resource)


def _without(manifests: Manifests, others: Manifests) -> Manifests:
    return {key: manifest for key, manifest in manifests.items() if key not in others}
