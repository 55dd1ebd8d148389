"""Masking secrets: by where they stand in an object, and by their value wherever it turns up."""

from base64 import b64encode
from collections.abc import Collection, Iterator
from contextlib import suppress

import msgspec

from kubewright.graph.plan import HIDDEN
from kubewright.graph.values import Json, Path

Shape = tuple[str, ...]
"""A path that survives reordering: a list item stands as its name or, having none, as `*`."""

SHORTEST = 4
"""A shorter secret is masked where it stands but not by value, which would garble every message."""


def shape_step(item: Json) -> str:
    name = item.get("name") if isinstance(item, dict) else None
    return name if isinstance(name, str) else "*"


def shape_of(value: Json, path: Path) -> Shape:
    shape = []
    for step in path:
        value = value[step]
        shape.append(step if isinstance(step, str) else shape_step(value))
    return tuple(shape)


def strings_in(value: Json, shape: Shape = ()) -> Iterator[tuple[Shape, str]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from strings_in(item, (*shape, name))
    elif isinstance(value, list):
        for item in value:
            yield from strings_in(item, (*shape, shape_step(item)))
    elif isinstance(value, str):
        yield shape, value


def mask(value: Json, secret: Collection[Shape], shape: Shape = ()) -> Json:
    """`value`, which stands at `shape`, with each scalar at or below a secret shape hidden."""
    if not any(shape[: len(one)] == one[: len(shape)] for one in secret):
        return value
    if isinstance(value, dict):
        return {name: mask(item, secret, (*shape, name)) for name, item in value.items()}
    if isinstance(value, list):
        return [mask(item, secret, (*shape, shape_step(item))) for item in value]
    return value if value is msgspec.UNSET else HIDDEN


def _spellings(text: str) -> Iterator[str]:
    """The text as it is, JSON-escaped, in base64, and as it reads inside longer base64 at each alignment."""
    raw = text.encode(errors="replace")
    yield from (text, text.strip(), b64encode(raw).decode())
    with suppress(UnicodeEncodeError):
        yield msgspec.json.encode(text).decode()[1:-1]
    for offset, skipped in enumerate((0, 2, 3)):
        core = b64encode(bytes(offset) + raw).decode()[skipped : (offset + len(raw)) * 4 // 3]
        if len(core) >= 2 * SHORTEST:
            yield core


class Redactor:
    """The run's secret values."""

    def __init__(self) -> None:
        self._texts: set[str] = set()
        self._by_start: dict[str, list[str]] | None = None

    def add(self, value: Json) -> None:
        for _, text in strings_in(value):
            if len(text.strip()) >= SHORTEST and text not in self._texts:
                self._texts.add(text)
                self._by_start = None

    def __bool__(self) -> bool:
        return bool(self._texts)

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        # Indexed by their first characters: a stack can hold thousands of secrets, some of them large.
        if self._by_start is None:
            self._by_start = {}
            for spelling in {spelling for secret in self._texts for spelling in _spellings(secret)}:
                self._by_start.setdefault(spelling[:SHORTEST], []).append(spelling)
        for start in range(len(text) - SHORTEST + 1):
            for spelling in self._by_start.get(text[start : start + SHORTEST], ()):
                if text.startswith(spelling, start):
                    yield start, start + len(spelling)

    def finds(self, text: str) -> bool:
        return bool(self._texts) and any(self._spans(text))

    def redact(self, text: str) -> str:
        if not self._texts:
            return text
        parts, shown = [], 0
        for start, end in self._spans(text):
            if start >= shown:
                parts += [text[shown:start], HIDDEN]
            shown = max(shown, end)
        return "".join(parts) + text[shown:]

    def shapes_in(self, value: Json) -> set[Shape]:
        """Where a secret's value occurs in `value`."""
        return {shape for shape, text in strings_in(value) if self.finds(text)} if self._texts else set()
