"""Decide which revision of a chart a run deploys. The same inputs in the same cluster need no Helm at all."""

import asyncio
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property

import msgspec
from msgspec import Struct, structs

from kubewright.graph.secrets import Shape
from kubewright.graph.values import Manifest
from kubewright.helm.facts import Facts
from kubewright.helm.generated.places import is_pod_marker
from kubewright.helm.generated.replay import Replay, Replayer
from kubewright.helm.generated.rotation import with_live_values
from kubewright.helm.generated.texts import texts_of
from kubewright.helm.memory import Memory
from kubewright.helm.objects import Rendered, parsed_crds
from kubewright.helm.private_copy import PrivateCopy
from kubewright.helm.records import Revision
from kubewright.helm.renderer import Renderer, private_copy_for
from kubewright.helm.taint import pair, tainted
from kubewright.helm.template import TemplateJob
from kubewright.helm.view import View


class ChosenRevision(Struct):
    objects: list[Rendered]
    memory: Memory


class Revisions(ExitStack):
    def __init__(self, job: TemplateJob, view: View, digest: Callable[[bytes], str]) -> None:
        super().__init__()
        self._job, self._view, self._digest = job, view, digest
        self._facts = Facts(job, view, digest)
        self._inputs = digest(job.fingerprint())

    @cached_property
    def _copy(self) -> PrivateCopy:
        return self.enter_context(private_copy_for(self._job))

    async def next(
        self, memory: Memory | None, *, installed: bool, helms: Revision | None = None, number: int = 1
    ) -> ChosenRevision:
        """`installed` says that a run got to its end. `helms` is a release of Helm's that the chart takes over.

        `number` is the last revision, should there be no memory of it.
        """
        if helms and not (memory and memory.inputs):
            return await self._take_over(helms)
        if memory is None:
            # The cluster may hold values all the same, if the vault is lost or the objects were another's.
            nothing = Memory(inputs="", revision=number, upgrade=installed, objects=[], digest="")
            return (await self._render(nothing, number, upgrade=installed, new_revision=False))[0]
        installed = installed or helms is not None
        if memory.inputs != self._inputs or (memory.renewal and memory.renewal < time.time()):
            return await self._upgrade(await self._with_live_values(memory), installed)

        current, others_changed, own_edited = await asyncio.gather(
            self._with_live_values(memory), self._facts.others_changed(memory), self._facts.own_edited(memory)
        )
        edited = own_edited or current.values != memory.values
        more_is_secret = not set(self._job.secret) <= set(memory.secret_inputs)
        if memory.rendered and not (edited or others_changed or more_is_secret):
            return await self._as_helm_would_leave_it(ChosenRevision(memory.objects, memory), installed)

        again, replay = await self._render(current, memory.revision, upgrade=memory.upgrade, new_revision=False)
        if memory.rendered:
            is_same = again.memory.rendered == memory.rendered
        else:
            is_same = not others_changed and await self._secrets_are_live(memory.objects, again.objects)
        if is_same:
            again = _with_objects_of(memory, again, replay)
        elif others_changed:
            return await self._upgrade(current, installed)
        # A value that is rotated by hand reaches all that derives from it, but that is no upgrade and runs no hook.
        again.memory.digest = memory.digest
        return await self._as_helm_would_leave_it(again, installed)

    async def _with_live_values(self, memory: Memory) -> Memory:
        values = await with_live_values(memory.values, memory.objects, self._view, self._job.namespace)
        return structs.replace(memory, values=values)

    async def _upgrade(self, last: Memory, installed: bool) -> ChosenRevision:
        number = last.revision + 1 if installed else last.revision
        revision, _ = await self._render(last, number, upgrade=installed, new_revision=True)
        if _manifests(revision.objects) == _manifests(last.objects) and last.digest:
            revision.memory.digest = last.digest
        return revision

    async def _take_over(self, helms: Revision) -> ChosenRevision:
        """If Helm's revision is what the chart renders now, it stays. Otherwise the next one follows it."""
        objects, upgrade = helms.objects() + helms.hooks(), helms.number > 1
        last = Memory(inputs="", revision=helms.number, upgrade=upgrade, objects=objects, digest="")
        if helms.status == "deployed":
            again, replay = await self._render(last, helms.number, upgrade=upgrade, new_revision=False)
            has_same_values = helms.config == self._job.values and not self._job.set
            if _is_same_but_for_chance(helms.objects(), replay, has_same_values):
                others = [rendered for rendered in again.objects if rendered.role != "resource"]
                deployed = _with_objects_of(structs.replace(last, objects=others + helms.objects()), again, replay)
                return await self._as_helm_would_leave_it(deployed, installed=True)
        return await self._upgrade(last, installed=upgrade or helms.status == "deployed")

    async def _render(
        self, last: Memory, number: int, *, upgrade: bool, new_revision: bool
    ) -> tuple[ChosenRevision, Replay]:
        renderer = Renderer(self._job, self._copy, self._view, number, upgrade, last.objects, parsed_crds(last.objects))
        seed = self._digest(f"{self._inputs} {number}".encode())
        replay = await Replayer(
            renderer, last.values, new_revision=new_revision, complete=last.complete, seed=seed
        ).run()
        objects = replay.render.objects
        digest = self._digest(msgspec.json.encode(_manifests(objects)))
        in_use = (value for value in replay.render.values.values() if value.call in replay.shown)
        memory = Memory(
            inputs=self._inputs,
            revision=number,
            upgrade=upgrade,
            objects=objects,
            digest=digest,
            rendered=digest,
            facts=await self._facts.record(objects, replay.render.looked_up),
            secret_inputs=self._job.secret,
            values=replay.values,
            complete=True,
            news=replay.news,
            notes=replay.render.notes,
            on_upgrade=replay.on_upgrade,
            renewal=min((due for value in in_use if (due := value.renewal_time)), default=None),
        )
        return ChosenRevision(objects, memory), replay

    async def _as_helm_would_leave_it(self, revision: ChosenRevision, installed: bool) -> ChosenRevision:
        """Do not put back what a chart renders only on install, once the cluster has moved on from it.

        An object stays as it was installed until then, so that the plan after an install is empty.
        """
        upgraded = revision.memory.on_upgrade
        if not installed or not upgraded:
            return revision

        async def form_of(index: int, rendered: Rendered) -> Rendered | None:
            if index not in upgraded:
                return rendered
            live, other = await self._view.live(rendered.manifest, self._job.namespace), upgraded[index]
            if live is None or other is None:
                return other if live is None else rendered
            installed_texts, upgraded_texts = texts_of(rendered.manifest), texts_of(other.manifest)
            install_only = installed_texts.items() - upgraded_texts.items()
            return rendered if install_only <= texts_of(live).items() else other

        forms = await asyncio.gather(*(form_of(*numbered) for numbered in enumerate(revision.objects)))
        return ChosenRevision([form for form in forms if form], revision.memory)

    async def _secrets_are_live(self, remembered: list[Rendered], rendered_now: list[Rendered]) -> bool:
        """Whether the cluster has what format 1 remembered in every field that may hold a generated value."""

        async def is_live(manifest: Manifest, secret: list[Shape]) -> bool:
            live = await self._view.live(manifest, self._job.namespace)
            ours, theirs = texts_of(manifest), texts_of(live or manifest)
            shapes = [("data", *shape[1:]) if shape[0] == "stringData" else shape for shape in secret]
            return all(theirs.get(shape, ours.get(shape)) == ours.get(shape) for shape in shapes)

        marked = _with_shapes_of(remembered, rendered_now)
        return all(await asyncio.gather(*(is_live(old.manifest, old.secret) for old in marked if old.secret)))


def _manifests(objects: list[Rendered]) -> list[Manifest]:
    """In an order that does not depend on which render an object came from."""
    return [rendered.manifest for rendered in sorted(objects, key=lambda rendered: (rendered.role, rendered.key("")))]


def _with_shapes_of(objects: list[Rendered], marked: list[Rendered]) -> list[Rendered]:
    """Carry secret shapes over to another render of the same inputs."""
    shapes = {id(rendered.manifest): rendered.secret for rendered in marked}
    return [
        structs.replace(rendered, secret=shapes[id(twin)]) if twin else tainted([rendered], [])[0]
        for rendered, twin in zip(objects, pair(objects, marked), strict=True)
    ]


def _with_objects_of(last: Memory, again: ChosenRevision, replay: Replay) -> ChosenRevision:
    """Keep the objects as they are deployed, with what a new render of the same inputs has shown about them.

    They may hold values that cannot be drawn again, such as a checksum over a password that Helm threw away.
    """
    objects = _with_shapes_of(last.objects, again.objects)
    twins = {id(twin): index for index, twin in enumerate(pair(objects, again.objects)) if twin}
    new_indexes = [twins.get(id(rendered.manifest)) for rendered in again.objects]
    on_upgrade = {
        index: form for old, form in again.memory.on_upgrade.items() if (index := new_indexes[old]) is not None
    }
    values = [value for value in again.memory.values if value.call not in replay.unread or value.transient]
    complete = len(values) == len(again.memory.values)
    return ChosenRevision(
        objects,
        structs.replace(
            again.memory, objects=objects, values=values, complete=complete, news=[], on_upgrade=on_upgrade
        ),
    )


def _is_same_but_for_chance(deployed: list[Rendered], replay: Replay, has_same_values: bool) -> bool:
    """Checksums of secrets may differ. So may fields whose value could not be read, if no input can be the cause."""
    ours = [rendered for rendered in replay.render.objects if rendered.role == "resource"]
    unread = {field.shape for call in replay.unread if has_same_values for field in replay.render.values[call].fields}
    for rendered, theirs in zip(ours, pair(ours, deployed), strict=True):
        if theirs is None:
            return False
        if theirs != rendered.manifest:
            differing = {shape for shape, _ in texts_of(rendered.manifest).items() ^ texts_of(theirs).items()}
            markers = {shape for shape in rendered.secret if is_pod_marker(rendered.manifest, shape)}
            if not differing or differing - markers - unread:
                return False
    return len(ours) == len(deployed)
