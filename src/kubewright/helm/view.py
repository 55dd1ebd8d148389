"""The cluster as a chart's templates see it: its version, its kinds, and what `lookup` finds. It is never written."""

from collections import defaultdict
from collections.abc import Iterable

from kubewright.graph.secrets import strings_in
from kubewright.graph.values import Json, Manifest, dig
from kubewright.helm.gateway import Reply
from kubewright.helm.generated.spots import encoded
from kubewright.kube.client import Client
from kubewright.kube.definitions import apis_of
from kubewright.kube.discovery import AGGREGATED, Api
from kubewright.kube.errors import ApiError
from kubewright.kube.requests import Request
from kubewright.manifest.serializer import to_json


class View:
    def __init__(self, client: Client, apis: Iterable[Api]) -> None:
        self._client = client
        self.apis = {(api.api_version, api.kind): api for api in apis}
        """Those that are served, and those that will be by the time that the chart's objects are written."""
        self.stand_ins: dict[str, Manifest] = {}
        """By path: what `lookup` finds in place of an object that is missing."""
        self.looked_up: set[str] = set()
        self.declared: dict[str, Manifest] = {}
        self._read: dict[str, Json] = {}
        self._uses_lookup = False

    @property
    def found(self) -> list[Manifest]:
        return [one for one in self._read.values() if one and "name" in one.get("metadata", ())]

    def learn(self, apis: Iterable[Api]) -> bool:
        """Whether any of them was new."""
        known = len(self.apis)
        self.apis = self.apis | {(api.api_version, api.kind): api for api in apis} | self.apis
        return len(self.apis) > known

    def declare(self, configuration: Iterable[Manifest]) -> None:
        """Secrets and ConfigMaps that are about to be written, and are found as they will then be."""
        self.declared |= {path: one for one in configuration if (path := self.path_of(one, ""))}

    def path_of(self, manifest: Manifest, namespace: str) -> str | None:
        api, metadata = self.apis.get((manifest["apiVersion"], manifest["kind"])), manifest["metadata"]
        return api.path(metadata.get("namespace", namespace), metadata["name"]) if api else None

    async def read(self, path: str) -> Manifest | None:
        """Each path is read once, so that two renders see the same cluster."""
        if path not in self._read:
            try:
                self._read[path] = await self._client.get_json(path)
            except ApiError as error:
                if error.status != 404:
                    raise
                self._read[path] = None
        found: Manifest | None = self._read[path]
        return as_stored(self.declared[path], found) if path in self.declared else found

    async def read_if_allowed(self, path: str) -> Manifest | None:
        try:
            return await self.read(path)
        except ApiError as error:
            if error.status == 403:
                return None
            raise

    async def answer(self, request: Request) -> Reply:
        path = request.path
        if request.method != "GET":
            raise ApiError(403, "Forbidden", "rendering a chart changes nothing")
        if path == "/version":
            return Reply(to_json(await self.read(path)))
        if path in ("/api", "/apis"):
            return Reply(to_json(self._groups(core=path == "/api")), AGGREGATED.partition(",")[0])
        if apis := [api for api in self.apis.values() if api.collection("").rpartition("/")[0] == path]:
            # Only `lookup` asks this. Until it has, a read is Helm's ownership check, which is the engine's job.
            self._uses_lookup = True
            resources = [{"name": api.plural, "kind": api.kind, "namespaced": api.namespaced} for api in apis]
            return Reply(to_json({"groupVersion": apis[0].api_version, "resources": resources}))
        if self._uses_lookup:
            self.looked_up.add(path)
            if found := await self.read(path) or self.stand_ins.get(path):
                return Reply(to_json(found))
        raise ApiError(404, "NotFound", f"the cluster has no {path}")

    def _groups(self, core: bool) -> Manifest:
        groups: dict[str, dict[str, list[Manifest]]] = defaultdict(lambda: defaultdict(list))
        for api in self.apis.values():
            if core == (not api.group):
                groups[api.group][api.version].append(
                    {
                        "resource": api.plural,
                        "singularResource": api.kind.lower(),
                        "responseKind": {"group": api.group, "version": api.version, "kind": api.kind},
                        "scope": "Namespaced" if api.namespaced else "Cluster",
                        "verbs": ["get", "list"],
                    }
                )
        items = [
            {"metadata": {"name": group}, "versions": [{"version": v, "resources": rs} for v, rs in versions.items()]}
            for group, versions in groups.items()
        ]
        return {"apiVersion": "apidiscovery.k8s.io/v2", "kind": "APIGroupDiscoveryList", "items": items}


def as_stored(manifest: Manifest, live: Manifest | None = None) -> Manifest:
    """A Secret or ConfigMap once it is applied."""
    texts = {shape[0]: encoded(text) for shape, text in strings_in(manifest.get("stringData")) if shape}
    data = (
        (dig(live, "data") or {})
        | {shape[0]: text for shape, text in strings_in(manifest.get("data")) if shape}
        | texts
    )
    return manifest | {"metadata": manifest["metadata"] | (dig(live, "metadata") or {}), "data": data}


def apis_defined_by(manifests: Iterable[Manifest]) -> list[Api]:
    return [api for one in manifests if one["kind"] == "CustomResourceDefinition" for api in apis_of(one)]
