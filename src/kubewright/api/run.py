"""One operation on a stack: its session, its event loop, and the masking of all that comes out of it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import TypeVar

from kubewright.api import last_cluster
from kubewright.api.loops import run_interruptibly
from kubewright.api.masking import masked_error, masked_event, shortened_event
from kubewright.api.refusal import PlanRefused
from kubewright.api.registry import REGISTRY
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

T = TypeVar("T")


class Run:
    def __init__(
        self, workspace: Workspace, settings: Settings, secrets: Redactor, on_event: Emit | None, stop_on_signals: bool
    ) -> None:
        self.workspace, self.secrets = workspace, secrets
        self._settings, self._on_event, self._stop_on_signals = settings, on_event, stop_on_signals
        self.failures: list[Failed] = []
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
            yield program

    def _unknown_stack_error(self) -> UnknownStack | None:
        try:
            if self._needs_state:
                self.in_session(lambda _: asyncio.sleep(0))
        except KubewrightError as error:
            return error if isinstance(error, UnknownStack) else None
        return None

    def program_if_needed(self, session: Session) -> AbstractContextManager[Program | None]:
        """For an operation that works from state: the program, if only that knows how to reach a cluster."""
        is_needed = needs_program(session) and self.workspace.project.runtime
        return self.workspace.program() if is_needed else nullcontext()

    def offline(self, work: Callable[[], Awaitable[T]]) -> T:
        return run_interruptibly(work, stop_on_signals=False)

    def in_session(self, work: Callable[[Session], Awaitable[T]], *, read_state: bool = True) -> T:
        location = self.workspace.location

        async def run() -> T:
            async with (
                open_session(
                    location, REGISTRY, self._settings, self.emit, self.secrets, read_state=read_state
                ) as session,
                last_cluster.guard(session, location, self.workspace.cluster_is_chosen),
            ):
                if self._needs_state:
                    await refuse_if_unknown(session, self.workspace.project)
                return await work(session)

        return run_interruptibly(run, stop_on_signals=self._stop_on_signals)
