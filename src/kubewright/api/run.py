"""One operation on a stack: its session, its event loop, and the masking of all that comes out of it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import TypeVar

from kubewright.api import last_cluster
from kubewright.api.loops import run_interruptibly
from kubewright.api.masking import masked_error, masked_event, shortened_event
from kubewright.api.refusal import PlanRefused
from kubewright.api.registry import REGISTRY, preload
from kubewright.api.unknown_stacks import UnknownStack, may_be_unknown, refuse_if_unknown
from kubewright.api.workspace import Workspace
from kubewright.contracts.settings import Settings
from kubewright.contracts.view import Session
from kubewright.engine.plan.review import Reviewed
from kubewright.engine.resolve.tree import Program
from kubewright.engine.session import needs_program, open_session
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Emit, Event, Failed
from kubewright.graph.masking import masked
from kubewright.graph.plan import Plan
from kubewright.graph.secrets import Redactor
from kubewright.tools.tasks import ended_on_exit

T = TypeVar("T")


class Run:
    def __init__(
        self, workspace: Workspace, settings: Settings, secrets: Redactor, on_event: Emit | None, stop_on_signals: bool
    ) -> None:
        self.workspace, self.secrets = workspace, secrets
        self._settings, self._on_event, self._stop_on_signals = settings, on_event, stop_on_signals
        self.failures: list[Failed] = []
        self._node_types: list[str] = []
        self._needs_state = settings.known_stack_only and may_be_unknown(workspace.project)

    def mask(self, shown: T) -> T:
        return shown if self._settings.show_secrets else masked(shown, self.secrets)

    def plan_of(self, reviewed: Reviewed) -> Plan:
        """The masked plan. Raises PlanRefused if a policy refuses it."""
        plan = self.mask(reviewed.plan)
        if reviewed.refusals:
            raise PlanRefused(plan, (masked_error(error, self.secrets) for error in reviewed.refusals))
        return plan

    def emit(self, event: Event) -> None:
        event = shortened_event(event if self._settings.show_secrets else masked_event(event, self.secrets))
        if isinstance(event, Failed):
            self.failures.append(event)
        if self._on_event:
            self._on_event(event)

    @contextmanager
    def program(self) -> Iterator[Program]:
        """A program may fail only because a mistyped stack has no settings. The error then says that instead."""
        with ExitStack() as running:
            try:
                program = running.enter_context(self.workspace.program())
            except KubewrightError as error:
                raise self._unknown_stack_error() or error from None
            self._node_types = [node.type for node in program.graph.nodes]
            yield program

    def _unknown_stack_error(self) -> UnknownStack | None:
        try:
            if self._needs_state:
                self.in_session(lambda _: asyncio.sleep(0))
        except KubewrightError as error:
            return error if isinstance(error, UnknownStack) else None
        return None

    def from_state(self, work: Callable[[Session, Program | None], Awaitable[T]]) -> T:
        """As `in_session`. The work gets the program if only that knows how to reach one of the clusters."""

        async def with_program(session: Session) -> T:
            is_needed = needs_program(session) and self.workspace.project.runtime
            with self.workspace.program() if is_needed else nullcontext() as program:
                return await work(session, program)

        return self.in_session(with_program)

    def offline(self, work: Callable[[], Awaitable[T]]) -> T:
        return run_interruptibly(work, stop_on_signals=False)

    def in_session(self, work: Callable[[Session], Awaitable[T]], *, read_state: bool = True) -> T:
        location = self.workspace.location

        async def run() -> T:
            async with (
                # Python imports while the first requests are on their way.
                ended_on_exit(asyncio.to_thread(preload, self._node_types)) as loading,
                open_session(
                    location, REGISTRY, self._settings, self.emit, self.secrets, read_state=read_state
                ) as session,
                last_cluster.guard(session, location, self.workspace.cluster_is_chosen),
            ):
                await loading
                if self._needs_state:
                    await refuse_if_unknown(session, self.workspace.project)
                return await work(session)

        return run_interruptibly(run, stop_on_signals=self._stop_on_signals)
