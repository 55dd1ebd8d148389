"""Every provider and component. Each is imported only by a run that needs it."""

from collections.abc import Awaitable, Callable, Iterable
from functools import cache
from importlib import import_module
from typing import Any

from kubewright.contracts.component import ComponentType, Contents, Request
from kubewright.contracts.provider import Provider, ResourceType
from kubewright.contracts.registry import Registry
from kubewright.providers.gke.cloud import CLUSTER, POOL, Gke, require_client_library


def _provider(module: str, name: str, check: Callable[[], None] = lambda: None) -> Callable[[], Provider[Any]]:
    @cache
    def load() -> Provider[Any]:
        check()
        provider: Provider[Any] = getattr(import_module(f"kubewright.providers.{module}"), name)()
        return provider

    return load


def _component(module: str) -> Callable[[Request], Awaitable[Contents]]:
    async def expand(request: Request) -> Contents:
        contents: Contents = await import_module(f"kubewright.components.{module}").expand(request)
        return contents

    return expand


_MODULES_BY_TYPE = {
    "configFile": ("components.files", "manifest.libyaml"),
    "configGroup": ("components.files", "manifest.libyaml"),
    "directory": ("components.directory", "manifest.libyaml"),
    "chart": ("components.chart", "manifest.libyaml", "providers.helm.chart.provider"),
    "release": ("providers.helm.release.provider",),
}


def preload(types: Iterable[str]) -> None:
    """Import what a plan of nodes of these types is going to need."""
    modules = (module for type in set(types) for module in _MODULES_BY_TYPE.get(type, ()))
    for module in ("providers.object.provider", *modules):
        import_module(f"kubewright.{module}")


_GKE = Gke()

REGISTRY = Registry(
    resources={
        "object": ResourceType(_provider("object.provider", "Objects"), "manifest", turn=0),
        "patch": ResourceType(_provider("patch.provider", "Patches"), "manifest"),
        "hooks": ResourceType(_provider("helm.chart.provider", "ChartHooks"), "marker", turn=0),
        "release": ResourceType(_provider("helm.release.provider", "Releases")),
        "file": ResourceType(_provider("file", "Files")),
        "password": ResourceType(_provider("generated.provider", "Passwords"), is_generated=True),
        "certificate": ResourceType(_provider("generated.provider", "Certificates"), is_generated=True),
        CLUSTER: ResourceType(_provider("gke.cluster", "Clusters", require_client_library), turn=0, cloud=_GKE),
        POOL: ResourceType(_provider("gke.pool", "Pools", require_client_library), turn=0, cloud=_GKE),
    },
    components={
        "configFile": ComponentType(_component("files")),
        "configGroup": ComponentType(_component("files")),
        "directory": ComponentType(_component("directory")),
        "chart": ComponentType(_component("chart"), reads_apis=True),
    },
)
