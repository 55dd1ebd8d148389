"""Remembers the line on which each entry of a parsed document was written."""

from typing import TypeAlias

from msgspec import Struct

from kubewright.graph.errors import Source
from kubewright.graph.values import Json, Path, dig

Lines: TypeAlias = dict[tuple[int, str | int], int]
"""The line of each entry, by the `id` of its list or mapping and its index or key."""


class Located(Struct, frozen=True):
    """A parsed document, with the line of each of its entries."""

    value: Json
    source: Source
    lines: Lines

    def source_of(self, container: Json, key: str | int) -> Source:
        """Return the file and line of `container[key]`. The container must be part of this document."""
        return Source(self.source.file, self.lines.get((id(container), key), self.source.line))

    def source_at(self, *path: str | int) -> Source:
        """Return the file and line of `path`, or of its nearest parent that exists."""
        return Source(self.source.file, self.line_of(path))

    def line_of(self, path: Path) -> int | None:
        value, line = self.value, self.source.line
        for step in path:
            if (id(value), step) not in self.lines:
                break
            value, line = dig(value, step), self.lines[id(value), step]
        return line
