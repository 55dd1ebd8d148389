"""How GKE clusters tie in with the rest of a program. Nothing here imports Google's libraries."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Final

from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.nodes import Graph, Node, Options
from kubewright.graph.values import Manifest, Ref, Value, dig
from kubewright.kube.config import Connection
from kubewright.providers.gke.names import cluster_of, full_name

CLUSTER: Final = "gkeCluster"
POOL: Final = "gkeNodePool"
_DEFAULT_POOL_FIELDS = {"initialNodeCount": "initialNodeCount", "nodeConfig": "config"}


def require_client_library() -> None:
    if not all(find_spec(name) for name in ("google", "google.cloud", "google.cloud.container_v1")):
        raise KubewrightError(
            "this stack uses GKE, and Google's client library is not installed",
            remedy="In a clone of kubewright, run: pip install '.[gke]'",
        )


class Gke:
    name = "gke"
    title = "GKE"
    cluster_type: str = CLUSTER

    def expand(self, graph: Graph) -> Graph:
        """The pools among a cluster's fields become nodes of their own, so that no edit of one touches the cluster."""
        nodes = list(graph.nodes)
        for index, node in enumerate(graph.nodes):
            if node.type != CLUSTER or not isinstance(node.inputs, dict):
                continue
            inputs = {name: value for name, value in node.inputs.items() if value is not None}
            default = {field: inputs.pop(name) for name, field in _DEFAULT_POOL_FIELDS.items() if name in inputs}
            pools: list[Manifest] = [default | {"name": "default-pool"}] if default else []
            listed = inputs.get("nodePools")
            if isinstance(listed, list) and all(isinstance(dig(pool, "name"), str) for pool in listed):
                pools += inputs.pop("nodePools")
            nodes[index] = replace(node, inputs=inputs)
            options = Options(
                ignore_changes=_paths_in_pool(node.options.ignore_changes),
                replace_on_changes=_paths_in_pool(node.options.replace_on_changes),
            )
            for pool in pools:
                nodes.append(Node(POOL, pool["name"], pool | {"cluster": Ref(index)}, options, index, node.source))
        return replace(graph, nodes=nodes)

    def cluster_node(self, nodes: Sequence[Node], node: Node) -> int | None:
        if node.type != POOL:
            return None
        named = dig(node.inputs, "cluster")
        if (
            isinstance(named, Ref)
            and named.path in [(), ("name",), ("fullName",)]
            and nodes[named.node].type == CLUSTER
        ):
            return named.node
        found = [index for index, other in enumerate(nodes) if other.type == CLUSTER and _refers_to(node, other)]
        return found[0] if len(found) == 1 else None

    def in_cluster(self, inputs: Value, cluster: Key) -> Value:
        return inputs | {"cluster": full_name(cluster)}

    def address(self, key: Key) -> str:
        return full_name(cluster_of(key))

    async def connect(self, address: str, warn: Callable[[str], None]) -> Connection:
        require_client_library()
        from kubewright.providers.gke.access import connect

        return await connect(address, warn)


def _paths_in_pool(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(path.replace("nodeConfig", "config", 1) for path in paths if path.startswith("nodeConfig"))


def _refers_to(pool: Node, cluster: Node) -> bool:
    """Whether the pool's literal inputs name this cluster."""
    project, location, name = (dig(cluster.inputs, field) for field in ("project", "location", "name"))
    name = name or cluster.name
    return (
        dig(pool.inputs, "cluster") in (name, f"projects/{project}/locations/{location}/clusters/{name}")
        and dig(pool.inputs, "project") in (None, project)
        and dig(pool.inputs, "location") in (None, location)
    )
