"""What the small run-time half of a generated module is made of. Its stub holds the types."""

from collections.abc import Callable, Container

from kubewright.graph.nodes import NodeType
from kubewright.sdk.handles import AnyCluster
from kubewright.sdk.layout import Layout
from kubewright.sdk.objects import Object, Resource
from kubewright.sdk.output import Output


class ClusterResource(Resource, AnyCluster):
    """A cluster that the stack creates."""


def base_of(node_type: str) -> type[Resource]:
    return {"object": Object, "gkeCluster": ClusterResource}.get(node_type, Resource)


def kind(module: str, shape: str, api_version: str, name: str, node_type: NodeType, is_open: bool) -> type:
    members = {"_api_version": api_version, "_kind": name, "_node_type": node_type, "_open": is_open}
    return type(shape, (base_of(node_type),), {"__module__": module, "_layout": Layout(shape, module), **members})


def stand_ins(module: str, shapes: Container[str]) -> Callable[[str], type]:
    """A module `__getattr__` that lets the stub's names be imported: at run time a TypedDict is `dict`."""

    def find(name: str) -> type:
        shape, _, role = name.partition("_")
        if shape not in shapes or role not in ("", "Manifest", "Patch", "Output"):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return Output if role == "Output" else dict

    return find
