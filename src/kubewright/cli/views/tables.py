"""Plain aligned columns."""

from collections.abc import Iterable, Sequence
from unicodedata import combining, east_asian_width

from kubewright.cli.views.safety import one_line


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """With no final line feed. None is an empty cell."""
    cells = [["" if cell is None else one_line(str(cell)).expandtabs(1) for cell in row] for row in (headers, *rows)]
    widths = [max(map(_columns, column)) for column in zip(*cells, strict=True)]
    padded = ((cell + " " * (width - _columns(cell)) for cell, width in zip(row, widths, strict=True)) for row in cells)
    return "\n".join("  ".join(row).rstrip() for row in padded)


def _columns(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text if not combining(letter))
