"""The colours and words that all views share."""

import os
from typing import Literal, NamedTuple, TextIO, TypeAlias

from kubewright.cli.views.safety import one_line
from kubewright.graph.plan import Action

Style: TypeAlias = Literal["", "bold", "dim", "red", "green", "yellow", "magenta", "cyan", "alarm"]
Span: TypeAlias = tuple[str, Style]

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "magenta": 35, "cyan": 36, "alarm": "1;31"}


class ActionStyle(NamedTuple):
    sign: str
    style: Style
    doing: str
    done: str


ACTIONS: dict[Action, ActionStyle] = {
    "create": ActionStyle("+", "green", "creating", "created"),
    "update": ActionStyle("~", "yellow", "updating", "updated"),
    "replace": ActionStyle("!", "magenta", "replacing", "replaced"),
    "delete": ActionStyle("-", "red", "deleting", "deleted"),
    "adopt": ActionStyle("<", "cyan", "adopting", "adopted"),
    "run": ActionStyle(">", "cyan", "running", "ran"),
    "forget": ActionStyle("/", "cyan", "forgetting", "forgotten"),
    "deferred": ActionStyle("?", "cyan", "planning", "resolved"),
    "unchanged": ActionStyle("=", "dim", "checking", "ready"),
}
BASIC_ACTIONS = ("create", "update", "delete")
"""Everyone knows the signs of these. Other actions are also named beside their objects."""


def painted(spans: list[Span], color: bool) -> str:
    """One line. Every view's text is escaped here."""
    return "".join(
        f"\x1b[{_CODES[style]}m{one_line(text)}\x1b[0m" if color and style and text else one_line(text)
        for text, style in spans
    )


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_color(stream: TextIO) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"
