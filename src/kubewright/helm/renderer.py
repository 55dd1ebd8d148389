"""Render one revision of a chart for a cluster, with randomness under control, and find its secrets by experiment."""

import asyncio
from collections.abc import Collection
from contextlib import AbstractAsyncContextManager, suppress

from msgspec import Struct, structs

from kubewright.graph.errors import KubewrightError
from kubewright.graph.plan import HIDDEN
from kubewright.graph.secrets import strings_in
from kubewright.graph.values import Manifest, dig
from kubewright.helm.gateway import Answer, Reply
from kubewright.helm.generated.places import is_pod_marker
from kubewright.helm.generated.recorder import MESSAGES_API, Offers, Recorder
from kubewright.helm.generated.values import Generated
from kubewright.helm.objects import ParsedCrds, Rendered
from kubewright.helm.private_copy import PrivateCopy
from kubewright.helm.taint import masked_text, pair, tainted
from kubewright.helm.template import TemplateJob, render, template_in
from kubewright.helm.view import View, Visit
from kubewright.kube.requests import Request
from kubewright.manifest.serializer import to_json
from kubewright.tools.tasks import ended_on_exit


class Render(Struct):
    objects: list[Rendered]
    notes: str = ""
    values: dict[str, Generated] = {}
    """What its random calls got."""
    looked_up: set[str] = set()
    saw_secret: bool = False
    asked_phase: bool = False
    """Whether the chart asked if this is an install or an upgrade."""


class Renderer(Struct):
    job: TemplateJob
    copy: PrivateCopy
    view: View
    revision: int
    upgrade: bool
    earlier: list[Rendered] = []
    """The objects of the last revision."""
    parsed: ParsedCrds = {}

    async def render(self, offers: Offers) -> Render:
        try:
            return await self.experiment(offers)
        except KubewrightError:
            # Where the chart as it was written fails too, its error is the one that the user can follow.
            await render(self.job, self.view, upgrade=self.upgrade, earlier=self.earlier)
            raise

    async def experiment(self, offers: Offers, *, decoys: bool = False) -> Render:
        """Render, with an error that is not meant for the user."""
        result = await self._run_helm(offers, decoys, hidden=())
        if not (missing := self._perhaps_left_out_for_existing(result)):
            return result
        # Ask the chart what it would render if these did not exist.
        try:
            without = await self._run_helm(offers, decoys, hidden=[rendered.manifest for rendered in missing])
        except KubewrightError:
            without = Render(missing)
        namespace = self.job.namespace
        keys = {rendered.key(namespace) for rendered in missing}
        if not (returned := [rendered for rendered in without.objects if rendered.key(namespace) in keys]):
            return result
        return structs.replace(result, objects=result.objects + returned, values=without.values | result.values)

    def _perhaps_left_out_for_existing(self, result: Render) -> list[Rendered]:
        """The objects of the last revision that are gone from this one, and whose existence the chart could see."""
        namespace = self.job.namespace
        keys = {rendered.key(namespace) for rendered in result.objects}

        def is_seen(manifest: Manifest) -> bool:
            if api := self.view.apis.get((manifest["apiVersion"], manifest["kind"])):
                lists = {api.collection(""), api.collection(manifest["metadata"].get("namespace", namespace))}
                if result.looked_up & {self.view.path_of(manifest, namespace), *lists}:
                    return True
            defines_api = manifest["kind"] in ("CustomResourceDefinition", "APIService")
            return defines_api and bool(dig(manifest, "spec", "group")) and self.job.mentions("APIVersions")

        gone = (rendered for rendered in self.earlier if rendered.key(namespace) not in keys)
        return [rendered for rendered in gone if rendered.role == "resource" and is_seen(rendered.manifest)]

    async def _run_helm(self, offers: Offers, decoys: bool, hidden: Collection[Manifest]) -> Render:
        runs: list[tuple[Recorder, Visit]] = []

        def serve() -> Answer:
            recorder = Recorder(self.copy.rewriter, offers, decoys=decoys)
            visit = Visit(self.view, self.job.namespace, earlier=self.earlier, hidden=hidden, decoys=decoys)
            runs.append((recorder, visit))

            async def answer(request: Request) -> Reply:
                if request.path.startswith(MESSAGES_API):
                    return Reply(to_json(recorder.answer(request.path)))
                return await visit.answer(request)

            return answer

        job = self.job.with_decoys() if decoys else self.job
        while True:
            path = self.copy.path(self.revision)
            objects = await template_in(self.view, job, path, serve, upgrade=self.upgrade, parsed=self.parsed)
            recorder, visit = runs[-1]
            if not offers.withdraw_authorities(recorder.keyless_authorities):
                asked_phase = recorder.asked_phase or self.copy.rewriter.asks_phase_unseen
                return Render(objects, recorder.notes, recorder.values, visit.looked_up, visit.saw_secret, asked_phase)

    async def render_with_decoys(self, offers: Offers) -> Render:
        """If the chart refuses the decoys, the result is empty, and so differs from the real one in every field."""
        with suppress(KubewrightError):
            return await self.experiment(offers, decoys=True)
        return Render([], HIDDEN)

    def decoys_in_background(self, offers: Offers) -> AbstractAsyncContextManager["asyncio.Task[Render]"]:
        """Start the render with decoys beside the real one, at the first sign of a secret."""

        async def once_needed() -> Render:
            await offers.needs_decoys.wait()
            return await self.render_with_decoys(offers)

        if self.job.secret or not all(value.retired or value.is_public for value in offers.by_call.values()):
            offers.needs_decoys.set()
        return ended_on_exit(once_needed())

    async def find_secrets(self, real: Render, offers: Offers, started: "asyncio.Task[Render] | None" = None) -> Render:
        """Return the render with the secret shapes of its objects, and with its notes masked."""
        has_random_value = not all(value.is_public for value in real.values.values())
        if not (self.job.secret or real.saw_secret or has_random_value):
            return real
        offers.needs_decoys.set()
        twin = await (started or self.render_with_decoys(offers))
        notes = masked_text(real.notes, twin.notes) if real.notes else ""
        return structs.replace(real, objects=tainted(real.objects, twin.objects), notes=notes)

    async def differences_on_upgrade(self, install: Render, offers: Offers) -> dict[int, Rendered | None]:
        """By index: the objects of an install that an upgrade would render otherwise, or not at all."""
        if self.upgrade or not install.asked_phase:
            return {}
        objects, offers = install.objects, Offers(dict(offers.by_call))
        renderer = structs.replace(self, upgrade=True, earlier=objects)
        with suppress(KubewrightError):  # Helm could not upgrade it either.
            upgraded = await renderer.experiment(offers)
            forms = pair(objects, upgraded.objects)
            changed = [
                index
                for index, rendered in enumerate(objects)
                if rendered.role == "resource" and forms[index] != rendered.manifest
            ]
            if any(forms[index] for index in changed):
                upgraded = await renderer.find_secrets(upgraded, offers)
            by_identity = {id(rendered.manifest): rendered for rendered in upgraded.objects}
            return {index: by_identity.get(id(forms[index])) for index in changed}
        return {}


def private_copy_for(job: TemplateJob) -> PrivateCopy:
    return PrivateCopy(job.chart, [*job.set, *(text for _, text in strings_in(job.values))])


async def preview(job: TemplateJob, view: View | None = None, *, revision: int = 1, upgrade: bool = False) -> Render:
    """Render with fresh random values that nobody keeps, and give each object its secret shapes."""
    with private_copy_for(job) as copy:
        if view is not None:
            renderer, offers = Renderer(job, copy, view, revision, upgrade), Offers()
            async with renderer.decoys_in_background(offers) as started:
                return await renderer.find_secrets(await renderer.render(offers), offers, started)
        if not (job.secret or copy.rewriter.is_random):
            return Render(await render(job))
    # Without a cluster Helm has no `lookup`, but its random values differ between two renders by themselves.
    real, twin = await asyncio.gather(render(job), render(job.with_decoys()), return_exceptions=True)
    if isinstance(real, BaseException):
        raise real
    objects = tainted(real, [] if isinstance(twin, BaseException) else twin)
    for rendered in objects if not job.secret else ():
        rendered.secret = [shape for shape in rendered.secret if not is_pod_marker(rendered.manifest, shape)]
    return Render(objects)
