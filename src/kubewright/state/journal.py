"""A stack's state while a run works on it."""

import asyncio
from collections.abc import Callable, Collection
from functools import cache

from kubewright.graph.identity import Key
from kubewright.state import document
from kubewright.state.document import Record, Run, State
from kubewright.state.store import StackId, Store, Stored

_HISTORY_LENGTH = 50


class Journal:
    def __init__(
        self,
        store: Store,
        stack: StackId,
        stored: Stored | None,
        cloud_types: Collection[str] = (),
        is_secret: Callable[[str], bool] = lambda _: False,
    ) -> None:
        """Records of the `cloud_types` stand for resources that are in no cluster."""
        self._cloud_types, self._is_secret = cloud_types, is_secret
        self.store = store
        self.stack = stack
        self._saving = asyncio.Lock()
        self.writes = 0
        self.under_way: Run | None = None
        """It enters the history with the first write, so that even a killed run is there."""
        self._take(stored)

    def _take(self, stored: Stored | None) -> None:
        self._stored = stored
        if stored:
            self.state = document.decode(stored.data, self.store.location)
        else:
            self.state = State(document.FORMAT, self.stack.project, self.stack.stack, self.stack.namespace)
        self.records: dict[Key, Record] = {record.key: record for record in self.state.records}
        self.adopted = set(self.state.adopted)
        self._saved = self._encode()

    def _encode(self) -> bytes:
        is_secret = cache(self._is_secret)
        self.state.records = [
            record.without_secret_names(is_secret) if record.secret else record for record in self.records.values()
        ]
        self.adopted &= self.records.keys()
        self.state.adopted = sorted(self.adopted)
        return document.encode(self.state)

    @property
    def exists(self) -> bool:
        return self._stored is not None

    @property
    def changed(self) -> bool:
        return not self.exists or self._encode() != self._saved

    def clusters_in_use(self) -> set[str]:
        """Those that hold an object of the stack, or a secret output."""
        in_vaults = {output.vault for output in self.state.outputs.values() if output.vault is not None}
        return in_vaults | {key.cluster for key, record in self.records.items() if record.type not in self._cloud_types}

    async def reload(self) -> bool:
        """Read the state again, and return whether another run has changed it."""
        stored = await self.store.read()
        if moved := self._differs(stored):
            self._take(stored)
        return moved

    async def has_moved(self) -> bool:
        return self._differs(await self.store.read())

    def _differs(self, stored: Stored | None) -> bool:
        return (stored and stored.version) != (self._stored and self._stored.version)

    def enter_run(self) -> bool:
        """Number the run under way and put it in the history. Return False if it is there already."""
        run, history = self.under_way, self.state.history
        if run is None or run.revision:
            return False
        run.revision = history[-1].revision + 1 if history else 1
        older, recent = history[: 1 - _HISTORY_LENGTH], history[1 - _HISTORY_LENGTH :]
        self.state.history = [*(past for past in older if past.restorable), *recent, run]
        return True

    async def save(self) -> None:
        async with self._saving:
            if self.under_way and not self.under_way.revision and self.changed:
                self.enter_run()
            data = self._encode()
            if data != self._saved or not self.exists:
                version = await self.store.write(data, self._stored.version if self._stored else None)
                self._stored, self._saved = Stored(data, version), data
                self.writes += 1

    async def remove(self) -> None:
        if self._stored:
            await self.store.remove(self._stored.version)
        self._take(None)
