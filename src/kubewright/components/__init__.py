"""Components turn their inputs into child nodes: once, here, for every language."""

from importlib import import_module

from kubewright.components.base import Child, Request

# Each module offers `expand`, and is imported only by a run that needs it.
MODULES = {"configFile": "files", "configGroup": "files", "directory": "directory", "chart": "chart"}


async def expand(type: str, request: Request) -> list[Child]:
    children: list[Child] = await import_module(f"{__name__}.{MODULES[type]}").expand(request)
    return children
