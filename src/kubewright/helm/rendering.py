"""Running `helm template`, and reading what it prints."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key, key_of
from kubewright.graph.values import Manifest, dig
from kubewright.helm.charts import Chart
from kubewright.helm.gateway import gateway
from kubewright.helm.hooks import HOOK
from kubewright.helm.inputs import PostRenderer
from kubewright.helm.program import helm, is_helm_3
from kubewright.helm.view import View, apis_defined_by
from kubewright.kube.discovery import Api
from kubewright.manifest.documents import read_manifests, read_yaml
from kubewright.manifest.serializer import to_json, to_yaml
from kubewright.tools.catalog import KUBERNETES
from kubewright.tools.running import run

_IN_CRDS_FOLDER = re.compile(r"[^/]+(/charts/[^/]+)*/crds/")


class Rendered(Struct, array_like=True):
    manifest: Manifest
    source: str
    role: Literal["crd", "hook", "resource"] = "resource"
    """`crd` is for what comes from a `crds/` folder."""

    def key(self, namespace: str) -> Key:
        """To tell a chart's objects apart. Even one that has no namespace gets the release's."""
        key = key_of(self.manifest)
        return key._replace(namespace=key.namespace or namespace)


class Job(Struct):
    """All that decides a render, the cluster aside."""

    chart: Chart
    name: str
    namespace: str
    values: Manifest
    set: list[str] = []
    skip_crds: bool = False

    def fingerprint(self) -> bytes:
        return to_json([self.chart.digest, self.name, self.namespace, _sorted(self.values), self.set, self.skip_crds])

    def flags(self) -> dict[str, object]:
        """The values come on standard input."""
        return {"namespace": self.namespace, "values": "-", "set": self.set}


def _sorted(value: object) -> object:
    return {key: _sorted(value[key]) for key in sorted(value)} if isinstance(value, dict) else value


async def render(job: Job, view: View | None = None, *, upgrade: bool = False) -> list[Rendered]:
    """With no view of a cluster, the capabilities are Helm's own and `lookup` finds nothing."""
    flags = job.flags() | {"include-crds": not job.skip_crds, "skip-tests": True, "is-upgrade": upgrade}
    with job.chart.assembled() as path:

        async def template(more: dict[str, object], variables: dict[str, str] | None = None) -> list[Rendered]:
            output = await helm(
                "template", [job.name, path], flags | more, stdin=to_json(job.values), variables=variables
            )
            return parse(output.decode(errors="replace"))

        if view is None:
            return await template({"kube-version": KUBERNETES})
        live = {
            "dry-run": "server",
            "take-ownership": True,
            "validate": await is_helm_3(),
            "disable-openapi-validation": True,
        }
        async with gateway(view.answer) as variables:
            # Helm installs crds/ before it renders, so the templates must see those kinds.
            while True:
                try:
                    objects = await template(live, variables)
                except KubewrightError as error:
                    crds = [] if job.skip_crds else await crds_folder(path)
                    if not (view.learn(apis_defined_by(one.manifest for one in crds)) or view.learn(_unknown(error))):
                        raise
                else:
                    if not view.learn(apis_defined_by(one.manifest for one in objects if one.role == "crd")):
                        return objects


def _unknown(error: KubewrightError) -> Iterator[Api]:
    """Kinds that Helm refused. Another part of the program may define them, and if none does the plan says so."""
    for kind, group, version in re.findall(
        r'no matches for kind "(\w+)" in version "(?:([\w.-]+)/)?(\w+)"', error.message
    ):
        yield Api(group, version, kind, f"{kind.lower()}s", True, ())


async def crds_folder(chart: Path) -> list[Rendered]:
    """What is in `crds/`, also of the subcharts that are switched off."""
    return [Rendered(one.manifest, "crds", "crd") for one in read_manifests(await helm("show crds", [chart]), "crds")]


def parse(output: str) -> list[Rendered]:
    # A chart's own files may hold such comments too, of the chart that they were copied from.
    root = re.search(r"^---\n# Source: ([^/\n]*/)", output, re.MULTILINE)
    first, *rest = re.split(rf"^---\n# Source: ({re.escape(root[1]) if root else ''}.*)\n", output, flags=re.MULTILINE)
    objects, crds = [], set()
    for source, text in zip(["the chart", *rest[::2]], [first, *rest[1::2]], strict=True):
        origin = f"{source} (as rendered)"
        for document in read_manifests(_named(text, origin), origin):
            manifest = document.manifest
            if not _IN_CRDS_FOLDER.match(source):
                is_hook = dig(manifest, "metadata", "annotations", HOOK) is not None
                objects.append(Rendered(manifest, source, "hook" if is_hook else "resource"))
            elif (key := key_of(manifest)) not in crds:  # Subcharts may bring the same one.
                crds.add(key)
                objects.append(Rendered(manifest, source, "crd"))
    return objects


def unparse(objects: Iterable[Rendered]) -> str:
    return "".join(f"---\n# Source: {one.source}\n{to_yaml(one.manifest)}" for one in objects)


def _named(text: str, origin: str) -> str:
    """A hook with only a generateName gets a name that a later run can find."""
    if "generateName" not in text or HOOK not in text:
        return text
    manifest = read_yaml(text, origin)
    if (prefix := dig(manifest, "metadata", "generateName")) and not dig(manifest, "metadata", "name"):
        manifest["metadata"]["name"] = f"{prefix}hook"
    return to_yaml(manifest)


async def post_render(objects: list[Rendered], renderer: PostRenderer | None, directory: Path) -> list[Rendered]:
    """As in Helm 3, hooks and crds/ do not pass through it."""
    if renderer is None:
        return objects
    text = unparse(one for one in objects if one.role == "resource")
    output = await run(renderer.command_line(directory), stdin=text.encode(), directory=directory)
    if text and not output.strip():
        raise KubewrightError(f"the post-renderer {renderer.command} printed nothing")
    return [one for one in objects if one.role != "resource"] + parse(output.decode(errors="replace"))
