"""The live part of the terminal view: what is under way, and a bar. The only module that needs rich."""

import time
from itertools import islice
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.segment import Segment, Segments
from rich.table import Table
from rich.text import Text

from kubewright.cli.views.safety import one_line
from kubewright.cli.views.style import duration
from kubewright.cli.views.tally import Tally

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_MOST_ROWS = 12


class Board:
    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._live = Live(console=self._console, auto_refresh=False, transient=True, redirect_stdout=False)

    def __enter__(self) -> Self:
        self._live.start()
        # A run that is killed, or ended by a second Ctrl-C, could not bring a hidden cursor back.
        self._console.show_cursor()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def compose(self, tally: Tally, seconds: float) -> None:
        """Reads only the rows that fit, so that a frame costs the same for any number of objects."""
        width, height = self._console.size
        room = max(1, min(_MOST_ROWS, height - 5))
        activities = list(islice(tally.active.values(), room))
        names = [one_line(activity.name) for activity in activities]
        name_width = min(max(map(len, names), default=0), width * 2 // 5)
        status_width = max(10, width - name_width - 20)
        # Long reasons share the spare rows.
        long = sum(len(activity.status) > status_width for activity in activities)
        status_length = status_width * (1 + (room - len(activities)) // max(1, long))
        rows = Table.grid(padding=(0, 1), expand=True)
        rows.add_column(justify="right", width=9, no_wrap=True)
        rows.add_column(width=name_width + 1, no_wrap=True)
        rows.add_column(ratio=1, overflow="fold")
        spinner = _SPINNER[int(seconds * 10) % len(_SPINNER)]
        for activity, name in zip(activities, names, strict=True):
            status = Text(one_line(activity.status), "" if activity.waited else "dim")
            status.truncate(status_length, overflow="ellipsis")
            age = Text.assemble((duration(time.monotonic() - activity.since), "dim"), (f" {spinner}", "cyan"))
            rows.add_row(age, Text(name), status)
        hidden = len(tally.active) - len(activities)
        more = [Text(f"{'':10}and {hidden:,} more", "dim")] if hidden else []
        self._live.update(Group(rows, *more, _bar(tally, seconds, width)))

    def draw(self, above: str) -> None:
        if above:
            self._console.print(Segments([Segment(above)]), crop=False)
        self._live.refresh()


def _bar(tally: Tally, seconds: float, width: int) -> Table:
    total = tally.ended + len(tally.outstanding)
    color = "red" if tally.failed else "green"
    bar = ProgressBar(total, tally.ended, width=min(30, width // 3), complete_style=color, finished_style=color)
    counts = Text(f"{tally.ended:,} of {total:,}")
    if tally.failed:
        counts.append(f", {len(tally.failed):,} failed", "red")
    line = Table.grid(padding=(0, 1))
    line.add_column(justify="right", width=9)
    line.add_row(Text(duration(seconds), "bold"), bar, counts)
    return line
