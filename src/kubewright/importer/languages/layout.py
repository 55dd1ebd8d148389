"""Laying out nested brackets as formatters do: on one line where they fit, else one item a line."""

import re
from typing import TypeAlias

from msgspec import Struct

_NOT_PLAIN = re.compile(r"[^ !#-\[\]-~]")
_SHORT_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}


class Group(Struct):
    open: str
    items: "list[tuple[str, Code]]"
    """Each with the text that leads it, such as a key and a colon."""
    close: str
    padding: str = ""
    """Inside the brackets, on one line."""
    hugs: bool = False
    """Its last item breaks, rather than the group itself."""


Code: TypeAlias = str | Group


def quoted(text: str, beyond_16_bits: str = "\\U{:08x}") -> str:
    """In double quotes, with whatever cannot be seen spelled out."""

    def escaped(found: re.Match[str]) -> str:
        letter = found[0]
        if letter in _SHORT_ESCAPES or letter.isprintable():
            return _SHORT_ESCAPES.get(letter, letter)
        return (beyond_16_bits if ord(letter) > 0xFFFF else "\\u{:04x}").format(ord(letter))

    return f'"{_NOT_PLAIN.sub(escaped, text)}"'


def reads_as_block(text: str, *special: str) -> bool:
    """Whether text of several lines survives as it is between delimiters, also in an editor that trims lines."""
    return (
        "\n" in text[:-1]
        and text.replace("\n", "").isprintable()
        and not any(piece in text for piece in (" \n", *special))
    )


class Layout:
    def __init__(self, indent: str, width: int) -> None:
        self._indent, self._width = indent, width

    def text(self, code: Code, lead: str = "", tail: str = "", depth: int = 0) -> str:
        """`code` from where `lead` ends, with room left for `tail`."""
        if isinstance(code, str):
            return code
        room = self._width - len((self._indent * depth).expandtabs(4)) - len(lead.encode()) - len(tail)
        if not code.items:
            return code.open + code.close
        if (line := _one_line(code, room)) is not None:
            return line
        if code.hugs:
            *first, (last_lead, last) = code.items
            start = code.open + "".join(f"{one_lead}{self.text(one, depth=depth)}, " for one_lead, one in first)
            return start + last_lead + self.text(last, lead + start + last_lead, code.close + tail, depth) + code.close
        rows = [(one_lead, self.text(one, one_lead, ",", depth + 1)) for one_lead, one in code.items]
        margin = self._indent * depth
        body = "".join(f"{margin}{self._indent}{one_lead}{text},\n" for one_lead, text in self.aligned(rows))
        return f"{code.open}\n{body}{margin}{code.close}"

    def aligned(self, rows: list[tuple[str, str]]) -> list[tuple[str, str]]:
        return rows


def _one_line(code: Code, room: int) -> str | None:
    """Bytes are counted, which is never less than the columns that wide letters take."""
    if isinstance(code, str):
        return code if len(code) <= room and len(code.encode()) <= room and "\n" not in code else None
    padding = code.padding if code.items else ""
    room -= len(code.open.encode()) + len(code.close) + 2 * len(padding) - 2
    parts = []
    for lead, item in code.items:
        room -= len(lead.encode()) + 2
        if room < 0 or (text := _one_line(item, room)) is None:
            return None
        room -= len(text.encode())
        parts.append(lead + text)
    return f"{code.open}{padding}{', '.join(parts)}{padding}{code.close}"
