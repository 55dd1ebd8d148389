"""Which kinds a cluster serves, and where."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeAlias
from urllib.parse import quote

import msgspec
from msgspec import Struct

from kubewright.graph.errors import KubewrightError, did_you_mean
from kubewright.kube.errors import ApiError

AGGREGATED = (
    "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,"
    "application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,"  # Kubernetes 1.27 to 1.29.
    "application/json"
)
Fetch: TypeAlias = Callable[[str], Awaitable[bytes]]
Subresources: TypeAlias = dict[tuple[str, str, str], msgspec.Raw]
"""By group, version and plural: a list as aggregated discovery gives it, not decoded."""


class Api(Struct, frozen=True):
    """One kind at one version, as the server serves it."""

    group: str
    version: str
    kind: str
    plural: str
    namespaced: bool
    verbs: tuple[str, ...]
    short_names: tuple[str, ...] = ()

    @property
    def api_version(self) -> str:
        return _api_version(self.group, self.version)

    def collection(self, namespace: str) -> str:
        """The URL path of this kind's objects in `namespace`, or in all namespaces if that is empty."""
        scope = f"/namespaces/{_path_segment(namespace)}" if namespace and self.namespaced else ""
        return f"{_group_version_path(self.group, self.version)}{scope}/{self.plural}"

    def path(self, namespace: str, name: str) -> str:
        if self.namespaced and not namespace:
            raise KubewrightError(f"{self.kind} {name} needs a namespace")
        return f"{self.collection(namespace)}/{_path_segment(name)}"


class Discovery:
    def __init__(self, apis: list[Api], broken: dict[str, str], subresources: Subresources | None = None) -> None:
        self.subresources = subresources or {}
        self.apis = apis
        """A group's versions come in the server's order of preference."""
        self.broken = broken
        """The error for each `group/version` that could not be discovered. Its objects may still exist."""
        self._kinds: dict[tuple[str, str], list[Api]] = {}
        for api in apis:
            self._kinds.setdefault((api.group, api.kind), []).append(api)

    def versions(self, group: str, kind: str) -> list[Api]:
        return self._kinds.get((group, kind), [])

    def preferred(self, group: str, kind: str) -> Api | None:
        return next(iter(self.versions(group, kind)), None)

    def find(self, api_version: str, kind: str) -> Api | None:
        group, _, version = api_version.rpartition("/")
        for api in self.versions(group, kind):
            if api.version == version:
                return api
        return None

    def spelled(self, text: str) -> Api:
        """Find a kind by any name that kubectl takes: `Deployment`, `deployments`, `deploy.apps`, `deploy.v1.apps`."""
        name, _, qualifier = text.lower().partition(".")
        apis = [api for api in self.apis if qualifier in ("", api.group, f"{api.version}.{api.group}")]
        named = [api for api in apis if name in (api.kind.lower(), api.plural)]
        if found := named or [api for api in apis if name in api.short_names]:
            return found[0]
        remedy = did_you_mean(name, (api.kind.lower() for api in self.apis))
        raise KubewrightError(f"the cluster serves no kind called {text}", remedy=remedy)


class _Kind(Struct):
    kind: str = ""


class _Resource(Struct, rename="camel"):
    resource: str
    scope: str = ""
    response_kind: _Kind | None = None
    short_names: tuple[str, ...] = ()
    verbs: tuple[str, ...] | None = None
    subresources: msgspec.Raw = msgspec.Raw()


class _Version(Struct):
    version: str
    resources: list[_Resource] = []
    freshness: str = ""


class _Metadata(Struct):
    name: str = ""


class _Group(Struct):
    versions: list[_Version] = []
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)
    name: str = ""
    """Legacy discovery has the name here, and aggregated discovery has it in `metadata`."""


class _Index(Struct):
    """The answer to /api or /apis: `items` when aggregated, else `versions` or `groups`."""

    items: list[_Group] | None = None
    versions: list[str] = []
    groups: list[_Group] = []


class _LegacyResource(Struct, rename="camel"):
    name: str
    kind: str
    namespaced: bool
    short_names: tuple[str, ...] = ()
    verbs: tuple[str, ...] | None = None


class _LegacyResources(Struct):
    resources: list[_LegacyResource] | None = None


async def discover(fetch_index: Fetch, fetch_group_version: Fetch) -> Discovery:
    """This takes two requests. Servers before 1.27 need another for each group and version."""
    apis: list[Api] = []
    broken: dict[str, str] = {}
    legacy: list[tuple[str, str]] = []
    subresources: Subresources = {}

    async def legacy_apis(group: str, version: str) -> list[Api]:
        try:
            listed = msgspec.json.decode(
                await fetch_group_version(_group_version_path(group, version)), type=_LegacyResources
            )
        except (ApiError, msgspec.DecodeError) as error:
            broken[_api_version(group, version)] = str(error)
            return []
        return [
            Api(group, version, entry.kind, entry.name, entry.namespaced, entry.verbs or (), entry.short_names)
            for entry in listed.resources or []
            if "/" not in entry.name  # Subresources are not kinds.
        ]

    for body in await asyncio.gather(fetch_index("/api"), fetch_index("/apis")):
        index = msgspec.json.decode(body, type=_Index)
        legacy += [("", version) for version in index.versions]
        legacy += [(group.name, entry.version) for group in index.groups for entry in group.versions]
        for group in index.items or []:
            for entry in group.versions:
                if entry.freshness == "Stale":
                    broken[_api_version(group.metadata.name, entry.version)] = "the service behind it does not answer"
                else:
                    apis += _aggregated_apis(group.metadata.name, entry)
                    for resource in entry.resources:
                        if resource.subresources:
                            subresources[group.metadata.name, entry.version, resource.resource] = resource.subresources
    for served in await asyncio.gather(*(legacy_apis(group, version) for group, version in legacy)):
        apis += served
    return Discovery(apis, broken, subresources)


def _aggregated_apis(group: str, version: _Version) -> list[Api]:
    return [
        Api(
            group,
            version.version,
            resource.response_kind.kind,
            resource.resource,
            resource.scope == "Namespaced",
            resource.verbs or (),
            resource.short_names,
        )
        for resource in version.resources
        if resource.response_kind and resource.response_kind.kind
    ]


def _api_version(group: str, version: str) -> str:
    return f"{group}/{version}" if group else version


def _group_version_path(group: str, version: str) -> str:
    return f"/apis/{group}/{version}" if group else f"/api/{version}"


def check_name(name: str) -> str:
    """Refuse names that, even when escaped, the server would read as the path of another object."""
    if name in ("", ".", "..") or "/" in name or "%" in name:
        raise KubewrightError(f"{name!r} is not a valid name", remedy="No name is empty, . or .., or holds / or %.")
    return name


def _path_segment(name: str) -> str:
    return quote(check_name(name), safe=":")
