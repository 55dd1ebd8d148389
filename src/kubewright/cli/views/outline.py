"""The list of a plan's changes, by component, and folded where it would be too long to read.

A long plan first says once what changes alike in many objects. If that is not enough, its updates only name their
fields, and many objects of one kind share a line. The room that is left then goes to the most important diffs.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import ceil
from typing import NamedTuple

import msgspec
from msgspec import Struct

from kubewright.cli.views import changes as view
from kubewright.cli.views.detail import Detail
from kubewright.cli.views.fields import Line, field_lines, fits_on_a_line
from kubewright.cli.views.style import Span, counted
from kubewright.graph.plan import Change, FieldChange, Plan

_ROOM, _FOLDED_ROOM = 100, 50
"""In rows of a screen: diffs that are shown whole, and what longer ones are folded to."""
_SCREEN_WIDTH, _MANY = 120, 5
_UPDATED: Span = ("~", "yellow")
_VERBS = {"+": "added ", "-": "removed ", "~": ""}
"""At the margin, a field's own sign would read as the creation or deletion of objects."""


class Block(Struct):
    """The lines of one change, or a line that stands for several."""

    lines: list[Line]
    changes: list[Change]
    is_folded: bool = False
    """Whether it leaves out some of a diff."""


class PlanOutline(NamedTuple):
    groups: dict[str, list[Block]]
    """By component. The objects that are in none come first."""
    hides_content: bool

    @property
    def blocks(self) -> list[Block]:
        return [block for blocks in self.groups.values() for block in blocks]

    @property
    def folded(self) -> list[Change]:
        changes = (change for block in self.blocks if block.is_folded for change in block.changes)
        return list({change.key: change for change in changes}.values())


def shown_changes(plan: Plan) -> list[Change]:
    return [*plan.changes, *(change for change in plan.unchanged if change.notes)]


def outline_of(plan: Plan, detail: Detail, *, with_content: bool = True) -> PlanOutline:
    changes = shown_changes(plan)
    new = [change for change in changes if view.has_content(change)]
    if detail is Detail.SUMMARY:
        return PlanOutline(_by_component(map(_summary, changes)), hides_content=False)
    if detail is Detail.FULL:
        blocks = [Block(whole_lines(change, with_content=with_content), [change]) for change in changes]
        return PlanOutline(_by_component(blocks), hides_content=bool(new) and not with_content)
    blocks = [_expanded(change, change.diff) for change in changes]
    if _rows(block for block in blocks if block.changes[0].diff) > _ROOM:
        blocks = _folded(changes)
    elif with_content and new and _add_content(blocks):
        new = []
    return PlanOutline(_by_component(blocks), hides_content=bool(new))


def whole_lines(change: Change, *, with_content: bool = True) -> list[Line]:
    content = view.content_lines(change) if with_content and view.has_content(change) else []
    return [view.heading(change), *view.remarks(change), *view.diff_lines(change.diff, whole=True), *content]


def _by_component(blocks: Iterable[Block]) -> dict[str, list[Block]]:
    groups: dict[str, list[Block]] = {"": []}
    for block in blocks:
        groups.setdefault(block.changes[0].component, []).append(block)
    return {component: members for component, members in groups.items() if members}


def _rows(blocks: Iterable[Block]) -> int:
    return sum(_rows_of(line) for block in blocks for line in block.lines)


def _rows_of(line: Line) -> int:
    return ceil((4 * line.depth + 2 + sum(len(text) for text, _ in line.spans)) / _SCREEN_WIDTH)


def _add_content(blocks: list[Block]) -> bool:
    """Add the content of all new objects, if the plan is then still small. Return whether it is."""
    room, additions = _ROOM - _rows(blocks), []
    for block in blocks:
        if room >= 0 and view.has_content(block.changes[0]):
            additions.append((block, lines := view.content_lines(block.changes[0])))
            room -= sum(map(_rows_of, lines))
    for block, lines in additions if room >= 0 else ():
        block.lines += lines
    return room >= 0


def _summary(change: Change) -> Block:
    if len(change.diff) == 1 and fits_on_a_line(change.diff[0]):
        (line,) = field_lines(change.diff[0])
        return Block([view.heading(change, (f"  {_VERBS[line.sign[0]]}", "dim"), *line.spans)], [change])
    return Block([view.heading(change, *view.field_names(change.diff))], [change])


def _expanded(change: Change, diff: Sequence[FieldChange]) -> Block:
    """These fields of the change, with a CRD's schemas folded."""
    fields, schemas = view.split_schemas(msgspec.structs.replace(change, diff=diff)) if diff else ([], [])
    lines = [view.heading(change), *view.remarks(change), *view.diff_lines(fields), *schemas]
    return Block(lines, [change], is_folded=bool(schemas))


def _collapsed(change: Change, diff: Sequence[FieldChange]) -> Block:
    return Block([view.heading(change, *view.field_names(diff)), *view.remarks(change)], [change], is_folded=bool(diff))


class _Entry(NamedTuple):
    change: Change
    diff: list[FieldChange]
    """Without the fields that it shares with many."""

    @property
    def is_plain(self) -> bool:
        """Whether it may go unnamed."""
        change = self.change
        has_drifted = any(field.drift for field in self.diff)
        return change.action == "update" and not (change.notes or change.data_loss or has_drifted)


def _folded(changes: list[Change]) -> list[Block]:
    shared, entries = _shared_fields(changes)
    alike: dict[str, list[Change]] = defaultdict(list)
    rest = []
    for entry in entries:
        if entry.is_plain and entry.change.diff and not entry.diff:
            alike[entry.change.component].append(entry.change)
        else:
            rest.append(entry)
    summaries = [*shared, *map(_nothing_else, alike.values())]
    collapsed_kinds, named = _collapse_kinds(rest, _FOLDED_ROOM // 3)
    blocks = [_collapsed(*entry) for entry in named]
    listed = (block for block in blocks if block.changes[0].diff)
    _unfold(blocks, named, _FOLDED_ROOM - _rows([*summaries, *collapsed_kinds, *listed]))
    return [*summaries, *collapsed_kinds, *blocks]


def _shared_fields(changes: list[Change]) -> tuple[list[Block], list[_Entry]]:
    """A line for each short field that changes alike in many objects of a component, and what is left of each diff."""
    sharers: dict[tuple[str, bytes], list[tuple[Change, FieldChange]]] = defaultdict(list)
    for change in changes:
        for field in change.diff if change.action == "update" else ():
            sharers[change.component, msgspec.json.encode(field)].append((change, field))
    common = [found for found in sharers.values() if len(found) >= _MANY and fits_on_a_line(found[0][1])]
    common = sorted(common, key=len, reverse=True)[: _FOLDED_ROOM // _MANY]
    blocks = []
    for found in common:
        (line,) = field_lines(found[0][1])
        spans: list[Span] = [(f"{_VERBS[line.sign[0]]}in {counted(len(found), 'object')}, ", "bold"), *line.spans]
        blocks.append(Block([Line(0, _UPDATED, spans)], [change for change, _ in found]))
    said = {id(field) for found in common for _, field in found}
    return blocks, [_Entry(change, [field for field in change.diff if id(field) not in said]) for change in changes]


def _nothing_else(changes: list[Change]) -> Block:
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(change.kind for change in changes).most_common())
    spans: list[Span] = [(f"nothing else in {counted(len(changes), 'object')}", "bold"), (f": {kinds}", "dim")]
    return Block([Line(0, _UPDATED, spans)], changes)


def _collapse_kinds(entries: list[_Entry], room: int) -> tuple[list[Block], list[_Entry]]:
    """Give each of the most numerous kinds a single line, until the updates that are still named fit the room."""
    by_kind: dict[tuple[str, tuple[str, str]], list[_Entry]] = defaultdict(list)
    for entry in entries:
        if entry.is_plain and entry.diff:
            by_kind[entry.change.component, entry.change.key.group_kind].append(entry)
    named, blocks = sum(bool(entry.diff) for entry in entries), []
    for same_kind in sorted(by_kind.values(), key=len, reverse=True):
        if named <= room or len(same_kind) < _MANY:
            break
        named -= len(same_kind)
        fields = view.field_names([field for entry in same_kind for field in entry.diff])
        spans: list[Span] = [(f"{len(same_kind):,} {same_kind[0].change.kind} objects", "bold"), *fields]
        blocks.append(Block([Line(0, _UPDATED, spans)], [entry.change for entry in same_kind], is_folded=True))
    unnamed = {change.key for block in blocks for change in block.changes}
    return blocks, [entry for entry in entries if entry.change.key not in unnamed]


def _unfold(blocks: list[Block], entries: list[_Entry], room: int) -> None:
    """Open the blocks that fit the room: the important before the others, and the short before the long."""
    opened = {index: _expanded(*entry) for index, entry in enumerate(entries) if entry.diff}
    costs = {index: _rows([block]) - _rows([blocks[index]]) for index, block in opened.items()}
    too_long = []
    for index in sorted(opened, key=lambda index: (view.importance(entries[index].change), costs[index])):
        if costs[index] <= room:
            blocks[index], room = opened[index], room - costs[index]
        else:
            too_long.append(index)
    if too_long and room >= _FOLDED_ROOM // 2:  # The plan is mostly one long diff, so its start is worth showing.
        blocks[too_long[0]] = _start_of(opened[too_long[0]], room + _rows([blocks[too_long[0]]]))


def _start_of(block: Block, room: int) -> Block:
    lines = []
    for line in block.lines:
        room -= _rows_of(line)
        if room < 0:
            break
        lines.append(line)
    rest = Line(1, (" ", ""), [(f"... and {counted(len(block.lines) - len(lines), 'more line')}", "dim")])
    return Block([*lines, rest], block.changes, is_folded=True)
