"""Running the engine for a command: one event loop, one view of progress, and secrets masked on the way out."""

import asyncio
import signal
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, TypeVar

import click

from kubewright.cli import last_cluster
from kubewright.cli.arguments import Arguments
from kubewright.cli.views.progress import Progress, open_progress
from kubewright.engine.session import needs_program, open_stack
from kubewright.engine.tree import Program
from kubewright.graph.errors import KubewrightError, Problems
from kubewright.graph.plan import Plan
from kubewright.graph.secrets import Redactor
from kubewright.providers.context import Context

T = TypeVar("T")


class Session:
    """Use it as `with session(**options) as run`."""

    progress: Progress

    def __init__(self, arguments: Arguments) -> None:
        self.arguments, self.secrets = arguments, Redactor()
        self.project = arguments.load_project()

    def redact(self, text: str) -> str:
        return text if self.arguments.show_secrets else self.secrets.redact(text)

    def program(self) -> AbstractContextManager[Program]:
        return self.arguments.program(self.project)

    def program_for(self, context: Context) -> AbstractContextManager[Program | None]:
        """For a command that works from state: the program, if only that knows how to reach a cluster."""
        return self.program() if needs_program(context) and self.project.runtime else nullcontext()

    def on_stack(self, work: Callable[[Context], Awaitable[T]], *, writing: bool = False, read_state: bool = True) -> T:
        arguments, project = self.arguments, self.project
        chosen = bool(arguments.sandbox or arguments.kubeconfig or arguments.context or project.context)

        async def run() -> T:
            _stop_gently_on_signals()
            place, settings = arguments.place(project), arguments.settings(writing)
            async with (
                open_stack(place, settings, self.progress.show, self.secrets, read_state=read_state) as context,
                last_cluster.guarding(context, place, chosen),
            ):
                return await work(context)

        try:
            return asyncio.run(run())
        except asyncio.CancelledError:
            raise KeyboardInterrupt from None

    async def approve(self, plan: Plan) -> None:
        if self.arguments.yes:
            return
        if self.arguments.json or not sys.stdin.isatty():
            raise KubewrightError(
                "there is no terminal to ask, so this plan was not applied", remedy="Pass --yes to go ahead."
            )
        await self.confirm("Go ahead?")

    async def confirm(self, question: str) -> None:
        with self.progress.paused():
            agreed = await _in_background(lambda: click.confirm(question, err=True))
        if not agreed:
            raise KubewrightError("the plan was declined")


@contextmanager
def session(*, events: bool = False, **options: Any) -> Iterator[Session]:
    """With `events`, --json makes the run's events the command's output."""
    run = Session(Arguments(**options))
    try:
        with open_progress(run.arguments.json and events, run.redact) as run.progress:
            yield run
    except KubewrightError as error:
        errors = error.errors if isinstance(error, Problems) else [error]
        redact = str if run.arguments.show_secrets else run.secrets.redact_lines
        raise Problems(KubewrightError(redact(str(one))) for one in errors) from None


def _stop_gently_on_signals() -> None:
    """On the first, the run saves its state and frees its lock. A second signal ends it at once."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task

    def give_way(*_: object) -> None:
        """Runs even while something, such as a program's callback, holds up the loop."""
        for one in (signal.SIGINT, signal.SIGTERM):
            signal.signal(one, signal.SIG_DFL)

    with suppress(NotImplementedError):  # On Windows, asyncio's own handling of Ctrl-C stays.
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, task.cancel)
            signal.signal(number, give_way)


async def _in_background(ask: Callable[[], bool]) -> bool:
    """On a thread that neither holds up the lock's renewal nor keeps the process alive."""
    answer: Future[bool] = Future()

    def run() -> None:
        answer.set_running_or_notify_cancel()
        try:
            answer.set_result(ask())
        except click.Abort:
            answer.set_result(False)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(answer)
