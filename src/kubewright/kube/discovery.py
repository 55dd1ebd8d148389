"""Which kinds a cluster serves, and where."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeAlias
from urllib.parse import quote

import msgspec
from msgspec import Struct

from kubewright.graph.errors import KubewrightError, did_you_mean
from kubewright.kube.errors import ApiError

AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json"
Fetch: TypeAlias = Callable[[str], Awaitable[bytes]]


class Api(Struct, frozen=True):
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
        """The URL path of this kind's objects in `namespace`, or in all where that is empty."""
        scope = f"/namespaces/{_segment(namespace)}" if namespace and self.namespaced else ""
        return f"{_root(self.group, self.version)}{scope}/{self.plural}"

    def path(self, namespace: str, name: str) -> str:
        if self.namespaced and not namespace:
            raise KubewrightError(f"{self.kind} {name} needs a namespace")
        return f"{self.collection(namespace)}/{_segment(name)}"


class Discovery:
    def __init__(self, apis: list[Api], broken: dict[str, str]) -> None:
        self.apis = apis
        """A group's versions come in the server's order of preference."""
        self.broken = broken
        """Why each unusable `group/version` is so. Its objects may well exist."""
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
        """A kind as kubectl takes it: `Deployment`, `deployments`, `deploy`, `deploy.apps` or `deploy.v1.apps`."""
        word, _, place = text.lower().partition(".")
        apis = [api for api in self.apis if place in ("", api.group, f"{api.version}.{api.group}")]
        named = [api for api in apis if word in (api.kind.lower(), api.plural)]
        if found := named or [api for api in apis if word in api.short_names]:
            return found[0]
        remedy = did_you_mean(word, (api.kind.lower() for api in self.apis))
        raise KubewrightError(f"the cluster serves no kind called {text}", remedy=remedy)


class _Kind(Struct):
    kind: str = ""


class _Resource(Struct, rename="camel"):
    resource: str
    scope: str = ""
    response_kind: _Kind | None = None
    short_names: tuple[str, ...] = ()
    verbs: tuple[str, ...] | None = None


class _Version(Struct):
    version: str
    resources: list[_Resource] = []
    freshness: str = ""


class _Name(Struct):
    name: str = ""


class _Group(Struct):
    versions: list[_Version] = []
    metadata: _Name = msgspec.field(default_factory=_Name)
    name: str = ""
    """Where the older form keeps it."""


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


async def discover(index: Fetch, group_version: Fetch) -> Discovery:
    """Two requests, or on servers before 1.30 one more for each group and version."""
    apis: list[Api] = []
    broken: dict[str, str] = {}
    legacy: list[tuple[str, str]] = []

    async def ask(group: str, version: str) -> list[Api]:
        try:
            listed = msgspec.json.decode(await group_version(_root(group, version)), type=_LegacyResources)
        except (ApiError, msgspec.DecodeError) as error:
            broken[_api_version(group, version)] = str(error)
            return []
        resources = (one for one in listed.resources or [] if "/" not in one.name)
        return [
            Api(group, version, one.kind, one.name, one.namespaced, one.verbs or (), one.short_names)
            for one in resources
        ]

    for body in await asyncio.gather(index("/api"), index("/apis")):
        found = msgspec.json.decode(body, type=_Index)
        legacy += [("", version) for version in found.versions]
        legacy += [(group.name, one.version) for group in found.groups for one in group.versions]
        for group in found.items or []:
            for one in group.versions:
                if one.freshness == "Stale":
                    broken[_api_version(group.metadata.name, one.version)] = "the service behind it does not answer"
                else:
                    apis += _served(group.metadata.name, one)
    for served in await asyncio.gather(*(ask(*pair) for pair in legacy)):
        apis += served
    return Discovery(apis, broken)


def _served(group: str, version: _Version) -> list[Api]:
    return [
        Api(
            group,
            version.version,
            one.response_kind.kind,
            one.resource,
            one.scope == "Namespaced",
            one.verbs or (),
            one.short_names,
        )
        for one in version.resources
        if one.response_kind and one.response_kind.kind
    ]


def _api_version(group: str, version: str) -> str:
    return f"{group}/{version}" if group else version


def _root(group: str, version: str) -> str:
    return f"/apis/{group}/{version}" if group else f"/api/{version}"


def check_name(name: str) -> str:
    """Escaping is not enough for these: the server or the URL parser would read another object's path."""
    if name in ("", ".", "..") or "/" in name or "%" in name:
        raise KubewrightError(f"{name!r} is not a valid name", remedy="No name is empty, . or .., or holds / or %.")
    return name


def _segment(name: str) -> str:
    return quote(check_name(name), safe=":")
