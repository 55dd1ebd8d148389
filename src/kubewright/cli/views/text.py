"""A plan as text."""

from collections import Counter

from kubewright.cli.views.detail import Detail
from kubewright.cli.views.fields import Line, field_lines
from kubewright.cli.views.lead import TITLE, Lead, lead_of
from kubewright.cli.views.outline import PlanOutline, outline_of, shown_changes
from kubewright.cli.views.style import ACTIONS, BASIC_ACTIONS, Span, counted, painted
from kubewright.graph.plan import Plan

_ALIGNED_UP_TO, _WIDTH, _MOST_REASONS = 48, 110, 5


def plan_text(plan: Plan, color: bool, *, late: bool = False, detail: Detail = Detail.NORMAL) -> str:
    """With no final line feed. A `late` plan is that of what had been deferred."""
    title: list[Span] = [("Now known for " if late else "Stack ", ""), (plan.stack, "bold"), (f": {plan.target}", "")]
    if plan.new_stack and not late:
        title.append((" (new stack)", "cyan"))
    lead, outline = lead_of(plan, whole=detail is Detail.FULL), outline_of(plan, detail)
    lead_rows = [row for section in lead.sections for row in section]
    paragraphs: list[list[list[Span]]] = [
        [title],
        [[(TITLE, "bold")], *lead_rows] if lead_rows else [],
        *_groups(outline),
        output_rows(plan),
        [*_what_is_left_out(lead, outline), *footnotes(plan)],
        [*_loss_warning(plan), totals(plan)],
    ]
    return "\n\n".join("\n".join(painted(spans, color) for spans in lines) for lines in paragraphs if lines)


def output_rows(plan: Plan) -> list[list[Span]]:
    rows = [_spans(line) for output in plan.outputs for line in field_lines(output)]
    return [[("Outputs:", "bold")], *rows] if rows else []


def component_titles(outline: PlanOutline) -> dict[str, str]:
    """Where all changes are in one group, it needs no title."""
    return {name: f"In {name}:" for name in outline.groups if name} if len(outline.groups) > 1 else {}


def _groups(outline: PlanOutline) -> list[list[list[Span]]]:
    widths = (_width(block.lines[0].spans) for block in outline.blocks if _has_one_field(block.lines))
    column = max((width for width in widths if width <= _ALIGNED_UP_TO), default=0)
    titles, groups = component_titles(outline), []
    for component, blocks in outline.groups.items():
        rows: list[list[Span]] = [[(titles[component], "bold")]] if component in titles else []
        groups.append(rows + [_spans(line) for block in blocks for line in _joined(block.lines, column)])
    return groups


def _what_is_left_out(lead: Lead, outline: PlanOutline) -> list[list[Span]]:
    folded = outline.folded
    parts = {
        f"the whole diff of {counted(len(folded), 'object')}": folded,
        "the content of new objects": outline.hides_content,
        "the rest of the first list": lead.is_cut,
    }
    left_out = [part for part, applies in parts.items() if applies]
    hints = [f"--details shows {'; '.join(left_out)}."] if left_out else []
    if any(len(block.changes) > 1 for block in outline.blocks):
        hints.append("--summary names every object.")
    return [[(hint, "dim")] for hint in hints]


def footnotes(plan: Plan) -> list[list[Span]]:
    reasons = Counter(change.unchecked for change in shown_changes(plan) if change.unchecked).most_common()
    texts = [f"{reason} ({number:,})" for reason, number in reasons[:_MOST_REASONS]]
    if rest := reasons[_MOST_REASONS:]:
        texts.append(f"for other reasons, which --json lists ({sum(number for _, number in rest):,})")
    lines: list[list[Span]] = [[(f"* Not checked by the server: {text}", "dim")] for text in texts]
    for note in plan.notes:
        first, *more = note.split("\n")
        lines.append([("Note: ", "cyan"), (first, "")])
        lines += [[("    | ", "dim"), (text, "")] for text in more]
    return lines


def totals(plan: Plan) -> list[Span]:
    counts = plan.summary
    if plan.is_empty:
        return [("No changes.", "bold"), (f" {counted(counts['unchanged'], 'object')} unchanged.", "")]
    spans: list[Span] = [("Plan: ", "bold")]
    for action, look in ACTIONS.items():
        if (number := counts.get(action, 0)) or action in BASIC_ACTIONS:
            spans += [(f"{number} {action}", look.style if number else "dim"), (", ", "")]
    return [*spans, (counted(len(plan.outputs), "output"), "")] if plan.outputs else spans[:-1]


def loss_sentence(plan: Plan) -> str | None:
    losing = sum(bool(change.data_loss) for change in plan.changes)
    return f"{counted(losing, 'change')} would destroy data, which needs --allow-data-loss." if losing else None


def _loss_warning(plan: Plan) -> list[list[Span]]:
    return [[(f"DATA LOSS: {sentence}", "alarm")]] if (sentence := loss_sentence(plan)) else []


def _has_one_field(block: list[Line]) -> bool:
    return len(block) == 2 and block[1].sign[0] == "~"


def _joined(block: list[Line], column: int) -> list[Line]:
    """A lone short field goes on its object's line."""
    if not _has_one_field(block):
        return block
    heading, field = block
    spans: list[Span] = [*heading.spans, (" " * max(2, column - _width(heading.spans) + 2), ""), *field.spans]
    return [heading._replace(spans=spans)] if _width(spans) <= _WIDTH else block


def _spans(line: Line) -> list[Span]:
    return [("    " * line.depth, ""), line.sign, (" ", ""), *line.spans]


def _width(spans: list[Span]) -> int:
    return sum(len(text) for text, _ in spans)
