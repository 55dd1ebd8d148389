"""Runs a program in any supported language to get its graph."""

from contextlib import AbstractContextManager
from importlib import import_module

from kubewright.graph.nodes import Graph, Invocation


def run(runtime: str, invocation: Invocation) -> AbstractContextManager[Graph]:
    """Run the program. It keeps answering callbacks until the context manager exits."""
    running: AbstractContextManager[Graph] = import_module(f"{__name__}.{runtime}").run(invocation)
    return running
