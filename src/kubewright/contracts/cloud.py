"""What the engine asks of a provider that makes clusters. It works without the cloud's own libraries."""

from collections.abc import Callable, Sequence
from typing import Protocol

from kubewright.graph.identity import Key
from kubewright.graph.nodes import Graph, Node
from kubewright.graph.values import Value
from kubewright.kube.config import Connection


class Cloud(Protocol):
    name: str
    """How state's locators name it."""
    title: str
    """How messages name it."""
    cluster_type: str
    """The node type of its clusters. Their live values include a `kubeconfig`."""

    def expand(self, graph: Graph) -> Graph:
        """Give a node of its own to each resource that a cluster declares among its fields."""

    def cluster_node(self, nodes: Sequence[Node], node: Node) -> int | None:
        """The node of the cluster that this resource belongs to, if the program declares it."""

    def in_cluster(self, inputs: Value, cluster: Key) -> Value:
        """The inputs of such a resource, with its cluster named beyond doubt."""

    def address(self, key: Key) -> str:
        """The address of the cluster that this resource is, or belongs to."""

    async def connect(self, address: str, warn: Callable[[str], None]) -> Connection:
        """If it must wait for the cluster, it says why through `warn`."""
        ...
