"""How GKE clusters tie in with the rest of a program. Nothing here imports Google's libraries."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Final

from msgspec.structs import replace

from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.nodes import Graph, Node, Options
from kubewright.graph.values import Manifest, Path, Ref, dig
from kubewright.providers.base import Observed, Step
from kubewright.providers.cluster import Cluster
from kubewright.providers.context import Context
from kubewright.readiness.verdict import Broken
from kubewright.state.document import Record

CLUSTER: Final = "gkeCluster"
POOL: Final = "gkeNodePool"
TYPES = CLUSTER, POOL
_DEFAULT_POOL = {"initialNodeCount": "initialNodeCount", "nodeConfig": "config"}


def require_outside_state(graph: Graph, state: str | None) -> None:
    node = next((node for node in graph.nodes if node.type == CLUSTER), None) if state in (None, "cluster") else None
    if node:
        raise KubewrightError(
            "a stack that creates a GKE cluster cannot keep its state in a cluster",
            remedy="Add `state: file:state.json`, or `state: gs://BUCKET`, to the project file.",
            source=node.source,
        )


def with_pools(graph: Graph) -> Graph:
    """The pools among a cluster's fields become nodes of their own, so that no edit of one touches the cluster."""
    nodes = list(graph.nodes)
    for index, node in enumerate(graph.nodes):
        if node.type != CLUSTER or not isinstance(node.inputs, dict):
            continue
        inputs = {name: value for name, value in node.inputs.items() if value is not None}
        default = {field: inputs.pop(name) for name, field in _DEFAULT_POOL.items() if name in inputs}
        pools: list[Manifest] = [default | {"name": "default-pool"}] if default else []
        listed = inputs.get("nodePools")
        if isinstance(listed, list) and all(isinstance(dig(pool, "name"), str) for pool in listed):
            pools += inputs.pop("nodePools")
        nodes[index] = replace(node, inputs=inputs)
        for pool in pools:
            ignored, replacing = map(_of_default_pool, (node.options.ignore_changes, node.options.replace_on_changes))
            options = Options(ignore_changes=ignored, replace_on_changes=replacing)
            nodes.append(Node(POOL, pool["name"], pool | {"cluster": Ref(index)}, options, index, node.source))
    return replace(graph, nodes=nodes)


def _of_default_pool(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(path.replace("nodeConfig", "config", 1) for path in paths if path.startswith("nodeConfig"))


def _referred(nodes: list[Node], node: Node, field: str, paths: list[Path]) -> int | None:
    value = dig(node.inputs, field)
    return value.node if isinstance(value, Ref) and value.path in paths and nodes[value.node].type == CLUSTER else None


def behind_kubeconfig(nodes: list[Node], node: Node) -> int | None:
    """The GKE cluster that a plain Cluster stands for, by taking its kubeconfig."""
    return _referred(nodes, node, "kubeconfig", [("kubeconfig",)])


def home_of(nodes: list[Node], pool: Node) -> int | None:
    """The pool's cluster, if the program declares it."""
    if (index := _referred(nodes, pool, "cluster", [(), ("name",), ("fullName",)])) is not None:
        return index

    def fits(node: Node) -> bool:
        project, location, name = (dig(node.inputs, field) for field in ("project", "location", "name"))
        name = name or node.name
        return (
            dig(pool.inputs, "cluster") in (name, f"projects/{project}/locations/{location}/clusters/{name}")
            and dig(pool.inputs, "project") in (None, project)
            and dig(pool.inputs, "location") in (None, location)
        )

    found = [index for index, node in enumerate(nodes) if node.type == CLUSTER and fits(node)]
    return found[0] if len(found) == 1 else None


def alias_of(context: Context, step: Step) -> str:
    """What keys call the cluster: its name or, where another has had that, its project and location too."""
    assert step.live
    recorded = context.journal.state.clusters
    for record in recorded.values():
        if record.locator.get("gke") == step.live["fullName"]:
            return record.known_as[-1]
    key, taken = step.key, {alias for record in recorded.values() for alias in record.known_as} | recorded.keys()
    taken |= {other.name for other in context.steps if other.group_kind == key.group_kind and other != key}
    return f"{key.namespace}/{key.name}" if key.name in taken else key.name


async def any_cluster(context: Context) -> Cluster:
    """For a stack that has no objects yet: a cluster that it made, rather than whichever the kubeconfig names."""
    for step in context.steps.values():
        if step.record.type == CLUSTER and step.live:
            return await context.clusters.declared(alias_of(context, step), {"gke": step.live["fullName"]})
    return await context.clusters.home()


async def observe_lost(context: Context, records: list[Record]) -> list[Observed]:
    """The objects of the clusters that GKE no longer has."""
    clusters = [record for record in context.journal.records.values() if record.type == CLUSTER]
    if not clusters:
        return []
    from kubewright.providers.gke.contents import residents

    gone = [one.record.key for one in await context.provider(CLUSTER).observe(clusters) if one.live is None]
    lost = {record.key for key in gone for record in residents(context, key)}
    return [Observed(one, None, Broken("its cluster does not exist"), "deleted") for one in records if one.key in lost]


def foundations(context: Context) -> dict[str, list[Key]]:
    """By a cluster's name in state: the changes to it and its pools. During those it may not answer, or lack nodes."""
    recorded = context.journal.state.clusters
    names = {record.locator["gke"]: name for name, record in recorded.items() if "gke" in record.locator}
    found: dict[str, list[Key]] = defaultdict(list)
    for step in context.steps.values() if names else ():
        if step.record.type in TYPES and step.action != "unchanged":
            from kubewright.providers.gke.names import cluster_of, full_name

            if (name := names.get(full_name(cluster_of(step.key)))) is not None:
                found[name].append(step.key)
    return found
