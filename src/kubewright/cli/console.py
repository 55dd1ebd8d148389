"""What a command works with: its stack, the view of its progress, and its prompts."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from kubewright.api import KubewrightError, Plan, RunFailed
from kubewright.cli.arguments import Arguments
from kubewright.cli.views.progress import ProgressView, open_progress


class Console:
    def __init__(self, arguments: Arguments, progress: ProgressView) -> None:
        self.arguments, self._progress = arguments, progress
        self.stack = arguments.open_stack(progress.show)

    @property
    def approve(self) -> Callable[[Plan], bool] | None:
        return None if self.arguments.yes else self._ask_about_plan

    def _ask_about_plan(self, _: Plan) -> bool:
        if self.arguments.json or not sys.stdin.isatty():
            remedy = "Pass --yes to go ahead."
            raise KubewrightError("there is no terminal to ask, so this plan was not applied", remedy=remedy)
        return self.confirm("Go ahead?")

    def confirm(self, question: str) -> bool:
        try:
            with self._progress.paused():
                return click.confirm(question, err=True)
        except click.Abort:
            return False


class _VerboseHandler(logging.Handler):
    def __init__(self, progress: ProgressView, redact: Callable[[str], str]) -> None:
        super().__init__()
        self._progress, self._redact = progress, redact

    def emit(self, record: logging.LogRecord) -> None:
        self._progress.log(f"{record.relativeCreated / 1000:.3f}s", self._redact(record.getMessage()))


@contextmanager
def open_console(*, events: bool = False, **options: Any) -> Iterator[Console]:
    """With `events`, --json makes the run's events the command's output."""
    arguments = Arguments(**options)
    with open_progress(arguments.json and events, arguments.detail) as progress:
        console = Console(arguments, progress)
        if arguments.verbose:
            logger = logging.getLogger("kubewright")
            logger.handlers, logger.propagate = [_VerboseHandler(progress, console.stack.redact)], False
            logger.setLevel(logging.DEBUG)
        try:
            yield console
        except RunFailed:  # The events have already shown the failure.
            raise click.exceptions.Exit(1) from None
