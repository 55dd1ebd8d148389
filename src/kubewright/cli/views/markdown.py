"""A plan as a pull-request comment. Text from outside appears only in code, where Markdown and mentions are inert.

The room in a comment goes first to errors, then to the lead, the list of changes, and last to the folded sections.
"""

import re
from collections.abc import Sequence
from itertools import zip_longest

from kubewright.cli.views.changes import has_content, importance
from kubewright.cli.views.detail import Detail
from kubewright.cli.views.fields import Line
from kubewright.cli.views.lead import TITLE, Lead, lead_of
from kubewright.cli.views.outline import PlanOutline, outline_of, whole_lines
from kubewright.cli.views.safety import one_line
from kubewright.cli.views.style import counted, painted
from kubewright.cli.views.text import component_titles, footnotes, loss_sentence, output_rows, totals
from kubewright.graph.errors import KubewrightError
from kubewright.graph.plan import Change, Plan

# GitHub takes 65,536 characters. These are bytes, and they leave room for the frame and for a workflow's own lines.
_WHOLE_BUDGET, _LEAD_BUDGET, _ERRORS_BUDGET, _NOTES_BUDGET = 60_000, 30_000, 15_000, 5_000
_LONGEST_TITLE, _LONGEST_MESSAGE_LINE = 200, 2_000


def plan_markdown(plan: Plan, detail: Detail = Detail.NORMAL, refusals: Sequence[KubewrightError] = ()) -> str:
    new = " (new stack)" if plan.new_stack else ""
    parts = [f"### Plan for {_code(plan.stack)}{new}", f"**{painted(totals(plan), False)}** {_code(plan.target)}"]
    if refusals:
        parts += ["> [!CAUTION]\n> **A policy refuses this plan.**", _errors(refusals)]
    if sentence := loss_sentence(plan):
        parts.append(f"> [!CAUTION]\n> **Data loss:** {sentence}")
    lead = lead_of(plan, whole=detail is Detail.FULL)
    parts += _lead(lead)
    notes = _text([painted(spans, False) for spans in (*footnotes(plan), *output_rows(plan))], _NOTES_BUDGET)
    budget = _Budget(_WHOLE_BUDGET - _size([*parts, notes]))
    outline = outline_of(plan, detail, with_content=False)
    lines, unlisted, shortened = _list_of_changes(outline, budget)
    created = [change for change in plan.changes if has_content(change)] if outline.hides_content else []
    sections, unopened = _folded_sections({"Whole diffs": outline.folded, "New objects": created}, budget)
    parts += [_fenced("diff", lines), *sections]
    if unlisted or shortened or unopened:
        cuts = {"left out": unlisted, "shown without all detail": len(shortened | unopened)}
        what = ", ".join(f"{counted(number, 'change')} {how}" for how, number in cuts.items() if number)
        parts.append(f"_Too long for a comment: {what}. `kubewright plan --details` prints them all._")
    elif lead.is_cut:
        parts.append("_`kubewright plan --details` prints the first list in full._")
    return "\n\n".join(filter(None, [*parts, notes])) + "\n"


def failure_markdown(errors: Sequence[KubewrightError]) -> str:
    return f"### Planning failed\n\n> [!CAUTION]\n> **There is no plan to review.**\n\n{_errors(errors)}\n"


class _Budget:
    def __init__(self, size: int) -> None:
        self._left = size

    def takes(self, lines: list[str]) -> bool:
        size = _size(lines)
        fits = size <= self._left
        if fits:
            self._left -= size
        return fits


def _size(lines: list[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)


def _errors(errors: Sequence[KubewrightError]) -> str:
    lines = []
    for error in errors:
        first, *more = map(one_line, str(error).split("\n"))
        # A line that is indented by four cannot close the fence.
        lines += [f"error: {first}", *(f"    {line.removeprefix('  ')}" for line in more)]
    return _text(lines, _ERRORS_BUDGET)


def _text(lines: list[str], size: int) -> str:
    """The first lines that fit, fenced."""
    budget, kept = _Budget(size), list[str]()
    for line in lines:
        line = line if len(line) <= _LONGEST_MESSAGE_LINE else f"{line[:_LONGEST_MESSAGE_LINE]}..."
        if not budget.takes([line]):
            return _fenced("text", [*kept, f"... and {counted(len(lines) - len(kept), 'more line')}"])
        kept.append(line)
    return _fenced("text", kept)


def _lead(lead: Lead) -> list[str]:
    """The sections take turns at the room, so that a thousand images cannot push out one new right."""
    sections = [[painted(row, False).lstrip() for row in rows] for rows in lead.sections]
    budget, kept = _Budget(_LEAD_BUDGET), [list[str]() for _ in sections]
    for turn in zip_longest(*sections):
        for rows, row in zip(kept, turn, strict=True):
            if row and budget.takes([row]):
                rows.append(row)
    lines = [row for rows in kept for row in rows]
    if left_out := sum(map(len, sections)) - len(lines):
        lines.append(f"... and {counted(left_out, 'more line')}, which `kubewright plan` prints")
    return [f"**{TITLE}**", _fenced("text", lines)] if lines else []


def _list_of_changes(outline: PlanOutline, budget: _Budget) -> tuple[list[str], int, set[int]]:
    """Its lines, how many changes are left out, and the ids of those that are shortened."""
    blocks, titles = outline.blocks, component_titles(outline)
    texts = [[_diff_line(line) for line in block.lines] for block in blocks]
    ranks = [min(map(importance, block.changes)) for block in blocks]
    order = sorted(range(len(blocks)), key=lambda index: (ranks[index], len(texts[index])))
    kept: dict[int, list[str]] = {}
    titled: set[str] = set()
    # What is lost is explained before anything else is even listed.
    for indexes in ([index for index in order if not ranks[index]], [index for index in order if ranks[index]]):
        for index in indexes:
            component = blocks[index].changes[0].component
            title = [_title_line(titles[component])] if component in titles and component not in titled else []
            if budget.takes([*title, texts[index][0]]):
                kept[index] = texts[index][:1]
                titled.add(component)
        for index in indexes:
            if index in kept and budget.takes(texts[index][1:]):
                kept[index] = texts[index]
    lines, last_component = [], ""
    for index in sorted(kept):
        if (component := blocks[index].changes[0].component) != last_component and component in titles:
            lines.append(_title_line(titles[component]))
        lines += kept[index]
        last_component = component
    listed = {id(change) for index in kept for change in blocks[index].changes}
    unlisted = {id(change) for block in blocks for change in block.changes} - listed
    shortened = {id(change) for index in kept if kept[index] != texts[index] for change in blocks[index].changes}
    return lines, len(unlisted), shortened


def _folded_sections(sections: dict[str, list[Change]], budget: _Budget) -> tuple[list[str], set[int]]:
    """Sections that open on a click, and the ids of the changes for which they have no room."""
    changes = [change for members in sections.values() for change in members]
    texts = {id(change): [_diff_line(line) for line in whole_lines(change)] for change in changes}
    changes.sort(key=lambda change: (importance(change), _size(texts[id(change)])))
    left_out = {id(change) for change in changes if not budget.takes(texts[id(change)])}
    parts = []
    for title, members in sections.items():
        if kept := [texts[id(change)] for change in members if id(change) not in left_out]:
            count = f"{len(kept):,}" if len(kept) == len(members) else f"{len(kept):,} of {len(members):,}"
            code = _fenced("diff", [line for lines in kept for line in lines])
            parts.append(f"<details><summary>{title} ({count})</summary>\n\n{code}\n\n</details>")
    return parts, left_out


def _title_line(title: str) -> str:
    return f"@@ {one_line(title.removesuffix(':'))} @@"


def _diff_line(line: Line) -> str:
    """The sign comes first, where it colours the line. It or the indent keeps any text from closing the fence."""
    return f"{line.sign[0]} {'    ' * line.depth}{painted(line.spans, False)}"


def _fenced(language: str, lines: list[str]) -> str:
    return "\n".join([f"```{language}", *lines, "```"]) if lines else ""


def _code(text: str) -> str:
    text = one_line(text)[:_LONGEST_TITLE]
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text or ' '}`"
