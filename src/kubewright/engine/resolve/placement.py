"""Which cluster, and which default namespace, a node's `cluster` option stands for."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from kubewright.cluster.cluster import Cluster
from kubewright.cluster.connections import Locator
from kubewright.contracts.view import Progress, Session
from kubewright.engine.resolve.catalog import Catalog
from kubewright.engine.resolve.drafts import Placement
from kubewright.engine.resolve.evaluate import Need
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.values import Ref, dig
from kubewright.kube.client import Client

Visit = Callable[[], Awaitable[tuple[Client, str]]]
"""Connects to a cluster for reading alone, and also returns the default namespace there."""


class _Address(NamedTuple):
    alias: str
    """The program's name for the cluster."""
    locator: Locator
    namespace: str | None


class Placer:
    def __init__(self, catalog: Catalog, namespace: str, session: Session | None) -> None:
        self._catalog, self._tree, self._namespace, self._session = catalog, catalog.tree, namespace, session
        self._placements: dict[int | None, Placement] = {}

    async def place(self, index: int | None) -> Placement | list[Need]:
        if index not in self._placements:
            address = _Address("", {}, None) if index is None else self._address(index)
            if isinstance(address, list):
                return address
            self._placements[index] = await self._connect(address, is_default=index is None)
        return self._placements[index]

    def visitor(self, session: Session, index: int | None) -> Visit | list[Need]:
        """For a node that may not need its cluster at all, and that puts nothing in it."""
        address = _Address("", {}, None) if index is None else self._address(index)
        if isinstance(address, list):
            return address

        async def visit() -> tuple[Client, str]:
            client = await session.connections.visit(address.locator)
            of_context = client.connection.namespace if address.locator else None
            return client, address.namespace or of_context or self._namespace

        return visit

    def _address(self, index: int) -> _Address | list[Need]:
        node, session = self._tree.nodes[index], self._session
        alias = "/".join(step.partition(":")[2] for step in self._tree.origins[index])
        if (maker := self._cluster_maker(index)) is not None:
            namespace = self._catalog.evaluate(dig(node.inputs, "namespace"))
            if session is None:
                return _Address(alias, {}, namespace.value)
            progress = self._catalog.progress
            if (key := self._catalog.planned_key(maker)) is None:
                return [Need(maker)]
            if not _exists(progress, key):
                return [Need(maker, key, ())]
            return namespace.needs or _Address(*_name_and_locator(session, progress, key), namespace.value)
        if node.type != "cluster":
            raise KubewrightError(f"its cluster option names {self._tree.name(index)}, which is not a cluster")
        inputs = self._catalog.evaluate(node.inputs)
        if inputs.needs and session:
            return inputs.needs
        if empty := [name for name in ("kubeconfig", "context") if inputs.value.get(name) == ""]:
            remedy = "Give it a value, or leave it out to use the stack's own."
            raise KubewrightError(f"the {empty[0]} is empty for {self._tree.name(index)}", remedy=remedy)
        if not isinstance(inputs.value.get("namespace"), str | None):
            raise KubewrightError(f"the namespace of {self._tree.name(index)} must be text")
        locator = {name: str(text) for name in ("kubeconfig", "context") if (text := inputs.value.get(name))}
        return _Address(alias, locator, inputs.value.get("namespace"))

    def _cluster_maker(self, index: int) -> int | None:
        """The node itself if it creates a cluster, or the one whose kubeconfig it takes."""
        kubeconfig = dig(self._tree.nodes[index].inputs, "kubeconfig")
        behind = [kubeconfig.node] if isinstance(kubeconfig, Ref) and kubeconfig.path == ("kubeconfig",) else []
        makes_clusters = self._catalog.registry.makes_clusters
        return next((node for node in (index, *behind) if makes_clusters(self._tree.nodes[node].type)), None)

    async def _connect(self, address: _Address, *, is_default: bool) -> Placement:
        alias, locator, namespace = address
        if self._session is None:
            return Placement(None, alias if locator or not namespace else "", namespace or self._namespace)
        try:
            cluster = await self._session.connections.declared(alias, locator)
        except KubewrightError as error:
            clouds = filter(None, (self._catalog.registry.cloud_of(node.type) for node in self._tree.nodes))
            if is_default and (cloud := next(clouds, None)):
                hint = f"To put it on a {cloud.title} cluster of the stack, give it the `cluster` option."
                error.remedy = f"{hint} {error.remedy or ''}"
            raise
        if locator and not namespace:
            namespace = self._session.connections.default_namespace(alias, cluster)
        return Placement(cluster, cluster.name, namespace or self._namespace)


def _exists(progress: Progress, key: Key) -> bool:
    """Whether a cluster that the program creates is there to stay."""
    if key in progress.results:
        return progress.results[key].live is not None
    return progress.steps[key].live is not None and progress.steps[key].action not in ("create", "replace")


def _name_and_locator(session: Session, progress: Progress, key: Key) -> tuple[str, Locator]:
    """A cluster that the stack creates goes by its name. If that is taken, its project and location are added."""
    cloud, recorded = session.registry.cloud_of(progress.steps[key].record.type), session.journal.state.clusters
    assert cloud
    locator = {cloud.name: cloud.address(key)}
    for record in recorded.values():
        if record.locator == locator:
            return record.known_as[-1], locator
    taken = {alias for record in recorded.values() for alias in record.known_as} | recorded.keys()
    taken |= {other.name for other in progress.steps if other.group_kind == key.group_kind and other != key}
    return (f"{key.namespace}/{key.name}" if key.name in taken else key.name), locator


async def any_cluster(session: Session, progress: Progress) -> Cluster:
    """For a stack that has no objects yet: a cluster that it made, rather than whichever the kubeconfig names."""
    for key, step in progress.steps.items():
        if session.registry.makes_clusters(step.record.type) and _exists(progress, key):
            return await session.connections.declared(*_name_and_locator(session, progress, key))
    return await session.connections.home()
