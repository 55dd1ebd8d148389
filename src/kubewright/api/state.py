"""Inspecting, repairing and moving a stack's state. No object is changed."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from kubewright.api.loops import in_background
from kubewright.api.registry import REGISTRY
from kubewright.api.run import Run
from kubewright.contracts.settings import Settings
from kubewright.contracts.view import Session
from kubewright.engine import state_edits
from kubewright.engine.session import require_state
from kubewright.graph.errors import KubewrightError
from kubewright.state.document import Record, State


class StartRun(Protocol):
    def __call__(self, settings: Settings, state: str | None = None) -> AbstractContextManager[Run]: ...


class Moved(NamedTuple):
    location: str
    setting: str | None
    """What the project file's `state` must be set to, unless it says so already."""


def shown(records: Sequence[Record]) -> list[Record]:
    """The records that stand for something that people know, in order."""
    return sorted(
        (record for record in records if not REGISTRY.is_marker(record.type)), key=lambda record: str(record.key)
    )


class StateCommands:
    """Each `timeout` is for the stack's lock."""

    def __init__(self, start_run: StartRun) -> None:
        self._start_run = start_run

    def read(self) -> State:
        async def work(session: Session) -> State:
            await require_state(session)
            return session.journal.state

        with self._start_run(Settings()) as run:
            return run.in_session(work)

    def forget(
        self,
        names: Sequence[str] = (),
        *,
        cluster: str | None = None,
        approve: Callable[[list[Record]], bool] | None = None,
        timeout: float | None = None,
    ) -> list[Record]:
        """Drop objects, or all that is in a cluster, from state and leave them in place."""

        async def confirm(records: list[Record]) -> None:
            if approve and not await in_background(lambda: approve(shown(records))):
                raise KubewrightError("the plan was declined")

        with self._start_run(Settings(writing=True, timeout=timeout)) as run:
            return shown(run.in_session(lambda session: state_edits.forget(session, tuple(names), cluster, confirm)))

    def rebind(self, cluster: str = ".", *, force: bool = False, timeout: float | None = None) -> None:
        """Say that the cluster which is reached now is the recorded one, restored from a backup."""
        with self._start_run(Settings(writing=True, timeout=timeout)) as run:
            run.in_session(lambda session: state_edits.rebind(session, cluster, force=force))

    def unlock(self) -> str | None:
        """Free the lock by force, and return who held it."""
        with self._start_run(Settings()) as run:
            return run.in_session(lambda session: session.journal.store.unlock(), read_state=False)

    def restore(self, copy: bytes, origin: str, *, force: bool = False, timeout: float | None = None) -> str:
        """Make an exported copy the stack's state, and return where that is. `origin` names the copy in errors."""
        state = state_edits.read_copy(copy, origin, REGISTRY)

        async def work(session: Session) -> str:
            await state_edits.put(session, session.journal.store, state, force=force)
            return session.journal.store.location

        with self._start_run(Settings(writing=True, timeout=timeout)) as run:
            return run.in_session(work, read_state=False)

    def move(
        self, destination: str | None, source: str | None = None, *, force: bool = False, timeout: float | None = None
    ) -> Moved:
        """Either place defaults to the one in the project file."""
        with self._start_run(Settings()) as run:
            configured, directory = run.workspace.project.state or "cluster", run.workspace.project.directory
        place = destination or configured
        with self._start_run(Settings(writing=True, timeout=timeout), source or configured) as run:
            store = run.in_session(lambda session: state_edits.move(session, place, directory, force=force))
        return Moved(store.location, None if place == configured else place)
