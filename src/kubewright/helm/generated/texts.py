"""The fields of rendered objects as texts in which a value can be found, and read from the live object. No I/O."""

import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

from kubewright.graph.secrets import Shape, shape_step
from kubewright.graph.values import Json, Manifest
from kubewright.helm.decoys import text_in_base64
from kubewright.helm.objects import stored_data

# These marks are from Unicode's private use area, so no chart's text has them.
_DECODED, _END_DECODED, _PEM, _END_PEM, _THIS, _OTHER = map(chr, range(0xF8F0, 0xF8F6))
_DIGIT = "[A-Za-z0-9+/]"
_BASE64 = re.compile(
    rf"(?<!{_DIGIT})(?={_DIGIT}{{6}})(?:{_DIGIT}{{4}})++(?:{_DIGIT}{{2}}==|{_DIGIT}{{3}}=)?(?![\w+/=])"
)
_PEM_BLOCK = re.compile(r"-----BEGIN ([A-Z ]+)-----([A-Za-z0-9+/=\s\\]+)-----END \1-----(?:\n|\\n)?")
_PEM_LINE = re.compile(f"{_PEM}([A-Z ]+):([^{_END_PEM}]*){_END_PEM}\n")
_INNERMOST_DECODED = re.compile(f"{_DECODED}([^{_DECODED}{_END_DECODED}]*){_END_DECODED}")
_PEM_WIDTH = 64
_LONG_TEXT = 10_000

Span = tuple[int, int]


def unfold(text: str) -> str:
    """Decode the base64 within a text, and put each PEM block on one line, however it was indented or escaped."""
    return _unfold_long(text) if len(text) > _LONG_TEXT else _unfold(text)


def _unfold(text: str) -> str:
    def on_one_line(block: re.Match[str]) -> str:
        body = "".join(block[2].replace("\\n", "").split())
        return f"{_PEM}{block[1]}:{body}{_END_PEM}\n"

    def decoded(word: re.Match[str]) -> str:
        inner = text_in_base64(word[0])
        return word[0] if inner is None else f"{_DECODED}{unfold(inner)}{_END_DECODED}"

    return _BASE64.sub(decoded, _PEM_BLOCK.sub(on_one_line, text))


_unfold_long = lru_cache(maxsize=32)(_unfold)
"""The last render, the live object and the new render mostly hold the same long texts."""


def fold(text: str) -> str:
    """Undo `unfold`."""

    def block(line: re.Match[str]) -> str:
        rows = [line[2][start : start + _PEM_WIDTH] for start in range(0, len(line[2]), _PEM_WIDTH)]
        return "\n".join([f"-----BEGIN {line[1]}-----", *rows, f"-----END {line[1]}-----\n"])

    text, count = _PEM_LINE.sub(block, text), 1
    while count:
        text, count = _INNERMOST_DECODED.subn(lambda inner: b64encode(inner[1].encode()).decode(), text)
    return text


def texts_of(manifest: Manifest) -> dict[Shape, str]:
    """Each field, unfolded. The items of a list of texts, such as `args`, are the lines of one text."""
    lines: dict[Shape, list[str]] = defaultdict(list)
    if manifest["kind"] == "Secret":
        for name, encoded in stored_data(manifest).items():
            lines["data", name].append(text_in_base64("".join(encoded.split())) or encoded)
    skipped = {"Secret": ("data", "stringData"), "CustomResourceDefinition": ("versions",)}.get(manifest["kind"], ())
    for shape, text in _scalars(manifest, (), (*skipped, "managedFields")):
        lines[shape].append(text)
    return {shape: unfold("\n".join(texts)) for shape, texts in lines.items()}


def _scalars(value: Json, shape: Shape, skipped: tuple[str, ...]) -> Iterator[tuple[Shape, str]]:
    if isinstance(value, dict):
        for name, item in value.items():
            if name not in skipped or len(shape) > 1:
                yield from _scalars(item, (*shape, name), skipped)
    elif isinstance(value, list):
        for item in value:
            yield from _scalars(item, (*shape, shape_step(item)), skipped)
    elif value is not None:
        yield shape, str(value)


class Layout:
    """A text as its fixed parts, with a gap for each generated value."""

    def __init__(self, text: str, spans: set[Span]) -> None:
        self._fixed: list[str] = []
        self._values: list[str] = []
        self.gaps: dict[Span, int] = {}
        """The number of each span's gap. A span that lies within another has none."""
        position = 0
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            if start >= position:
                self.gaps[start, end] = len(self._values)
                self._fixed.append(text[position:start])
                self._values.append(text[start:end])
                position = end
        self._fixed.append(text[position:])
        self._digest = sha256(_OTHER.join(self._fixed).encode(errors="replace")).hexdigest()[:16]

    def digest(self, gap: int) -> str:
        return f"{self._digest}/{gap}"

    def line(self, gap: int) -> str:
        """The fixed text of a gap's line."""
        line = self._line_of(gap)
        before, after = line.fixed[: line.gap + 1], line.fixed[line.gap + 1 :]
        return f"{_OTHER.join(before)}{_THIS}{_OTHER.join(after)}".strip()

    @property
    def is_one_gap(self) -> bool:
        return self._fixed == ["", ""]

    def _line_of(self, gap: int) -> "_Line":
        first, last = gap, gap + 1
        while first > 0 and "\n" not in self._fixed[first]:
            first -= 1
        while last < len(self._values) and "\n" not in self._fixed[last]:
            last += 1
        start, end = self._fixed[first].rpartition("\n")[2], self._fixed[last].partition("\n")[0]
        return _Line([start, *self._fixed[first + 1 : last], end], self._values[first:last], gap - first)

    def read_whole(self, gap: int, live: str) -> str | None:
        """Read a gap from a text that has all the same fixed parts."""
        if self.is_one_gap:
            return fold(live) or None
        values = _read_gaps(self._fixed, self._values, live)
        return fold(values[gap]) if values else None

    def read_line(self, gap: int, live: str) -> str | None:
        """Read a gap from the only line that has the same fixed parts as its own."""
        line, own_text = self._line_of(gap), self._text()
        if self._values[gap].startswith(_PEM):
            # A PEM block has a line to itself, so it is known by its turn.
            ours, theirs = ([block[0] for block in _PEM_LINE.finditer(text)] for text in (own_text, live))
            return fold(theirs[ours.index(self._values[gap])]) if len(ours) == len(theirs) else None

        def matches(text: str) -> list[list[str]]:
            return [values for row in text.split("\n") if (values := _read_gaps(line.fixed, line.values, row))]

        found = matches(live)
        return fold(found[0][line.gap]) if len(found) == 1 == len(matches(own_text)) else None

    def read_after_prefix(self, gap: int, live: str) -> str | None:
        """Read a word of the same length that follows the same start of a line, though the rest has changed."""
        line, value = self._line_of(gap), self._values[gap]
        if line.gap or not value.isalnum():
            return None
        following = re.escape(line.fixed[1][:1]) or "$"
        pattern = re.compile(f"^{re.escape(line.fixed[0])}([A-Za-z0-9]{{{len(value)}}}){following}", re.MULTILINE)
        found = pattern.findall(live)
        return found[0] if len(found) == 1 == len(pattern.findall(self._text())) else None

    def _text(self) -> str:
        return "".join(fixed + value for fixed, value in zip(self._fixed, [*self._values, ""], strict=True))


class _Line(NamedTuple):
    fixed: list[str]
    values: list[str]
    gap: int


def _read_gaps(fixed: list[str], examples: list[str], text: str) -> list[str] | None:
    """What stands between the fixed parts. Where two gaps touch, the first is as long as its example."""
    if not text.startswith(fixed[0]) or not text.endswith(fixed[-1]):
        return None
    values, position = [], len(fixed[0])
    for number, (example, following) in enumerate(zip(examples, fixed[1:], strict=True), start=1):
        if example.startswith(_PEM):
            block = _PEM_LINE.match(text, position)
            end = block.end() if block else -1
        elif number == len(examples):
            end = len(text) - len(following)
        elif text.startswith(example + following, position) or not following:
            end = position + len(example)
        else:
            end = text.find(following, position + 1)
        value = text[position:end]
        is_one_value = value.count("\n") == example.count("\n") and value.count(_DECODED) == value.count(_END_DECODED)
        if end <= position or not text.startswith(following, end) or not is_one_value:
            return None
        values.append(value)
        position = end + len(following)
    return values if position == len(text) else None
