"""A plan as text."""

from collections import Counter

from kubewright.cli.views.fields import Line, field_lines
from kubewright.cli.views.style import ACTIONS, Span, counted, painted
from kubewright.graph.plan import Change, Plan

_ALIGNED_UP_TO, _WIDTH, _MOST_REASONS = 48, 110, 5
_USUAL = ("create", "update", "delete")


def plan_text(plan: Plan, color: bool, *, late: bool = False) -> str:
    """With no final line feed. A `late` plan is that of what had been deferred."""
    title: list[Span] = [("Now known for " if late else "Stack ", ""), (plan.stack, "bold"), (f": {plan.target}", "")]
    if plan.new_stack and not late:
        title.append((" (new stack)", "cyan"))
    blocks = [change_lines(change) for change in shown_changes(plan)]
    widths = (_width(block[0].spans) for block in blocks if _has_one_field(block))
    column = max((width for width in widths if width <= _ALIGNED_UP_TO), default=0)
    body = [_spans(line) for block in blocks for line in _joined(block, column)]
    paragraphs = [[title], body, footnotes(plan), [*_loss_warning(plan), totals(plan)]]
    return "\n\n".join("\n".join(painted(spans, color) for spans in lines) for lines in paragraphs if lines)


def shown_changes(plan: Plan) -> list[Change]:
    return [*plan.changes, *(change for change in plan.unchanged if change.notes)]


def change_lines(change: Change) -> list[Line]:
    """The change's heading, and then its losses, notes and fields."""
    look = ACTIONS[change.action]
    heading: list[Span] = [(str(change.key), look.style if change.action in ("delete", "replace") else "")]
    if change.action not in _USUAL:
        heading.append((f" ({change.action})", look.style))
    if change.unchecked:
        heading.append((" *", "dim"))
    lines = [Line(0, (look.sign, look.style), heading)]
    lines += [Line(1, ("!", "alarm"), [(f"DATA LOSS: {loss}", "alarm")]) for loss in change.data_loss]
    lines += [Line(1, ("#", "dim"), [(text, "dim")]) for note in change.notes for text in note.split("\n")]
    return lines + [line for field in change.diff for line in field_lines(field)]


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
    if not plan.changes:
        return [("No changes.", "bold"), (f" {counted(counts['unchanged'], 'object')} unchanged.", "")]
    spans: list[Span] = [("Plan: ", "bold")]
    for action, look in ACTIONS.items():
        if (number := counts.get(action, 0)) or action in _USUAL:
            spans += [(f"{number} {action}", look.style if number else "dim"), (", ", "")]
    return spans[:-1]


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
