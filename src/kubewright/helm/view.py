"""The cluster as a chart's templates see it: its version, its kinds, and what `lookup` finds. It is never written."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable

from kubewright.graph.values import Json, Manifest, dig
from kubewright.helm.decoys import decoy_secret
from kubewright.helm.gateway import Reply
from kubewright.helm.objects import Rendered, is_configuration, stored_data
from kubewright.kube.client import Client
from kubewright.kube.definitions import apis_of
from kubewright.kube.discovery import AGGREGATED, Api, Discovery
from kubewright.kube.errors import ApiError
from kubewright.kube.requests import Request
from kubewright.manifest.serializer import to_json


class View:
    def __init__(self, client: Client, discovery: Discovery, promised: Iterable[Api] = ()) -> None:
        self._client, self._subresources = client, discovery.subresources
        self.apis = {(api.api_version, api.kind): api for api in (*discovery.apis, *promised)}
        """Those that are served, and those that will be by the time that the chart's objects are written."""
        self.declared: dict[str, Manifest] = {}
        self._read: dict[str, Json] = {}
        self._reading: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @property
    def found(self) -> list[Manifest]:
        """The objects that have been read."""
        return [found for found in self._read.values() if found and "name" in found.get("metadata", ())]

    def learn(self, apis: Iterable[Api]) -> bool:
        """Add these kinds, and return whether any of them was new."""
        known = len(self.apis)
        self.apis = self.apis | {(api.api_version, api.kind): api for api in apis} | self.apis
        return len(self.apis) > known

    def declare(self, configuration: Iterable[Manifest]) -> None:
        """Let `lookup` find these Secrets and ConfigMaps as they will be once this run has written them."""
        self.declared |= {path: manifest for manifest in configuration if (path := self.path_of(manifest, ""))}

    def path_of(self, manifest: Manifest, namespace: str) -> str | None:
        api, metadata = self.apis.get((manifest["apiVersion"], manifest["kind"])), manifest["metadata"]
        return api.path(metadata.get("namespace", namespace), metadata["name"]) if api else None

    async def version(self) -> Manifest:
        return await self._client.version()

    async def read(self, path: str) -> Manifest | None:
        """The first answer for a path stays, so that all renders see the same cluster."""
        async with self._reading[path]:
            if path not in self._read:
                try:
                    self._read[path] = await self._client.get_json(path)
                except ApiError as error:
                    if error.status != 404:
                        raise
                    self._read[path] = None
        found: Manifest | None = self._read[path]
        return as_stored(self.declared[path], found) if path in self.declared else found

    async def live(self, manifest: Manifest, namespace: str) -> Manifest | None:
        """Read the object in the cluster. One that the user may not read counts as missing."""
        try:
            return await self.read(path) if (path := self.path_of(manifest, namespace)) else None
        except ApiError as error:
            if error.status == 403:
                return None
            raise

    def discovery(self, apis: Iterable[Api]) -> Manifest:
        """These kinds as an answer to /api or /apis. Helm lists subresources too, such as `v1/Eviction`."""
        groups: dict[str, dict[str, list[Manifest]]] = defaultdict(lambda: defaultdict(list))
        for api in apis:
            groups[api.group][api.version].append(
                {
                    "resource": api.plural,
                    "singularResource": api.kind.lower(),
                    "responseKind": {"group": api.group, "version": api.version, "kind": api.kind},
                    "scope": "Namespaced" if api.namespaced else "Cluster",
                    "verbs": ["get", "list"],
                    "subresources": self._subresources.get((api.group, api.version, api.plural), []),
                }
            )
        items = [
            {
                "metadata": {"name": group},
                "versions": [{"version": version, "resources": resources} for version, resources in versions.items()],
            }
            for group, versions in groups.items()
        ]
        return {"apiVersion": "apidiscovery.k8s.io/v2", "kind": "APIGroupDiscoveryList", "items": items}


class Visit:
    """Answers one run of Helm from a view."""

    def __init__(
        self,
        view: View,
        namespace: str,
        *,
        earlier: Iterable[Rendered] = (),
        hidden: Collection[Manifest] = (),
        decoys: bool = False,
    ) -> None:
        """The `hidden` objects, and the kinds that they define, seem absent. With `decoys`, Secrets hold other data.

        `lookup` finds the Secrets and ConfigMaps among the `earlier` objects even if they are deleted, so that their
        values come back.
        """
        configuration = (rendered.manifest for rendered in earlier if is_configuration(rendered.manifest))
        self._stand_ins = {view.path_of(manifest, namespace): as_stored(manifest) for manifest in configuration}
        self._view, self._decoys = view, decoys
        self._hidden_paths = {view.path_of(manifest, namespace) for manifest in hidden}
        self._hidden_kinds = {(api.group, api.kind) for api in apis_defined_by(hidden)}
        self._hidden_versions = {
            (dig(manifest, "spec", "group"), dig(manifest, "spec", "version"))
            for manifest in hidden
            if manifest["kind"] == "APIService"
        }
        self._expects_lookup = False
        self.looked_up: set[str] = set()
        self.saw_secret = False

    async def answer(self, request: Request) -> Reply:
        path = request.path
        if request.method != "GET":
            raise ApiError(403, "Forbidden", "rendering a chart changes nothing")
        if path == "/version":
            return Reply(to_json(await self._view.version()))
        if path in ("/api", "/apis"):
            apis = (api for api in self._view.apis.values() if self._shows(api) and (path == "/api") == (not api.group))
            return Reply(to_json(self._view.discovery(apis)), AGGREGATED.partition(",")[0])
        # A `lookup` asks for its API and then for its object. Other reads are Helm's check of who owns an object,
        # which is the engine's job.
        is_lookup, self._expects_lookup = self._expects_lookup, False
        api_version = path.removeprefix("/apis/").removeprefix("/api/")
        if is_lookup:
            self.looked_up.add(path)
            if found := await self._look_up(path):
                return Reply(to_json(found))
        elif served := [api for api in self._view.apis.values() if api.api_version == api_version]:
            self._expects_lookup = True
            resources = [{"name": api.plural, "kind": api.kind, "namespaced": api.namespaced} for api in served]
            return Reply(to_json({"groupVersion": served[0].api_version, "resources": resources}))
        raise ApiError(404, "NotFound", f"the cluster has no {path}")

    def _shows(self, api: Api) -> bool:
        return (api.group, api.kind) not in self._hidden_kinds and (api.group, api.version) not in self._hidden_versions

    async def _look_up(self, path: str) -> Manifest | None:
        found = await self._view.read(path) or self._stand_ins.get(path)
        if not found or path in self._hidden_paths:
            return None
        if not found["kind"].endswith("List") or "items" not in found:
            return self._shown(found)
        of_items = {"apiVersion": found["apiVersion"], "kind": found["kind"].removesuffix("List")}
        items = (of_items | item for item in found["items"] or ())
        shown = [self._shown(item) for item in items if self._view.path_of(item, "") not in self._hidden_paths - {None}]
        return found | {"items": shown}

    def _shown(self, found: Manifest) -> Manifest:
        if (found["apiVersion"], found["kind"]) != ("v1", "Secret"):
            return found
        self.saw_secret = True
        return decoy_secret(found) if self._decoys else found


def as_stored(manifest: Manifest, live: Manifest | None = None) -> Manifest:
    """A Secret or ConfigMap once it is applied."""
    data = (dig(live, "data") or {}) | stored_data(manifest)
    return manifest | {"metadata": manifest["metadata"] | (dig(live, "metadata") or {}), "data": data}


def apis_defined_by(manifests: Iterable[Manifest]) -> list[Api]:
    return [api for crd in manifests if crd["kind"] == "CustomResourceDefinition" for api in apis_of(crd)]
