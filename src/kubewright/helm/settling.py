"""A render that converges: the same inputs in the same cluster give the same objects, and need no Helm to do so."""

import asyncio
import time
from collections.abc import Callable, Iterable

import msgspec
from msgspec import Struct, structs

from kubewright.graph.values import Json, Manifest
from kubewright.helm.generated.keeping import Earlier, checksums, holds_pem, keep, keep_markers, split_markers
from kubewright.helm.generated.spots import Spot, contents, find_spots
from kubewright.helm.rendering import Job, Rendered, render
from kubewright.helm.view import View, apis_defined_by, as_stored


class Memory(Struct):
    """The last render and all that it depended on. It may hold secrets, so its place is the vault."""

    inputs: str
    """A digest."""
    upgrade: bool
    kubernetes: str
    apis: list[tuple[str, str]]
    lookups: dict[str, str]
    """By path, a digest of what was found."""
    objects: list[Rendered]
    spots: list[Spot]
    revision: str
    """Changes when the objects do."""
    renewal: float | None = None
    """When a generated certificate is due."""


class Settling:
    def __init__(self, job: Job, view: View, digest: Callable[[bytes], str]) -> None:
        self._job, self._view, self._digest = job, view, digest
        self._inputs = digest(job.fingerprint())

    async def run(self, memory: Memory | None, *, upgrade: bool) -> tuple[list[Rendered], Memory]:
        """The objects to apply, and what to remember. As in Helm, an install stays one until its inputs change."""
        same_inputs = memory is not None and memory.inputs == self._inputs
        current: list[Rendered] = []
        if memory:
            upgrade = memory.upgrade if same_inputs else upgrade
            paths = ["/version", *memory.lookups] if same_inputs else []
            current, _ = await asyncio.gather(
                self._with_live_values(memory), asyncio.gather(*map(self._view.read, paths))
            )
            if same_inputs and await self._still_holds(memory, current):
                return current, memory
        self._view.stand_ins = {path: as_stored(one) for path, one in self._by_path(current).items() if contents(one)}
        objects, spots = await self._settled(current, upgrade, same_inputs)
        if memory and same_inputs and objects != current:
            # A timestamp differs between two renders only if a second lies between them.
            objects, spots = await self._settled(current, upgrade, same_inputs, pause=1)
        if memory and same_inputs and objects == current and not _is_due(memory):
            return current, memory
        revision = memory.revision if memory and objects == current else self._digest(msgspec.json.encode(objects))
        fresh = await self._remember(objects, spots, upgrade, revision)
        return await self._with_live_values(fresh), fresh

    async def _with_live_values(self, memory: Memory) -> list[Rendered]:
        """A generated value is what the cluster says. Where its object is gone, it is what it was."""
        manifests = [one.manifest for one in memory.objects]
        _, spots = split_markers(manifests, memory.spots)
        live = await self._live(manifests, {spot.index for spot in spots})
        return _filled(
            memory.objects, keep(manifests, spots, [old or new for old, new in zip(live, manifests, strict=True)])[0]
        )

    async def _live(self, manifests: list[Manifest], wanted: Iterable[int]) -> Earlier:
        paths = {index: path for index in wanted if (path := self._view.path_of(manifests[index], self._job.namespace))}
        found = dict(zip(paths, await asyncio.gather(*map(self._view.read_if_allowed, paths.values())), strict=True))
        return [found.get(index) for index in range(len(manifests))]

    def _by_path(self, objects: list[Rendered]) -> dict[str, Manifest]:
        return {
            path: one.manifest for one in objects if (path := self._view.path_of(one.manifest, self._job.namespace))
        }

    async def _still_holds(self, memory: Memory, current: list[Rendered]) -> bool:
        if memory.kubernetes != await self._kubernetes() or _is_due(memory):
            return False
        for api_version, _ in self._apis(current).symmetric_difference(memory.apis):
            group = api_version.rpartition("/")[0]
            if self._job.chart.mentions(group) or group.encode() in self._job.fingerprint():
                return False
        own = self._by_path(current) if memory.lookups else {}
        for path, digest in memory.lookups.items():
            found = await self._view.read(path)
            if path not in own and digest != await self._digest_of(path):
                return False
            if path in own and found and contents(found) | contents(own[path]) != contents(found):
                return False
        return True

    async def _settled(
        self, current: list[Rendered], upgrade: bool, same_inputs: bool, pause: float = 0
    ) -> tuple[list[Rendered], list[Spot]]:
        objects = await render(self._job, self._view, upgrade=upgrade)
        await asyncio.sleep(pause)
        twins = await render(self._job, self._view, upgrade=upgrade)
        manifests = [one.manifest for one in objects]
        in_step = [one.source for one in objects] == [one.source for one in twins]
        markers, spots = split_markers(
            manifests,
            find_spots(manifests, [one.manifest for one in twins] if in_step else self._paired(objects, twins)),
        )
        given = [self._job.values, dict(one.partition("=")[::2] for line in self._job.set for one in line.split(","))]
        steady = checksums(manifests, markers, given) if self._view.looked_up and (same_inputs or not current) else []
        if current:
            earlier = self._paired(objects, current, [spot for spot in spots if spot.path == ("metadata", "name")])
        else:
            configuration = [index for index, one in enumerate(manifests) if contents(one) and (markers or steady)]
            earlier = await self._live(
                manifests, {*configuration, *(spot.index for spot in (*spots, *markers, *steady))}
            )
        manifests, spots = keep(manifests, spots, earlier, given)
        manifests, markers = keep_markers(manifests, markers, earlier)
        objects = _filled(objects, keep_markers(manifests, steady, earlier)[0])
        if same_inputs:  # An object that is rendered only while `lookup` misses it.
            found = self._view.looked_up - self._by_path(objects).keys()
            objects += [one for one in current if self._view.path_of(one.manifest, self._job.namespace) in found]
        return objects, spots + markers

    def _paired(self, objects: list[Rendered], others: list[Rendered], names: Iterable[Spot] = ()) -> Earlier:
        """By identity or, where the name is generated, by template and the fixed start of the name."""
        namespace = self._job.namespace
        by_key = {(one.role == "hook", one.key(namespace)): one.manifest for one in others}
        earlier = [by_key.get((one.role == "hook", one.key(namespace))) for one in objects]
        for spot in names:
            one = objects[spot.index]
            start = one.key(namespace).name[: spot.spans[0][0]]
            alike = (
                other
                for other in others
                if (other.source, other.manifest["kind"]) == (one.source, one.manifest["kind"])
            )
            earlier[spot.index] = next(
                (other.manifest for other in alike if other.key("").name.startswith(start)), None
            )
        return earlier

    async def _remember(self, objects: list[Rendered], spots: list[Spot], upgrade: bool, revision: str) -> Memory:
        own = self._by_path(objects)
        lookups = {
            path: await self._digest_of(path) for path in self._view.looked_up if path not in own or contents(own[path])
        }
        kubernetes, apis = await self._kubernetes(), sorted(self._apis(objects))
        memory = Memory(self._inputs, upgrade, kubernetes, apis, lookups, objects, spots, revision)
        manifests = [one.manifest for one in objects]
        if sealed := [value for spot in spots for value in spot.values(manifests) if holds_pem(value)]:
            from kubewright.helm.generated.certificates import first_renewal

            memory.renewal = first_renewal(sealed)
        return memory

    async def _kubernetes(self) -> str:
        return str((await self._view.read("/version") or {}).get("gitVersion"))

    def _apis(self, objects: list[Rendered]) -> set[tuple[str, str]]:
        """As they are once the chart is applied, so that its own CRDs are no news to the next run."""
        own = apis_defined_by(one.manifest for one in objects)
        return self._view.apis.keys() | {(api.api_version, api.kind) for api in own}

    async def _digest_of(self, path: str) -> str:
        """Of the program's own Secrets and ConfigMaps only the data counts, as their metadata comes later."""
        found = await self._view.read(path)
        essence = found["data"] if found and path in self._view.declared else _essence(found)
        return self._digest(msgspec.json.encode(essence, order="sorted"))


def _is_due(memory: Memory) -> bool:
    return memory.renewal is not None and memory.renewal < time.time()


def _filled(objects: list[Rendered], manifests: list[Manifest]) -> list[Rendered]:
    return [structs.replace(one, manifest=manifest) for one, manifest in zip(objects, manifests, strict=True)]


def _essence(found: Json) -> Json:
    """Without what changes with every write, or in a list with every write to the cluster."""
    if not found:
        return None
    if "items" in found:
        return list(map(_essence, found["items"] or ()))
    return found | {"metadata": found.get("metadata", {}) | {"resourceVersion": "", "managedFields": []}}
