"""The first lines of a plan: what a reviewer must not miss."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kubewright.cli.views.style import Span, Style
from kubewright.graph.identity import Key
from kubewright.graph.plan import Change, Highlight, Plan, Topic

TITLE = "Look at these first:"
_LABEL_WIDTH = 10


class Limits(NamedTuple):
    """Beyond these, things are counted rather than named. None is no limit."""

    rows: int | None = None
    """For a whole section."""
    rows_of_an_object: int | None = None
    list_width: int | None = None


class Section(NamedTuple):
    label: str
    style: Style
    limits: Limits


_SECTIONS: dict[Topic, Section] = {
    "data-loss": Section("DATA LOSS", "alarm", Limits(list_width=300)),
    "delete": Section("delete", "red", Limits(rows=10)),
    "replace": Section("replace", "magenta", Limits(rows=10)),
    "image": Section("image", "yellow", Limits(list_width=50)),
    "restart": Section("restart", "yellow", Limits(list_width=200)),
    "rbac": Section("RBAC", "magenta", Limits(rows_of_an_object=3, list_width=150)),
    "exposure": Section("exposure", "magenta", Limits(list_width=300)),
    "schema": Section("schema", "yellow", Limits(list_width=70)),
}
_MOST_NEW_IMAGES = 10

Row = list[Span]
Found = list[tuple[Key, Highlight]]


class Lead(NamedTuple):
    sections: list[list[Row]]
    is_cut: bool


def lead_of(plan: Plan, *, whole: bool) -> Lead:
    writer = _Writer(whole)
    by_topic = _by_topic(plan.changes)
    sections = [writer.section(topic, by_topic[topic]) for topic in _SECTIONS if topic in by_topic]
    return Lead(sections, writer.has_cut)


def _by_topic(changes: Sequence[Change]) -> dict[Topic, Found]:
    found: dict[Topic, Found] = defaultdict(list)
    for change in changes:
        for highlight in change.highlights:
            # A hook that runs both before and after an upgrade is named once.
            key = change.key._replace(part="hook") if change.action == "run" else change.key
            found[highlight.topic].append((key, highlight))
    return {topic: list(dict.fromkeys(pairs)) for topic, pairs in found.items()}


class _Writer:
    def __init__(self, whole: bool) -> None:
        self._whole = whole
        self.has_cut = False

    def section(self, topic: Topic, found: Found) -> list[Row]:
        label, style, limits = _SECTIONS[topic]
        if topic == "image":
            rows = self._image_rows(found, limits)
        elif topic == "restart":
            rows = list(self._restart_rows(found, limits))
        elif topic in ("delete", "replace"):
            rows = [[(str(key), "")] for key, _ in found]
        else:
            rows = list(self._object_rows(found, limits))
        return [[(f"  {label:<{_LABEL_WIDTH}}", style), *row] for row in self._first(rows, limits.rows, "more")]

    def _image_rows(self, found: Found, limits: Limits) -> list[Row]:
        """One row for each pair of images. No change of an image is ever left out."""
        users: dict[tuple[str | None, str | None], dict[str, None]] = defaultdict(dict)
        for key, highlight in found:
            users[highlight.before, highlight.after][str(key)] = None
        changed, new = list[Row](), list[Row]()
        for (before, after), keys in users.items():
            names = self._listed(list(keys), limits.list_width)
            (changed if before else new).append([*_image_spans(before, after), (f"  {names}", "dim")])
        return changed + self._first(new, _MOST_NEW_IMAGES, "more that are new")

    def _restart_rows(self, found: Found, limits: Limits) -> Iterator[Row]:
        workloads: dict[str, list[str]] = defaultdict(list)
        for key, highlight in found:
            workloads[highlight.text].append(str(key))
        for text, keys in workloads.items():
            yield [(f"{text}: {self._listed(keys, limits.list_width)}", "")]

    def _object_rows(self, found: Found, limits: Limits) -> Iterator[Row]:
        by_object: dict[Key, list[Row]] = defaultdict(list)
        for key, highlight in found:
            text = f"{highlight.text} {self._listed(highlight.items, limits.list_width)}".rstrip()
            # Under its label, a CRD needs no kind.
            name = str(key).removeprefix(f"{key.kind} ") if highlight.topic == "schema" else str(key)
            by_object[key].append([(name, "bold"), (f" {text}", "")])
        for key, rows in by_object.items():
            yield from self._first(rows, limits.rows_of_an_object, f"more for {key}")

    def _first(self, rows: list[Row], most: int | None, rest: str) -> list[Row]:
        if self._whole or most is None or len(rows) <= most + 1:
            return rows
        self.has_cut = True
        return [*rows[:most], [(f"and {len(rows) - most:,} {rest}", "dim")]]

    def _listed(self, items: Sequence[str], width: int | None) -> str:
        used = 0
        for count, item in enumerate(items):
            used += len(item) + 2
            if count and width and used > width and not self._whole:
                self.has_cut = True
                return f"{', '.join(items[:count])} and {len(items) - count:,} more"
        return ", ".join(items)


def _image_spans(before: str | None, after: str | None) -> Row:
    if not (before and after):
        return [(after, "green"), (" (new)", "")] if after else [(before or "", "red"), (" (no longer used)", "")]
    repository = re.sub(r"(:[^/]*)?(@.*)?\Z", "", before, count=1)
    if all(image.startswith(f"{repository}:") for image in (before, after)):
        after = after.removeprefix(f"{repository}:")
    return [(before, "red"), (" -> ", "dim"), (after, "green")]
