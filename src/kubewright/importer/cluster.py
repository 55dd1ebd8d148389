"""Finding objects in a cluster: by name, by namespace and labels, or by Helm release."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import cached_property

from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key, key_of
from kubewright.graph.kinds import is_built_in
from kubewright.graph.secrets import Shape
from kubewright.graph.values import Manifest, dig
from kubewright.helm import records
from kubewright.importer.found import Found
from kubewright.importer.hiding import texts_at
from kubewright.importer.origins import is_automatic
from kubewright.kube.apis import CRDS
from kubewright.kube.client import Client
from kubewright.kube.config import Connection
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.providers.context import gather_all

_NEVER_DECLARED = ("Event", "Lease")


class Cluster:
    """It connects when first asked, since a file may be enough."""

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

    async def named(self, words: Sequence[str], labels: str | None) -> list[Found]:
        """Each word is KIND/NAME, or KIND[,KIND...] for all of those kinds."""
        found: list[Found] = []
        for word in words:
            kinds, is_one, name = word.partition("/")
            if not is_one:
                found += await self._listed([await self.api(kind) for kind in kinds.split(",")], labels)
            elif one := await self._get(await self.api(kinds), self.namespace, name):
                found.append(one)
            else:
                raise KubewrightError(f"there is no {word} in the namespace {self.namespace}")
        return found

    async def everything(self, labels: str | None) -> list[Found]:
        """All that the namespace holds. Labels also select among the objects that have no namespace."""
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
        refused: list[str] = []
        found = await self._listed(apis, labels, refused)
        if refused:
            self.warn(f"these kinds are left out, as you may not list them: {', '.join(sorted(refused))}")
        return found

    async def release(self, name: str, namespace: str, secret_values: Collection[Shape] = ()) -> list[Found]:
        """Its objects as they are now. `secret_values` tells which of its values are secret."""
        if (stored := await records.latest(self._client, namespace, name)) is None:
            raise KubewrightError(f"there is no Helm release {name} in the namespace {namespace}")
        if hooks := stored.hooks():
            names = ", ".join(sorted({one.manifest["metadata"]["name"] for one in hooks}))
            self.warn(f"the hooks of the release {name} are left out: {names}")
        keys = [(one.key(namespace), one.manifest["apiVersion"]) for one in stored.objects()]
        found = [one for some in await gather_all(self.current(*key) for key in keys) for one in some]
        secrets = texts_at(stored.config, secret_values)
        for one in found:
            one.secrets = secrets
        return found

    async def current(self, key: Key, api_version: str) -> list[Found]:
        """An object that some tool has on record, at that version if it is still served."""
        discovery = await self._client.discover()
        api = discovery.find(api_version, key.kind) or discovery.preferred(key.group, key.kind)
        found = await self._get(api, key.namespace or self.namespace, key.name) if api else None
        if found is None:
            self.warn(f"{key} is left out, as the cluster does not have it")
        return [found] if found else []

    def warn_of_providers(self, providers: Collection[str]) -> None:
        if len(providers) > 1:
            self.warn(f"the objects have {len(providers)} providers, and the program puts them all in one cluster")

    async def add_schemas(self, found: Iterable[Found]) -> None:
        by_kind: dict[tuple[str, str], list[Found]] = {}
        for one in found:
            if "uid" in one.manifest["metadata"] and not is_built_in(key_of(one.manifest).group):
                by_kind.setdefault((one.manifest["apiVersion"], one.manifest["kind"]), []).append(one)
        schemas = await gather_all(self._schema(*kind) for kind in by_kind)
        for alike, schema in zip(by_kind.values(), schemas, strict=True):
            for one in alike:
                one.schema = schema

    async def _schema(self, api_version: str, kind: str) -> Manifest | None:
        api, crd = (await self._client.discover()).find(api_version, kind), None
        assert api
        with suppress(ApiError):  # Without it, defaults are kept, which does no harm.
            crd = await self._client.get(CRDS, "", f"{api.plural}.{api.group}")
        versions = (one for one in dig(crd, "spec", "versions") or () if one["name"] == api.version)
        schema: Manifest | None = dig(next(versions, None), "schema", "openAPIV3Schema")
        return schema

    async def _get(self, api: Api, namespace: str, name: str) -> Found | None:
        live = await self._client.get(api, namespace, name)
        return Found(live) if live else None

    async def _listed(self, apis: list[Api], labels: str | None, refused: list[str] | None = None) -> list[Found]:
        async def items(api: Api) -> list[Manifest]:
            try:
                return (await self._client.list(api, self.namespace, labels=labels)).items
            except ApiError as error:
                if refused is None or error.status != 403:
                    raise
                refused.append(api.kind)
                return []

        lists = await gather_all(map(items, apis))
        return [Found(live) for listed in lists for live in listed if not is_automatic(live)]
