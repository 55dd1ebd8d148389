"""Run `helm template`."""

import asyncio
import os
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from msgspec import Struct, structs

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Json, Manifest
from kubewright.graph.values import Path as FieldPath
from kubewright.helm.charts import Chart
from kubewright.helm.decoys import decoy_for
from kubewright.helm.gateway import Answer, gateway
from kubewright.helm.inputs import PostRenderer
from kubewright.helm.objects import ParsedCrds, Rendered, parse, unparse, without_repeats
from kubewright.helm.program import helm, is_helm_3
from kubewright.helm.taint import tainted, with_decoys
from kubewright.helm.view import View, Visit, apis_defined_by
from kubewright.kube.discovery import Api
from kubewright.kube.loop_local import LoopLocal
from kubewright.manifest.documents import read_manifests
from kubewright.manifest.serializer import to_json
from kubewright.tools.catalog import KUBERNETES
from kubewright.tools.process import run
from kubewright.tools.tasks import ended_on_exit

_UNKNOWN_KIND = re.compile(r'no matches for kind "(\w+)" in version "(?:([\w.-]+)/)?(\w+)"')
_turns = LoopLocal(lambda: asyncio.Semaphore(2 * (os.cpu_count() or 1)))
"""Bounds the memory that a program with many charts takes."""


class TemplateJob(Struct):
    """All that decides a render, the cluster aside."""

    chart: Chart
    name: str
    namespace: str
    values: Manifest
    set: list[str] = []
    skip_crds: bool = False
    secret: list[FieldPath] = []
    """The parts of `values` that are secret."""

    def fingerprint(self) -> bytes:
        return to_json([self.chart.digest, self.name, self.namespace, _sorted(self.values), self.set, self.skip_crds])

    def flags(self) -> dict[str, object]:
        """The values come on standard input."""
        return {"namespace": self.namespace, "values": "-", "set": self.set}

    def with_decoys(self) -> "TemplateJob":
        def replaced(value: Json, path: FieldPath) -> Json:
            if path in self.secret:
                return decoy_for(value)
            if isinstance(value, dict):
                return {name: replaced(item, (*path, name)) for name, item in value.items()}
            if isinstance(value, list):
                return [replaced(item, (*path, index)) for index, item in enumerate(value)]
            return value

        return structs.replace(self, values=replaced(self.values, ()))

    def mentions(self, word: str) -> bool:
        """Whether the chart or its values, which may be templates too, hold this text."""
        return self.chart.mentions(word) or word.encode() in self.fingerprint()


def _sorted(value: object) -> object:
    return {key: _sorted(value[key]) for key in sorted(value)} if isinstance(value, dict) else value


async def render(
    job: TemplateJob, view: View | None = None, *, upgrade: bool = False, earlier: Collection[Rendered] = ()
) -> list[Rendered]:
    """Render the chart as it is. With no view of a cluster, the capabilities are Helm's and `lookup` finds nothing."""
    with job.chart.assembled() as path:
        if view is None:
            return await _template(job, path, {"kube-version": KUBERNETES, "is-upgrade": upgrade})
        return await template_in(
            view, job, path, lambda: Visit(view, job.namespace, earlier=earlier).answer, upgrade=upgrade
        )


async def template_in(
    view: View,
    job: TemplateJob,
    path: Path,
    serve: Callable[[], Answer],
    *,
    upgrade: bool,
    parsed: ParsedCrds | None = None,
) -> list[Rendered]:
    """Render the chart at `path` for a cluster. `serve` is called before each run of Helm, for what answers it."""
    flags: dict[str, object] = {
        "dry-run": "server",
        "take-ownership": True,
        "validate": await is_helm_3(),
        "disable-openapi-validation": True,
        "is-upgrade": upgrade,
    }
    # Helm installs crds/ before it renders, so the templates must see those kinds.
    while True:
        known = len(view.apis)
        try:
            async with ended_on_exit(view.version()), gateway(serve()) as variables:
                objects = await _template(job, path, flags, variables, parsed)
        except KubewrightError as error:
            crds = [] if job.skip_crds else await crds_folder(path)
            if not view.learn(apis_defined_by(crd.manifest for crd in crds)) and len(view.apis) == known:
                view.learn(_unknown_kinds(error))
            if len(view.apis) == known:
                raise
        else:
            view.learn(apis_defined_by(rendered.manifest for rendered in objects if rendered.role == "crd"))
            if len(view.apis) == known or not job.mentions("APIVersions"):
                return objects


async def _template(
    job: TemplateJob,
    path: Path,
    flags: dict[str, object],
    variables: dict[str, str] | None = None,
    parsed: ParsedCrds | None = None,
) -> list[Rendered]:
    flags = job.flags() | {"include-crds": not job.skip_crds, "skip-tests": True} | flags
    async with _turns.get():
        output = await helm("template", [job.name, path], flags, stdin=to_json(job.values), variables=variables)
    return without_repeats(parse(output.decode(errors="replace"), parsed), job.namespace)


def _unknown_kinds(error: KubewrightError) -> Iterator[Api]:
    """Kinds that Helm refused. Another part of the program may define them, and if none does the plan says so."""
    for kind, group, version in _UNKNOWN_KIND.findall(error.message):
        yield Api(group, version, kind, f"{kind.lower()}s", True, ())


async def crds_folder(chart: Path) -> list[Rendered]:
    """What is in `crds/`, also of the subcharts that are switched off."""
    documents = read_manifests(await helm("show crds", [chart]), "crds")
    return [Rendered(document.manifest, "crds", "crd") for document in documents]


async def post_render(objects: list[Rendered], renderer: PostRenderer | None, directory: Path) -> list[Rendered]:
    """As in Helm 3, hooks and crds/ do not pass through it. It runs again on decoys, as it may move secrets."""
    if renderer is None:
        return objects

    async def filtered(resources: list[Rendered]) -> list[Rendered]:
        text = unparse(resources)
        output = await run(renderer.command_line(directory), stdin=text.encode(), directory=directory)
        if text and not output.strip():
            raise KubewrightError(f"the post-renderer {renderer.command} printed nothing")
        return parse(output.decode(errors="replace"))

    resources = [rendered for rendered in objects if rendered.role == "resource"]
    result = await filtered(resources)
    if any(rendered.secret for rendered in resources):
        try:
            result = tainted(result, await filtered([with_decoys(rendered) for rendered in resources]))
        except KubewrightError:
            result = tainted(result, [])
    return [rendered for rendered in objects if rendered.role != "resource"] + result
