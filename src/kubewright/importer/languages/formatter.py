"""Formats nested brackets as code formatters do: on one line if they fit, and otherwise one item per line."""

import re
from typing import TypeAlias

from msgspec import Struct

_NOT_PLAIN = re.compile(r"[^ !#-\[\]-~]")
_SHORT_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}


class Group(Struct):
    open: str
    items: "list[tuple[str, Code]]"
    """Each item with the text that goes before it, such as a key and a colon."""
    close: str
    padding: str = ""
    """The space inside the brackets, when the group is on one line."""
    hug_last_item: bool = False
    """If the group is too long, break its last item over several lines instead of the group itself."""


Code: TypeAlias = str | Group


def quoted(text: str, wide_escape: str = "\\U{:08x}") -> str:
    """Return the text in double quotes, with unprintable characters escaped."""

    def escaped(match: re.Match[str]) -> str:
        character = match[0]
        if character in _SHORT_ESCAPES or character.isprintable():
            return _SHORT_ESCAPES.get(character, character)
        return (wide_escape if ord(character) > 0xFFFF else "\\u{:04x}").format(ord(character))

    return f'"{_NOT_PLAIN.sub(escaped, text)}"'


def fits_multiline_literal(text: str, *special: str) -> bool:
    """Return whether multi-line text is preserved in a raw literal, even by an editor that trims trailing spaces."""
    return (
        "\n" in text[:-1]
        and text.replace("\n", "").isprintable()
        and not any(piece in text for piece in (" \n", *special))
    )


class Formatter:
    def __init__(self, indent: str, width: int) -> None:
        self._indent, self._width = indent, width

    def text(self, code: Code, prefix: str = "", suffix: str = "", depth: int = 0) -> str:
        """Format `code`.

        `prefix` and `suffix` are the text before and after it on its line, which count for the width.
        """
        if isinstance(code, str):
            return code
        room = self._width - len((self._indent * depth).expandtabs(4)) - len(prefix.encode()) - len(suffix)
        if not code.items:
            return code.open + code.close
        if (line := _one_line(code, room)) is not None:
            return line
        if code.hug_last_item:
            *first, (last_prefix, last) = code.items
            start = code.open + "".join(f"{item_prefix}{self.text(item, depth=depth)}, " for item_prefix, item in first)
            start += last_prefix
            return start + self.text(last, prefix + start, code.close + suffix, depth) + code.close
        rows = [(item_prefix, self.text(item, item_prefix, ",", depth + 1)) for item_prefix, item in code.items]
        margin = self._indent * depth
        body = "".join(f"{margin}{self._indent}{item_prefix}{text},\n" for item_prefix, text in self.aligned(rows))
        return f"{code.open}\n{body}{margin}{code.close}"

    def aligned(self, rows: list[tuple[str, str]]) -> list[tuple[str, str]]:
        return rows


def _one_line(code: Code, room: int) -> str | None:
    """Return the code on one line, or None if it does not fit. Width is counted in bytes, to allow for wide letters."""
    if isinstance(code, str):
        return code if len(code) <= room and len(code.encode()) <= room and "\n" not in code else None
    padding = code.padding if code.items else ""
    room -= len(code.open.encode()) + len(code.close) + 2 * len(padding) - 2
    parts = []
    for prefix, item in code.items:
        room -= len(prefix.encode()) + 2
        if room < 0 or (text := _one_line(item, room)) is None:
            return None
        room -= len(text.encode())
        parts.append(prefix + text)
    return f"{code.open}{padding}{', '.join(parts)}{padding}{code.close}"
