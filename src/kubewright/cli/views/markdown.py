"""A plan as a pull-request comment. Text from outside appears only in code, where Markdown and mentions are inert."""

import re

from kubewright.cli.views.fields import Line
from kubewright.cli.views.safety import one_line
from kubewright.cli.views.style import counted, painted
from kubewright.cli.views.text import change_lines, footnotes, loss_sentence, shown_changes, totals
from kubewright.graph.plan import Change, Plan

# GitHub takes 65,536 characters. These are bytes, and they leave room for the frame and for a workflow's own lines.
_CHANGES_BUDGET, _NOTES_BUDGET, _LONGEST_TITLE = 52_000, 5_000, 200


def plan_markdown(plan: Plan) -> str:
    new = " (new stack)" if plan.new_stack else ""
    parts = [f"### Plan for {_code(plan.stack)}{new}", f"**{painted(totals(plan), False)}** {_code(plan.target)}"]
    if sentence := loss_sentence(plan):
        parts.append(f"> [!CAUTION]\n> **Data loss:** {sentence}")
    changes = shown_changes(plan)
    lines, unlisted, shortened = _within_budget(changes)
    if lines:
        parts.append(_fenced("diff", lines))
    if unlisted or shortened:
        parts.append(
            f"_Too long for a comment: {counted(unlisted, 'change')} left out, {shortened:,} shown without detail. "
            "`kubewright plan` prints them all._"
        )
    notes = [painted(spans, False) for spans in footnotes(plan)]
    if notes:
        kept = _Budget(_NOTES_BUDGET)
        fitting = [note for note in notes if kept.takes([note])]
        if len(fitting) < len(notes):
            fitting.append("... more notes were left out")
        parts.append(_fenced("text", fitting))
    return "\n\n".join(parts) + "\n"


class _Budget:
    def __init__(self, size: int) -> None:
        self._left = size

    def takes(self, lines: list[str]) -> bool:
        size = sum(len(line.encode()) + 1 for line in lines)
        fits = size <= self._left
        if fits:
            self._left -= size
        return fits


def _within_budget(changes: list[Change]) -> tuple[list[str], int, int]:
    """Lines in the plan's order, and how many changes are left out and shortened. The destructive get room first."""
    blocks = [[_diff_line(line) for line in change_lines(change)] for change in changes]
    by_weight = sorted(range(len(changes)), key=lambda index: _weight(changes[index]))
    losing = [index for index in by_weight if changes[index].data_loss]
    budget = _Budget(_CHANGES_BUDGET)
    listed = {index for index in losing if budget.takes(blocks[index][:1])}
    detailed = {index for index in losing if index in listed and budget.takes(blocks[index][1:])}
    others = by_weight[len(losing) :]
    listed |= {index for index in others if budget.takes(blocks[index][:1])}
    detailed |= {index for index in others if index in listed and budget.takes(blocks[index][1:])}
    lines = [line for index in sorted(listed) for line in blocks[index][: None if index in detailed else 1]]
    return lines, len(changes) - len(listed), len(listed - detailed)


def _weight(change: Change) -> tuple[bool, bool, bool]:
    return not change.data_loss, change.action not in ("delete", "replace"), change.action in ("create", "unchanged")


def _diff_line(line: Line) -> str:
    """The sign comes first, where it colours the line. It or the indent keeps any text from closing the fence."""
    return f"{line.sign[0]} {'    ' * line.depth}{painted(line.spans, False)}"


def _fenced(language: str, lines: list[str]) -> str:
    return "\n".join([f"```{language}", *lines, "```"])


def _code(text: str) -> str:
    text = one_line(text)[:_LONGEST_TITLE]
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text or ' '}`"
