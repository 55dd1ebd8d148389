"""Running a program of each language to get its graph."""

from contextlib import AbstractContextManager
from importlib import import_module

from kubewright.graph.nodes import Graph, Invocation


def run(runtime: str, invocation: Invocation) -> AbstractContextManager[Graph]:
    """The program answers its callbacks until the context is left."""
    running: AbstractContextManager[Graph] = import_module(f"{__name__}.{runtime}").run(invocation)
    return running
