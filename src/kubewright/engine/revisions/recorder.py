"""Making a run that writes a numbered revision. State lists the run, and each cluster keeps a part with the rest."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from msgspec.structs import replace

from kubewright.contracts.snapshot import Snapshot
from kubewright.contracts.view import Session
from kubewright.engine.plan.changeset import ChangeSet
from kubewright.engine.revisions import author
from kubewright.engine.revisions.author import Checkout
from kubewright.engine.revisions.document import FORMAT, Part, encode
from kubewright.engine.revisions.ledger import Ledger
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Event, Notice
from kubewright.graph.revisions import Write
from kubewright.state.cluster import ClusterStore
from kubewright.state.document import KEPT_REVISIONS, Run
from kubewright.state.holder import user_name
from kubewright.state.revisions import RevisionSecret, RevisionStore
from kubewright.tools.tasks import gather_all, uninterrupted

_SECONDS_AFTER_A_FAILURE = 5
"""The cause may be a cluster that does not answer, or a user who wants the run to end."""


class Recorder:
    def __init__(self, session: Session, command: str, earlier: Run | None = None) -> None:
        """`earlier` is the run that a rollback goes back to."""
        self._journal, self._emit, self._earlier = session.journal, session.emit, earlier
        self.session = replace(session, emit=self._hear)
        """The run must work with this one, so that its events are heard."""
        self.ledger = Ledger(session.secrets)
        self.run = Run("", command, user_name(), "unfinished", restores=earlier.revision if earlier else None)
        self.run.partial = session.settings.targets is not None
        self.take_snapshots: Callable[[], Awaitable[dict[str, Snapshot]]] | None = None
        self._stores: dict[str, RevisionStore] = {}
        self._contents: dict[str, list[RevisionSecret]] = {}
        self._signing: asyncio.Task[None] | None = None
        self._announcing: asyncio.Task[None] | None = None
        if command == "up" and not self._journal.exists and isinstance(self._journal.store, ClusterStore):
            self._signing = asyncio.create_task(self._sign())  # A new stack is sure to get a revision.

    def expect(self, changes: ChangeSet) -> None:
        """Take note of a plan that is agreed to. The run's author is looked up while it records its intent."""
        self.ledger.expect(changes)
        if self._signing is None and self.ledger.expects_writes:
            self._signing = asyncio.create_task(self._sign())

    @asynccontextmanager
    async def recording(self) -> AsyncIterator[Run]:
        """Saves state however the run ends, with an entry in the history if it changed anything."""
        run = self.run
        run.time = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        run.message = self.session.secrets.redact(self.session.settings.message) or None
        self._journal.under_way = run
        try:
            yield run
        except asyncio.CancelledError:
            run.result = "interrupted"
            raise
        finally:
            run.result = "failed" if run.result == "unfinished" else run.result
            await uninterrupted(self._finish())

    async def clear(self) -> None:
        """Remove all revisions, as the stack is destroyed."""
        await gather_all(self._store(cluster.name).clear() for cluster in self.session.connections.connected)

    def _hear(self, event: Event) -> None:
        self.ledger.hear(event)
        if self._announcing is None and self.ledger.has_begun and self._journal.under_way:
            self._announcing = asyncio.create_task(self._announce())
        self._emit(event)

    async def _sign(self) -> None:
        async def checkout() -> Checkout:
            if self._earlier:
                return Checkout(self._earlier.commit, self._earlier.clean)
            return await author.checkout_at(self.session.directory) if self.run.command == "up" else Checkout()

        user, (self.run.commit, self.run.clean) = await asyncio.gather(author.user_in_cluster(self.session), checkout())
        self.run.user = user or self.run.user

    async def _announce(self) -> None:
        """Save the planned changes as the first writes begin, so that even a killed run has a history entry."""

        async def save_author() -> None:
            if self._signing:
                await self._signing
                await self.session.save()

        with suppress(KubewrightError):  # The run's end tries again, and warns.
            if self._journal.enter_run():
                await self.session.save()
            names = self._cluster_names()
            writes = (self._write(name, self.ledger.planned()) for name in names[:1])
            await gather_all([save_author(), *map(self._list, names), *writes])

    async def _finish(self) -> None:
        try:
            if self.run.revision or self.ledger.has_begun or self._journal.changed:
                await self._conclude()
            else:
                await self.session.save()
        finally:
            self._journal.under_way = None

    async def _conclude(self) -> None:
        run, has_succeeded = self.run, self.run.result == "succeeded"
        limit = None if has_succeeded else _SECONDS_AFTER_A_FAILURE
        self._journal.enter_run()
        with suppress(TimeoutError):
            async with asyncio.timeout(limit):
                await asyncio.gather(self._signing or self._sign(), *filter(None, [self._announcing]))
        run.changes, run.clusters = self.ledger.counts() or run.changes, self._cluster_names()
        run.restorable = bool(has_succeeded and self.take_snapshots and run.clusters and not run.partial)
        kept = _kept_revisions(self._journal.state.history)
        for past in self._journal.state.history:
            if past.revision not in kept:
                past.clusters, past.restorable = [], False
        await gather_all([self.session.save(), self._keep(limit)])

    async def _keep(self, limit: float | None) -> None:
        """The run has done its work, so a failure here is only a warning."""
        run = self.run
        try:
            async with asyncio.timeout(limit):
                snapshots = await self.take_snapshots() if run.restorable and self.take_snapshots else {}
                writes = self.ledger.reached()
                await gather_all(
                    self._write_and_trim(name, writes if name == run.clusters[0] else [], snapshots.get(name))
                    for name in run.clusters
                )
        except (KubewrightError, TimeoutError) as error:
            if run.restorable:
                self._emit(Notice(f"no rollback can return to revision {run.revision}: {error}", warning=True))
                run.restorable = False
                await self.session.save()

    async def _write_and_trim(self, cluster: str, writes: list[Write], snapshot: Snapshot | None) -> None:
        async def trim() -> None:
            with suppress(KubewrightError):  # The next revision finds what is left.
                await self._list(cluster)
                kept = _kept_revisions(self._journal.state.history)
                await self._store(cluster).discard(
                    [item for item in self._contents[cluster] if item.revision not in kept]
                )

        await gather_all([self._write(cluster, writes, snapshot), trim()])

    async def _write(self, cluster: str, writes: list[Write], snapshot: Snapshot | None = None) -> None:
        if self.session.connections[cluster].vault.is_new:
            await self.session.connections[cluster].ensure_state_namespace()
        await self._store(cluster).write(self.run.revision, encode(Part(FORMAT, self.run.time, writes, snapshot)))

    async def _list(self, cluster: str) -> None:
        if cluster not in self._contents:
            self._contents[cluster] = await self._store(cluster).contents()

    def _cluster_names(self) -> list[str]:
        in_use = self._journal.clusters_in_use()
        return sorted(cluster.name for cluster in self.session.connections.connected if cluster.name in in_use)

    def _store(self, cluster: str) -> RevisionStore:
        return self._stores.setdefault(
            cluster, RevisionStore(self.session.connections[cluster].client, self._journal.stack)
        )


def _kept_revisions(history: list[Run]) -> set[int]:
    """Failed runs do not push out the revisions that a rollback may need."""
    restorable = [run for run in history if run.restorable]
    return {run.revision for run in (*history[-KEPT_REVISIONS:], *restorable[-KEPT_REVISIONS:])}
