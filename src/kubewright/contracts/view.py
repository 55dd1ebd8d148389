"""What a provider sees of a run: a read-only view while it plans, and write access to state while it applies."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping, Set
from pathlib import Path
from typing import Any

from msgspec import Struct

from kubewright.cluster.cluster import Cluster
from kubewright.cluster.connections import Connections
from kubewright.cluster.dry_runs import dry_run_create
from kubewright.contracts.registry import Registry
from kubewright.contracts.settings import DEFAULT_TIMEOUT, Settings
from kubewright.contracts.steps import Operation, OperationFailed, Resource, Result, Step
from kubewright.graph.events import Emit, Event, Notice, Waiting
from kubewright.graph.identity import Key
from kubewright.graph.nodes import Timeouts
from kubewright.graph.secrets import Redactor
from kubewright.graph.values import Manifest
from kubewright.kube.errors import ApiError
from kubewright.ssa import errors
from kubewright.state.cluster import ClusterStore
from kubewright.state.document import Record
from kubewright.state.journal import Journal
from kubewright.tools.tasks import gather_all, uninterrupted


class Session(Struct, frozen=True):
    """An open stack. Only the engine holds one; providers get a `PlanView` or an `ApplyIO` of it."""

    journal: Journal
    connections: Connections
    registry: Registry
    settings: Settings
    directory: Path
    """What the program's relative paths start from."""
    emit: Emit
    secrets: Redactor

    async def save(self) -> None:
        await uninterrupted(self._save())

    async def _save(self) -> None:
        """Save the vaults before the state that refers to them."""
        if not isinstance(self.journal.store, ClusterStore):  # A cluster's client checks the lock itself.
            self.connections.before_write()
        names = self.journal.clusters_in_use()
        used = [cluster for cluster in self.connections.connected if cluster.name in names]
        if any(cluster.vault.is_new for cluster in used):
            await self.journal.save()  # Save state before creating a vault, so that a crash cannot orphan it.
        await gather_all(cluster.save_vault() for cluster in used)
        await self.journal.save()


class Progress(Struct):
    """How far a run has come. Only the engine writes to it."""

    desired: dict[Key, Resource] = {}
    """All that the program has yielded so far."""
    steps: dict[Key, Step[Any]] = {}
    results: dict[Key, Result] = {}
    """Of the steps that are applied or unchanged."""
    ready: set[Key] = set()
    leaving: set[Key] = set()
    """The recorded resources that the run removes, as far as that is known."""
    has_cluster: bool = True
    """False when rendering, in which no step is ever planned."""


class PlanView:
    def __init__(self, session: Session, progress: Progress) -> None:
        self._session, self._progress = session, progress
        self.stack = session.journal.stack
        self.settings = session.settings
        self.directory = session.directory
        self.secrets = session.secrets

    @property
    def records(self) -> Mapping[Key, Record]:
        """What state holds."""
        return self._session.journal.records

    @property
    def adopted(self) -> Set[Key]:
        """The records whose objects were there before the stack took them."""
        return self._session.journal.adopted

    @property
    def desired(self) -> Mapping[Key, Resource]:
        return self._progress.desired

    @property
    def steps(self) -> Mapping[Key, Step[Any]]:
        """The steps that are planned so far."""
        return self._progress.steps

    @property
    def results(self) -> Mapping[Key, Result]:
        return self._progress.results

    @property
    def leaving(self) -> Set[Key]:
        """What the program no longer has, and the run is going to delete."""
        return self._progress.leaving

    def is_pending(self, key: Key) -> bool:
        """Whether the run is still going to write this resource."""
        return key in self._progress.steps and key not in self._progress.results

    def cluster(self, key: Key) -> Cluster:
        """The cluster of a key that the program has yielded, or that was read in this run."""
        return self._session.connections[key.cluster]

    async def connect(self, cluster: str) -> Cluster:
        """The cluster of a record, which the program may no longer name."""
        return await self._session.connections.recorded(cluster)

    def residents(self, cluster: Record) -> list[Record]:
        """The records of all that lives in a cluster that the stack made, and so goes with it."""
        registry = self._session.registry
        cloud = registry.cloud_of(cluster.type)
        assert cloud
        names, address = self._names_in_state(cluster), cloud.address(cluster.key)

        def lives_there(record: Record) -> bool:
            if its_cloud := registry.cloud_of(record.type):
                return its_cloud is cloud and record.key != cluster.key and cloud.address(record.key) == address
            return record.key.cluster in names

        return list(filter(lives_there, self.records.values()))

    def warn(self, message: str) -> None:
        self._session.emit(Notice(message, warning=True))

    def _names_in_state(self, cluster: Record) -> list[str]:
        cloud = self._session.registry.cloud_of(cluster.type)
        assert cloud
        recorded, address = self._session.journal.state.clusters, cloud.address(cluster.key)
        return [name for name, record in recorded.items() if record.locator.get(cloud.name) == address]


class ApplyIO(PlanView):
    def __init__(self, session: Session, progress: Progress) -> None:
        super().__init__(session, progress)
        self.started: set[Key] = set()
        """The resources whose intent is recorded."""
        self.touched: set[Key] = set()
        """The resources that a write may have changed, whose intent must therefore stay in state."""
        self.on_provisionally_ready: Callable[[Key, Manifest], None] = lambda key, live: None
        """A provider calls this to let dependents start while its `ready` goes on to watch the resource."""
        self._locks: dict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._finished: set[Hashable] = set()

    async def save(self, *records: Record) -> None:
        """Save state and the vaults now, with these records, so that a kill cannot lose them."""
        self.remember(*records)
        await self._session.save()

    def remember(self, *records: Record) -> None:
        """Put these records in state, to be saved with it."""
        self._session.journal.records.update((record.key, record) for record in records)

    def forget_cluster(self, cluster: Record) -> None:
        """Drop a deleted cluster's contents from state, except for the node pools that this run creates again."""
        for record in self.residents(cluster):
            if self._session.registry.cloud_of(record.type) and record.key not in self.desired:
                del self._session.journal.records[record.key]
        for name in self._names_in_state(cluster):
            self._session.connections.forget(name)

    def check_lock(self) -> None:
        """Raise if the run has lost the stack's lock. Call it before any write that no cluster's client makes."""
        self._session.connections.before_write()

    def lock(self, name: Hashable) -> asyncio.Lock:
        """A lock for steps that must not run at the same time."""
        return self._locks[name]

    async def once(self, name: Hashable, work: Callable[[], Awaitable[object]]) -> None:
        """Do work that several steps need before them. Each waits until it has succeeded once."""
        async with self.lock(name):
            if name not in self._finished:
                await work()
                self._finished.add(name)

    async def check_new_scopes(self, operations: Iterable[Operation]) -> None:
        """Dry-run the creations that the plan could not check without their Namespace or CRD. Raises a denial.

        The plan has validated them already, so this is done only where an admission webhook or policy may judge them.
        """

        async def check(operation: Operation) -> None:
            cluster, manifest = self.cluster(operation.key), operation.intended
            api = cluster.api(operation.api_version, operation.key.kind)
            if not (api and manifest and await cluster.admission.may_judge("CREATE", api)):
                return
            try:
                await dry_run_create(cluster.client, api, manifest, self.stack.manager)
            except ApiError as error:
                if errors.is_denied_by_admission(error) and not errors.misses_dependency(error):
                    raise OperationFailed(operation.key, error) from None

        await gather_all(check(operation) for operation in operations if operation.awaits_scope)

    def timeout(self, step: Step[Any], default: float = DEFAULT_TIMEOUT) -> float:
        """The step's own timeout, else the run's, else `default`."""
        own = step.record.delete_timeout
        if step.resource:
            timeouts = step.options.timeouts or Timeouts()
            own = timeouts.create if step.action in ("create", "replace") else timeouts.update
        return own or self.settings.timeout or default

    def emit(self, event: Event) -> None:
        self._session.emit(event)

    def reporter(self, key: Key) -> Callable[[str], None]:
        """Returns a function that tells the user why `key` is still awaited."""
        return lambda reason: self.emit(Waiting(key, reason))
