"""One change as lines: its heading, its fields, or the content of a new object."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import UNSET

from kubewright.cli.views.fields import Line, field_lines, fits_on_a_line
from kubewright.cli.views.style import ACTIONS, BASIC_ACTIONS, Span, counted
from kubewright.graph.kinds import CRD
from kubewright.graph.plan import Change, FieldChange
from kubewright.graph.values import Manifest

_SCHEMA_PATH = re.compile(r"spec\.versions\[name=[^\]]*\](\.schema\b|\Z)")
_PATH_STEP = re.compile(r'(?:[^."\[]|\["(?:[^"\\]|\\.)*"\]|\[[^\]]*\])+')
_LONGEST_OPEN_SCHEMA, _NAMES_WIDTH = 3, 50


def heading(change: Change, *more: Span) -> Line:
    look = ACTIONS[change.action]
    spans: list[Span] = [(str(change.key), look.style if change.action in ("delete", "replace") else "")]
    if change.action not in BASIC_ACTIONS:
        spans.append((f" ({change.action})", look.style))
    if change.unchecked:
        spans.append((" *", "dim"))
    return Line(0, (look.sign, look.style), [*spans, *more])


def remarks(change: Change) -> list[Line]:
    lines = [Line(1, ("!", "alarm"), [(f"DATA LOSS: {loss}", "alarm")]) for loss in change.data_loss]
    return lines + [Line(1, ("#", "dim"), [(text, "dim")]) for note in change.notes for text in note.split("\n")]


def diff_lines(diff: Iterable[FieldChange], *, whole: bool = False) -> list[Line]:
    return [line for field in diff for line in field_lines(field, whole=whole)]


def content_lines(change: Change) -> list[Line]:
    """A new object as YAML, without what its heading says."""
    from kubewright.manifest.serializer import to_yaml

    manifest = change.manifest or {}
    metadata = _without(manifest.get("metadata", {}), "name", "namespace")
    content = _without(manifest, "apiVersion", "kind", "metadata")
    content = {"metadata": metadata} | content if metadata else content
    rows = to_yaml(content).removesuffix("\n").split("\n") if content else []
    return [Line(1, ("+", "green"), [(row, "")]) for row in rows]


def _without(mapping: Manifest, *names: str) -> Manifest:
    return {name: value for name, value in mapping.items() if name not in names}


def has_content(change: Change) -> bool:
    return change.action in ("create", "run") and bool(change.manifest)


def split_schemas(change: Change) -> tuple[list[FieldChange], list[Line]]:
    """The fields outside a CRD's schemas, and a line for each schema. What a schema narrows is a highlight."""
    places = [change.key.group_kind == CRD and _SCHEMA_PATH.match(field.path) for field in change.diff]
    folded = [(place[0], field) for place, field in zip(places, change.diff, strict=True) if place]
    if len(folded) <= _LONGEST_OPEN_SCHEMA and all(fits_on_a_line(field) for _, field in folded):
        return list(change.diff), []
    lines = [
        Line(1, ("~", "yellow"), [(f"{path}: ", ""), (counted(count, "change"), "dim")])
        for path, count in Counter(path for path, field in folded if path.endswith(".schema")).items()
    ]
    for path, field in folded:
        if not path.endswith(".schema"):
            sign: Span = ("-", "red") if field.after is UNSET else ("+", "green")
            lines.append(Line(1, sign, [(f"{path}: ", ""), ("the whole version", "dim")]))
    return [field for place, field in zip(places, change.diff, strict=True) if not place], lines


def field_names(diff: Sequence[FieldChange]) -> list[Span]:
    """In a few words: which fields change, or which parts of the object."""
    paths = list(dict.fromkeys(field.path for field in diff))
    steps = [_PATH_STEP.findall(path) for path in paths]
    names, depth = paths, max(map(len, steps), default=0)
    while len(", ".join(names)) > _NAMES_WIDTH and depth > 1:
        depth -= 1
        names = list(dict.fromkeys(".".join(path[:depth]) for path in steps))
    if len(", ".join(names)) > _NAMES_WIDTH:
        names = list(dict.fromkeys(name.partition("[")[0] for name in names))
    text = ", ".join(names) if names == paths else f"{counted(len(diff), 'field')} in {', '.join(names)}"
    spans: list[Span] = [(f"  {text}", "dim")] if diff else []
    if managers := dict.fromkeys(field.drift for field in diff if field.drift):
        spans.append((f"  (drift: changed by {', '.join(managers)})", "magenta"))
    return spans


def importance(change: Change) -> int:
    """The lowest is the most important, and the last to be folded or cut."""
    reasons = (
        change.data_loss,
        change.action in ("delete", "replace"),
        any(highlight.topic != "schema" for highlight in change.highlights),
        any(field.drift for field in change.diff),
        change.action not in ("create", "run", "unchanged"),
        True,
    )
    return next(rank for rank, reason in enumerate(reasons) if reason)
