"""One changed field as lines: in place where it is short, else as a line diff."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from msgspec import UNSET

from kubewright.cli.views.style import Span, Style, counted
from kubewright.graph.plan import HIDDEN, FieldChange
from kubewright.graph.values import Json

_INLINE_WIDTH, _CONTEXT, _MOST_LINES = 80, 2, 200
# Matching lines takes quadratic time at worst. Beyond this many pairs, the differing middle is shown whole.
_MOST_PAIRS = 4_000_000
_STYLES: dict[str, Style] = {"+": "green", "-": "red", "~": "yellow", " ": "dim"}
_PLAIN = re.compile(r"(?!(?:true|false|null|[\d.e+-]+)\Z)[\w./][\w./:@+=-]*")


class Line(NamedTuple):
    depth: int
    sign: Span
    spans: list[Span]


def fits_on_a_line(field: FieldChange) -> bool:
    return all(_fits_inline(value) for value in (field.before, field.after) if value is not UNSET)


def field_lines(field: FieldChange, *, whole: bool = False) -> list[Line]:
    before, after = field.before, field.after
    sign = "+" if before is UNSET else "-" if after is UNSET else "~"
    marker = sign, _STYLES[sign]
    drift: list[Span] = [(f"  (drift: changed by {field.drift})", "magenta")] if field.drift else []
    sides = [(value, _STYLES[side]) for value, side in ((before, "-"), (after, "+")) if value is not UNSET]
    if all(value == HIDDEN for value, _ in sides):
        return [Line(1, marker, [(f"{field.path}: ", ""), (HIDDEN, "dim"), *drift])]
    if fits_on_a_line(field):
        shown: list[Span] = [(inline(value), style) for value, style in sides]
        if len(shown) == 2:
            shown.insert(1, (" -> ", "dim"))
        return [Line(1, marker, [(f"{field.path}: ", ""), *shown, *drift])]
    body = [Line(2, (side, _STYLES[side]), [(text, _STYLES[side])]) for side, text in _diff(*_as_lines(before, after))]
    if len(body) > _MOST_LINES and not whole:
        left_out = f"... and {counted(len(body) - _MOST_LINES, 'more line')}; --details shows them all"
        body[_MOST_LINES:] = [Line(2, (" ", ""), [(left_out, "dim")])]
    return [Line(1, marker, [(f"{field.path}:", ""), *drift]), *body]


def inline(value: Json) -> str:
    """JSON, without quotes around text that cannot be mistaken for anything else."""
    if isinstance(value, str) and (value == HIDDEN or _PLAIN.fullmatch(value)):
        return value
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def _fits_inline(value: Json) -> bool:
    return not (isinstance(value, str) and "\n" in value.rstrip("\n")) and len(inline(value)) <= _INLINE_WIDTH


def _as_lines(before: Json, after: Json) -> tuple[list[str], list[str]]:
    old, new = _lines(before), _lines(after)
    if all(not side or (len(side) > 1 and side[-1] == "") for side in (old, new)):
        return old[:-1], new[:-1]
    return old, new


def _lines(value: Json) -> list[str]:
    if value is UNSET:
        return []
    if isinstance(value, str):
        return value.split("\n")
    from kubewright.manifest.serializer import to_yaml

    return to_yaml(value).split("\n")


def _diff(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    for tag, old_start, old_end, new_start, new_end in _edits(old, new):
        if tag != "equal":
            yield from (("-", text) for text in old[old_start:old_end])
            yield from (("+", text) for text in new[new_start:new_end])
            continue
        same = old[old_start:old_end]
        lead = _CONTEXT if old_start or new_start else 0
        trail = _CONTEXT if old_end < len(old) or new_end < len(new) else 0
        if len(same) > lead + trail + 1:
            same[lead : len(same) - trail] = [f"... {counted(len(same) - lead - trail, 'unchanged line')}"]
        yield from ((" ", text) for text in same)


def _edits(old: list[str], new: list[str]) -> Iterator[tuple[str, int, int, int, int]]:
    from difflib import SequenceMatcher

    head = _common_prefix(old, new)
    tail = _common_prefix(old[head:][::-1], new[head:][::-1])
    old_end, new_end = len(old) - tail, len(new) - tail
    yield "equal", 0, head, 0, head
    if (old_end - head) * (new_end - head) > _MOST_PAIRS:
        yield "replace", head, old_end, head, new_end
    else:
        for tag, a, b, c, d in SequenceMatcher(None, old[head:old_end], new[head:new_end]).get_opcodes():
            yield tag, a + head, b + head, c + head, d + head
    yield "equal", old_end, len(old), new_end, len(new)


def _common_prefix(old: list[str], new: list[str]) -> int:
    differing = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))
