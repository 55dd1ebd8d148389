"""The YAML runtime, which runs Pulumi YAML programs as they are."""

from collections.abc import Iterator
from contextlib import contextmanager

from kubewright.graph.nodes import Graph, Invocation
from kubewright.hosts.yaml.program import build_graph


@contextmanager
def run(invocation: Invocation) -> Iterator[Graph]:
    yield build_graph(invocation)
