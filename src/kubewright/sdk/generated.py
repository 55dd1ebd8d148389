"""The helpers that generated modules call at run time. The types are in each module's stub.

Modules that users have already generated call `kind` and `stand_ins`, so their names and parameters must not change.
"""

from collections.abc import Callable, Container

from kubewright.graph.nodes import NodeType
from kubewright.sdk.handles import AnyCluster
from kubewright.sdk.objects import Object, Resource
from kubewright.sdk.output import Output
from kubewright.sdk.type_info import TypeInfo


class ClusterResource(Resource, AnyCluster):
    """A cluster that the stack creates."""


def base_of(node_type: str) -> type[Resource]:
    return {"object": Object, "gkeCluster": ClusterResource}.get(node_type, Resource)


def kind(module: str, shape: str, api_version: str, name: str, node_type: NodeType, is_open: bool) -> type:
    members = {"_api_version": api_version, "_kind": name, "_node_type": node_type, "_open": is_open}
    return type(shape, (base_of(node_type),), {"__module__": module, "_type_info": TypeInfo(shape, module), **members})


def stand_ins(module: str, shapes: Container[str]) -> Callable[[str], type]:
    """Return a module `__getattr__` that makes the stub's names importable. At run time, a TypedDict is just `dict`."""

    def find(name: str) -> type:
        shape, _, suffix = name.partition("_")
        if shape not in shapes or suffix not in ("", "Manifest", "Patch", "Output"):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return Output if suffix == "Output" else dict

    return find
