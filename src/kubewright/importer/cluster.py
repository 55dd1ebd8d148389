"""Finds objects in a cluster: by name, by namespace and labels, or by Helm release."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain

from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key, key_of
from kubewright.graph.kinds import is_built_in
from kubewright.graph.secrets import Shape
from kubewright.graph.values import Manifest, dig
from kubewright.helm import records
from kubewright.importer.found_object import FoundObject
from kubewright.importer.origins import is_auto_created
from kubewright.importer.secrets import texts_at
from kubewright.kube.apis import CRDS
from kubewright.kube.client import Client
from kubewright.kube.config import Connection
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.tools.tasks import gather_all

_NEVER_DECLARED = ("Event", "Lease")
_LOOK_ELSEWHERE = "Check the name, or choose another namespace with -n or another cluster with --context."


class ClusterReader:
    """Reads objects from a cluster. It connects on first use, because importing from a file may need no cluster."""

    def __init__(self, connect: Callable[[], Connection], namespace: str | None, warn: Callable[[str], None]) -> None:
        self._connect, self._namespace, self.warn = connect, namespace, warn

    @cached_property
    def _client(self) -> Client:
        return Client(self._connect(), lambda _: None)

    async def close(self) -> None:
        if "_client" in vars(self):
            await self._client.close()

    @property
    def namespace(self) -> str:
        return self._namespace or self._client.connection.namespace or "default"

    async def api(self, spelled: str) -> Api:
        return (await self._client.discover()).spelled(spelled)

    async def named(self, arguments: Sequence[str], labels: str | None) -> list[FoundObject]:
        """Find objects by kubectl-style arguments.

        Each is KIND/NAME, or KIND[,KIND...] for all objects of those kinds.
        """
        found: list[FoundObject] = []
        for argument in arguments:
            kinds, has_name, name = argument.partition("/")
            if not has_name:
                found += await self._list_objects([await self.api(kind) for kind in kinds.split(",")], labels)
            elif match := await self._get(await self.api(kinds), self.namespace, name):
                found.append(match)
            else:
                raise KubewrightError(
                    f"there is no {argument} in the namespace {self.namespace}", remedy=_LOOK_ELSEWHERE
                )
        return found

    async def everything(self, labels: str | None) -> list[FoundObject]:
        """Find every object in the namespace. With a label selector, cluster-scoped objects are searched too."""
        discovery = await self._client.discover()
        for name, reason in discovery.broken.items():
            self.warn(f"{name} is left out: {reason}")
        apis = [
            api
            for api in discovery.apis
            if api == discovery.preferred(api.group, api.kind)
            and (api.namespaced or labels)
            and {"list", "patch"} <= set(api.verbs)
            and not (api.kind in _NEVER_DECLARED and is_built_in(api.group))
        ]
        forbidden_kinds: list[str] = []
        found = await self._list_objects(apis, labels, forbidden_kinds)
        if forbidden_kinds:
            self.warn(f"these kinds are left out, as you may not list them: {', '.join(sorted(forbidden_kinds))}")
        return found

    async def release(self, name: str, namespace: str, secret_values: Collection[Shape] = ()) -> list[FoundObject]:
        """Find the live objects of a Helm release. `secret_values` holds the paths of its secret chart values."""
        if (stored := await records.latest(self._client, namespace, name)) is None:
            raise KubewrightError(
                f"there is no Helm release {name} in the namespace {namespace}", remedy=_LOOK_ELSEWHERE
            )
        if hooks := stored.hooks():
            names = ", ".join(sorted({hook.manifest["metadata"]["name"] for hook in hooks}))
            self.warn(f"the hooks of the release {name} are left out: {names}")
        keys = [(rendered.key(namespace), rendered.manifest["apiVersion"]) for rendered in stored.objects()]
        found = list(chain.from_iterable(await gather_all(self.current(*key) for key in keys)))
        secrets = texts_at(stored.config, secret_values)
        for found_object in found:
            found_object.secrets = secrets
        return found

    async def current(self, key: Key, api_version: str) -> list[FoundObject]:
        """Find the live object that another tool's state names, at that API version if it is still served."""
        discovery = await self._client.discover()
        api = discovery.find(api_version, key.kind) or discovery.preferred(key.group, key.kind)
        found = await self._get(api, key.namespace or self.namespace, key.name) if api else None
        if found is None:
            self.warn(f"{key} is left out, as the cluster does not have it")
        return [found] if found else []

    def warn_of_providers(self, providers: Collection[str]) -> None:
        if len(providers) > 1:
            self.warn(f"the objects have {len(providers)} providers, and the program puts them all in one cluster")

    async def add_schemas(self, found: Iterable[FoundObject]) -> None:
        by_kind: dict[tuple[str, str], list[FoundObject]] = {}
        for found_object in found:
            manifest = found_object.manifest
            if "uid" in manifest["metadata"] and not is_built_in(key_of(manifest).group):
                by_kind.setdefault((manifest["apiVersion"], manifest["kind"]), []).append(found_object)
        schemas = await gather_all(self._schema(*kind) for kind in by_kind)
        for same_kind, schema in zip(by_kind.values(), schemas, strict=True):
            for custom_resource in same_kind:
                custom_resource.schema = schema

    async def _schema(self, api_version: str, kind: str) -> Manifest | None:
        api, crd = (await self._client.discover()).find(api_version, kind), None
        assert api
        with suppress(ApiError):  # Without the schema, default values are kept, which does no harm.
            crd = await self._client.get(CRDS, "", f"{api.plural}.{api.group}")
        versions = (version for version in dig(crd, "spec", "versions") or () if version["name"] == api.version)
        schema: Manifest | None = dig(next(versions, None), "schema", "openAPIV3Schema")
        return schema

    async def _get(self, api: Api, namespace: str, name: str) -> FoundObject | None:
        live = await self._client.get(api, namespace, name)
        return FoundObject(live) if live else None

    async def _list_objects(
        self, apis: list[Api], labels: str | None, forbidden_kinds: list[str] | None = None
    ) -> list[FoundObject]:
        async def items(api: Api) -> list[Manifest]:
            try:
                return (await self._client.list(api, self.namespace, labels=labels)).items
            except ApiError as error:
                if error.status == 404:  # The kind's CRD has gone since discovery, and its objects with it.
                    return []
                if forbidden_kinds is None or error.status != 403:
                    raise
                forbidden_kinds.append(api.kind)
                return []

        lists = await gather_all(map(items, apis))
        return [FoundObject(live) for listed in lists for live in listed if not is_auto_created(live)]
