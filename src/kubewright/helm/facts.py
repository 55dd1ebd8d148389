"""Record what a render saw of the cluster, and tell later whether that has changed."""

import asyncio
from collections.abc import Callable, Iterable

import msgspec

from kubewright.graph.values import Json, Manifest
from kubewright.helm.memory import ClusterFacts, Memory
from kubewright.helm.objects import Rendered, is_configuration, stored_data
from kubewright.helm.template import TemplateJob
from kubewright.helm.view import View, apis_defined_by


class Facts:
    def __init__(self, job: TemplateJob, view: View, digest: Callable[[bytes], str]) -> None:
        self._job, self._view, self._digest = job, view, digest

    def by_path(self, objects: list[Rendered]) -> dict[str, Manifest]:
        manifests = (rendered.manifest for rendered in objects)
        return {path: manifest for manifest in manifests if (path := self._view.path_of(manifest, self._job.namespace))}

    async def record(self, objects: list[Rendered], looked_up: Iterable[str]) -> ClusterFacts:
        lookups = {path: await self._digest_of(path) for path in sorted(looked_up)}
        return ClusterFacts(await self._kubernetes(), sorted(self._apis(objects)), lookups)

    async def others_changed(self, memory: Memory) -> bool:
        """Whether the version, an API that the chart mentions, or another's object that it looked up has changed."""
        facts = memory.facts
        own = self.by_path(memory.objects) if facts.lookups else {}
        paths = [path for path in facts.lookups if path not in own]
        kubernetes, digests = await asyncio.gather(self._kubernetes(), asyncio.gather(*map(self._digest_of, paths)))
        groups = {api_version.rpartition("/")[0] for api_version, _ in self._apis(memory.objects) ^ set(facts.apis)}
        lookups_changed = digests != [facts.lookups[path] for path in paths]
        return kubernetes != facts.kubernetes or lookups_changed or any(map(self._job.mentions, groups))

    async def own_edited(self, memory: Memory) -> bool:
        """Whether someone has edited a Secret or ConfigMap that the chart renders and also looks up."""
        own = self.by_path(memory.objects) if memory.facts.lookups else {}
        paths = [path for path in memory.facts.lookups if path in own and is_configuration(own[path])]
        found = await asyncio.gather(*map(self._view.read, paths))
        return any(
            live and not stored_data(own[path]).items() <= stored_data(live).items()
            for path, live in zip(paths, found, strict=True)
        )

    async def _kubernetes(self) -> str:
        return str((await self._view.version()).get("gitVersion"))

    def _apis(self, objects: list[Rendered]) -> set[tuple[str, str]]:
        """The kinds once the chart is applied, so that its own CRDs are no news to the next run."""
        own = apis_defined_by(rendered.manifest for rendered in objects)
        return self._view.apis.keys() | {(api.api_version, api.kind) for api in own}

    async def _digest_of(self, path: str) -> str:
        """Of the program's own Secrets and ConfigMaps only the data counts, as their metadata comes later."""
        found = await self._view.read(path)
        content = found["data"] if found and path in self._view.declared else _without_bookkeeping(found)
        return self._digest(msgspec.json.encode(content, order="sorted"))


def _without_bookkeeping(found: Json) -> Json:
    """Leave out what changes with every write or, in a list, with every write to the cluster."""
    if not found:
        return None
    if "items" in found:
        return list(map(_without_bookkeeping, found["items"] or ()))
    return found | {"metadata": found.get("metadata", {}) | {"resourceVersion": "", "managedFields": []}}
