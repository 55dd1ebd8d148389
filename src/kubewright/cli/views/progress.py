"""Showing a run as it happens. The plan and the result go to stdout, and progress to stderr."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from kubewright.cli.views.detail import Detail
from kubewright.cli.views.documents import error_event_json, event_json
from kubewright.cli.views.log import event_lines, result_lines
from kubewright.cli.views.screen import Screen
from kubewright.cli.views.style import is_terminal, painted, wants_color
from kubewright.cli.views.tally import Tally
from kubewright.cli.views.text import plan_text
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Event, Finished, Planned, Waiting


class ProgressView:
    def __init__(self, json: bool, detail: Detail) -> None:
        self._json, self._detail = json, detail
        self._tally = Tally()
        self._color = wants_color(sys.stderr)
        self._screen = Screen(self._tally, live=not json and is_terminal(sys.stderr) and not os.environ.get("CI"))
        self._gap_due = False

    def show(self, event: Event) -> None:
        if self._tally.is_uneventful(event):
            return
        with self._screen.lock:
            ended = self._tally.take(event)
        if self._json:
            click.echo(event_json(event))
        elif isinstance(event, Planned):
            self._result(plan_text(event.plan, wants_color(sys.stdout), late=event.late, detail=self._detail) + "\n")
        elif isinstance(event, Finished):
            color = wants_color(sys.stdout)
            self._result("\n".join(painted(spans, color) for spans in result_lines(event, self._tally)))
        else:
            live = self._screen.live
            lines = [] if live and isinstance(event, Waiting) else event_lines(event, ended, wrap=live)
            self._gap_due |= bool(lines)
            self._screen.add(*(painted(spans, self._color) for spans in lines))

    def log(self, time: str, text: str) -> None:
        self._screen.add(painted([(f"{time:>9} {text}", "dim")], self._color))

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leaves the terminal to a prompt. Progress that comes meanwhile is shown afterwards."""
        with self._screen.cleared():
            yield

    def close(self) -> None:
        self._screen.stop()

    def _result(self, text: str) -> None:
        if self._gap_due:
            self._screen.add("")
        self._gap_due = False
        with self._screen.cleared():
            click.echo(text.encode())


@contextmanager
def open_progress(json: bool, detail: Detail = Detail.NORMAL) -> Iterator[ProgressView]:
    progress = ProgressView(json, detail)
    try:
        yield progress
    except KubewrightError as error:
        for single in error.errors if json else ():
            click.echo(error_event_json(single))
        raise
    finally:
        progress.close()
