"""Connecting to a stack's clusters, and making sure that each is the one that state recorded."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from kubewright.cluster.cluster import Cluster
from kubewright.cluster.identity import holds_any, identify
from kubewright.graph.errors import KubewrightError
from kubewright.kube.client import Client
from kubewright.kube.config import Connection, load_connection, parse_connection
from kubewright.kube.discovery import Discovery
from kubewright.state import document
from kubewright.state.cluster import ClusterStore
from kubewright.state.document import ClusterRecord
from kubewright.state.journal import Journal
from kubewright.state.store import StackId
from kubewright.state.vault import Vault

Locator = dict[str, str]
"""`context` and `kubeconfig` (a path), or a cloud's name and the cluster's address. Empty for the stack's own."""

INLINE = "(given by the program)"
"""Stands in a locator for a kubeconfig's text, which holds credentials and is never stored."""

_SPARE_CONNECTIONS = 10
"""The first requests open five. The next ones read a kind each, and must not wait for a TLS handshake again."""

CloudConnector = Callable[[str, Callable[[str], None]], Awaitable[Connection]]
"""Connects to the cluster at an address of one cloud."""


class Connections:
    journal: Journal
    """Set once state is read, which on the stack's own cluster happens while `inspect` is under way."""

    def __init__(
        self,
        stack: StackId,
        connect: Callable[[str | None], Connection],
        directory: Path,
        warn: Callable[[str], None],
        clouds: Mapping[str, CloudConnector],
    ) -> None:
        """`connect` reads the run's kubeconfig, at its chosen context or at the one named."""
        self._stack = stack
        self._connect = connect
        self._directory = directory
        self._warn = warn
        self._clouds = clouds
        self._clients: list[Client] = []
        self._inspections: dict[Client, asyncio.Future[tuple[ClusterRecord, Discovery, Vault]]] = {}
        self._opening: dict[tuple[str, ...], asyncio.Future[Cluster]] = {}
        self._open: dict[str, Cluster] = {}
        self._home_client: Client | None = None
        self._namespaces: dict[str, str | None] = {}
        """By the program's name for a cluster: the namespace of its kubeconfig context."""
        self._is_prefetching = False
        self.before_write: Callable[[], None] = lambda: None

    @property
    def connected(self) -> list[Cluster]:
        return list(self._open.values())

    def __getitem__(self, name: str) -> Cluster:
        """The cluster of a key that was planned in this run."""
        return self._open[name]

    def home_client(self) -> Client:
        self._home_client = self._home_client or self._client(self._connect(None))
        return self._home_client

    def inspect(self, client: Client) -> "asyncio.Future[tuple[ClusterRecord, Discovery, Vault]]":
        """Read a cluster's identity, its kinds and the stack's vault, concurrently and only once."""
        if client not in self._inspections:
            reads = identify(client, self._stack.namespace), client.discover(), Vault.open(client, self._stack)
            self._inspections[client] = asyncio.gather(*reads)
        return self._inspections[client]

    async def home(self) -> Cluster:
        return await self.declared("", {})

    async def declared(self, alias: str, locator: Locator) -> Cluster:
        """The cluster that the program calls `alias`."""
        if not locator and alias:
            home = await self.home()
            self._name_in_state(alias, home.client, lambda name: name == home.name)
            return home
        return await self._once((alias, *locator.values()), lambda: self._open_cluster(alias, locator))

    async def visit(self, locator: Locator) -> Client:
        """A client for reading alone. The cluster does not become one of the stack's, and state does not record it."""
        return self._client(await self._connection(locator)) if locator else self.home_client()

    def default_namespace(self, alias: str, cluster: Cluster) -> str:
        """That of its kubeconfig context, else the stack's. A switch of the context's must not move every object."""
        recorded, now = self.journal.state.clusters[cluster.name].namespaces, self._namespaces[alias]
        now = now or self._stack.namespace
        if recorded.setdefault(alias, now) != now and cluster.name in self.journal.clusters_in_use():
            raise KubewrightError(
                f"the default namespace of the cluster {alias} was {recorded[alias]}, and its context now says {now}",
                remedy="Give the Cluster the `namespace` that you mean. Nothing was changed.",
            )
        recorded[alias] = now
        return now

    async def recorded(self, name: str) -> Cluster:
        """The cluster of a record's key."""
        if name in self._open:
            return self._open[name]
        if (record := self.journal.state.clusters.get(name)) is None:
            raise document.damaged(self.journal.store.location, "it has objects in a cluster that it does not record")
        if "" in record.known_as:
            return await self.home()
        if record.locator.get("kubeconfig") == INLINE:
            raise KubewrightError(
                f"only the program knows how to reach the cluster {name}, and it does not declare it",
                remedy="Keep its Cluster in the program until its objects are gone, or use `kubewright state forget`.",
            )
        return await self.declared(record.known_as[0], record.locator)

    async def connect_idle(self) -> None:
        """Also reach the recorded clusters that hold no object of the stack, as they may still hold its vault."""
        recorded = dict(self.journal.state.clusters)
        for name in recorded.keys() - self.journal.clusters_in_use() - self._open.keys():
            if recorded[name].locator.keys() & self._clouds and self.journal.records:
                continue  # The vault goes with the cluster.
            try:
                found = (await self.recorded(name)).name
            except KubewrightError as error:
                self._warn(f"the stack's vault may remain in a cluster that it no longer uses: {error.message}")
            else:
                if self.journal.state.clusters[found] is not recorded.get(found):  # Another has taken its place.
                    self.forget(found)

    @asynccontextmanager
    async def prefetching(self) -> AsyncIterator[None]:
        """Within this block, which must write nothing, each cluster reads its recorded objects once it is connected."""
        self._is_prefetching = True
        for cluster in self.connected:
            cluster.begin_first_reads(self.journal.records.values())
        try:
            yield
        finally:
            self._is_prefetching = False
            await asyncio.gather(*(cluster.end_first_reads() for cluster in self.connected))

    def forget(self, name: str) -> None:
        """Drop a cluster that is gone, with the records of all that was in it."""
        self.journal.state.clusters.pop(name, None)
        self.journal.records = {key: record for key, record in self.journal.records.items() if key.cluster != name}
        state = self.journal.state
        state.outputs = {output: held for output, held in state.outputs.items() if held.vault != name}
        self._open.pop(name, None)
        self._opening.clear()

    async def start_over(self) -> None:
        """Forget what was learned, as another run has written in the meantime."""
        await asyncio.gather(*(cluster.close() for cluster in self.connected))
        await asyncio.gather(*(client.discover(refresh=True) for client in self._inspections))
        self._inspections, self._opening, self._open = {}, {}, {}

    async def close(self) -> None:
        under_way = asyncio.gather(*self._inspections.values(), *self._opening.values(), return_exceptions=True)
        under_way.cancel()
        await asyncio.gather(under_way, return_exceptions=True)
        await asyncio.gather(*(cluster.close() for cluster in self.connected))
        await asyncio.gather(*(client.close() for client in self._clients))

    def _client(self, connection: Connection) -> Client:
        spares = _SPARE_CONNECTIONS // (len(self._clients) + 1)  # With many clusters, the handshakes' CPU costs more.
        self._clients.append(Client(connection, self._warn, lambda: self.before_write(), spares))
        return self._clients[-1]

    async def _once(self, key: tuple[str, ...], work: Callable[[], Awaitable[Cluster]]) -> Cluster:
        if key not in self._opening:
            self._opening[key] = asyncio.ensure_future(work())
        return await asyncio.shield(self._opening[key])

    async def _connection(self, locator: Locator) -> Connection:
        for cloud, connect in self._clouds.items():
            if cloud in locator:
                return await connect(locator[cloud], self._warn)
        kubeconfig, context = locator.get("kubeconfig"), locator.get("context")
        if not kubeconfig:
            return self._connect(context)
        if _is_text(kubeconfig):
            return parse_connection(kubeconfig, context)
        return load_connection(self._directory / Path(kubeconfig).expanduser(), context)

    async def _open_cluster(self, alias: str, locator: Locator) -> Cluster:
        client = await self.visit(locator)
        self._namespaces[alias] = client.connection.namespace
        identity, discovery, vault = await self.inspect(client)
        evidence = await self._evidence(alias, client, identity, discovery)
        recorded = self.journal.state.clusters
        # Nothing is awaited from here on, so that two connections to one new cluster get one record.
        name = self._name_in_state(alias, client, lambda name: evidence.get(name, recorded[name].same_as(identity)))
        record = recorded.setdefault(name, ClusterRecord())
        record.update(identity)
        record.known_as = sorted({*record.known_as, alias})
        if locator:
            record.locator = locator | ({"kubeconfig": INLINE} if _is_text(locator.get("kubeconfig", "")) else {})
        if name not in self._open:
            self._open[name] = Cluster(name, client, discovery, vault, self._stack)
            if self._is_prefetching:
                self._open[name].begin_first_reads(self.journal.records.values())
        return self._open[name]

    async def _evidence(
        self, alias: str, client: Client, identity: ClusterRecord, discovery: Discovery
    ) -> dict[str, bool]:
        """Whether the client reaches each recorded cluster, where the stack's state or objects show that."""
        recorded = dict(self.journal.state.clusters)
        if any(alias in record.known_as and record.same_as(identity) for record in recorded.values()):
            return {}
        holds_state = client is self._home_client and isinstance(self.journal.store, ClusterStore)
        evidence = {}
        for name, record in recorded.items():
            if record.same_as(identity) or (record.uid and identity.uid):
                continue
            if holds_state and "" in record.known_as and record.ca == identity.ca:
                return {name: True}
            objects = (held for key, held in self.journal.records.items() if key.cluster == name)
            if (found := await holds_any(client, discovery, objects)) is not None:
                evidence[name] = found
        return evidence

    def _name_in_state(self, alias: str, client: Client, is_same: Callable[[str], bool | None]) -> str:
        """The cluster's name in state, whatever the program or the kubeconfig call it today.

        `is_same` says whether the client reaches the recorded cluster of a name, or None if nothing shows that.
        """
        recorded = self.journal.state.clusters
        for name, record in list(recorded.items()):
            if alias not in record.known_as:
                continue
            if is_same(name) is not False:
                return name
            if name in self.journal.clusters_in_use() or name in self._open:
                server, location = client.connection.server, self.journal.store.location
                raise KubewrightError(
                    f"{server} is not the cluster that the state in {location} records"
                    + (f" as {alias}" if alias else ""),
                    remedy="Check the kubeconfig and --context. If this is that cluster, restored from a backup, run "
                    f"`kubewright state rebind --cluster {name or '.'}`. If that cluster is gone for good, run "
                    f"`kubewright state forget --cluster {name or '.'}`. Nothing was changed.",
                )
            del recorded[name]
        return next((name for name in recorded if is_same(name)), alias)


def _is_text(kubeconfig: str) -> bool:
    return "\n" in kubeconfig.strip() or kubeconfig.lstrip().startswith("{")
