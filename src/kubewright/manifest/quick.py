"""The everyday part of YAML, several times faster than through libyaml's events and with nothing to import.

Manifests repeat the same rows, so each distinct row is read once. This parser never rejects and never guesses:
anything beyond block collections, ordinary scalars and flat `[a, b]` or `{a: b}` is `Unusual`, and the whole
document then goes to the full parser, which also words every error.
"""

import re
from functools import cache
from typing import Any, TypeAlias

import msgspec

from kubewright.graph.values import Json
from kubewright.manifest.limits import MAX_DEPTH
from kubewright.manifest.lines import Lines
from kubewright.manifest.scalars import Dialect

_ORDINARY_BYTES = bytes(range(32, 127)) + b"\n"
_QUOTED = r""""(?:[^"\\]++|\\["\\bfnrt]|\\u[0-9a-cA-C])*+"|'(?:[^']++|'')*+'"""
_WORD = r"""(?:[\w./][\w./-]{0,300}+|"[^"\\]{0,300}+"|'[^']{0,300}+')"""  # YAML limits the length of a key.
_ROW = re.compile(rf"( *+)(-(?: ++|$))?(?:({_WORD}):(?: ++|$))?(.*)")
_CLOSED = re.compile(rf"({_QUOTED})(?: +#.*)?")
_PLAIN_START = re.compile(r"""[^-?:,\[\]{}#&*!|>'"%@`]|[-?:][^ \n]""")
_FLAT_LIST = re.compile(rf"\[ *(?:{_WORD}(?: *, +{_WORD})* *)?\]")
_FLAT_MAPPING = re.compile(rf"\{{ *(?:{_WORD}: +{_WORD}(?: *, +{_WORD}: +{_WORD})* *)?\}}")
_WORDS = re.compile(_WORD)
_BREAKS = re.compile(r"\n(\n*)")

_SCALAR, _NESTED, _FLAT, _BLOCK, _OPEN_QUOTE, _ODD = range(6)
_Row: TypeAlias = tuple[int, int, str | None, int, Json, str]
"""Its indent, the column after its dash (or 0), its key, the form of its value, the value, and the value's text."""


class Unusual(Exception):
    """The document needs the full parser."""


class QuickParser:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._plain_key = cache(dialect.key)
        self._known: dict[str, _Row | tuple[()]] = {}

    def parse(self, text: str, first_line: int, lines: Lines | None) -> Json:
        others = text.encode(errors="surrogatepass").translate(None, _ORDINARY_BYTES)
        if not others.decode(errors="surrogatepass").isprintable():
            raise Unusual
        try:
            return self._build(text.split("\n"), first_line, lines)
        except (ValueError, IndexError):
            raise Unusual from None

    def _build(self, rows: list[str], first_line: int, lines: Lines | None) -> Json:
        known = self._known
        root: dict[str, Json] = {"": None}
        container: Any = root
        slot: Any = ""  # Of the last entry, in `container`.
        level, nested, last_text = -1, True, ""
        outer: list[tuple[Any, int]] = []
        index, last_index, end = 0, -1, len(rows)
        while index < end:
            row = known.get(rows[index])
            if row is None:
                row = known[rows[index]] = self._read_row(rows[index])
            index += 1
            if not row:
                continue
            indent, after_dash, key, form, value, text = row
            if nested and (indent > level or (after_dash and indent == level and type(container) is dict)):
                outer.append((container, level))
                container[slot] = container = [] if after_dash else {}
                level = indent
                if len(outer) + 2 > MAX_DEPTH:
                    raise Unusual
            elif indent > level:
                if last_index != index - 1:
                    raise Unusual
                text, index = _continue_scalar(last_text, rows, last_index, level)
                if not _is_plain(text) or " #" in text or "\n#" in text or ":\n" in text:
                    raise Unusual
                container[slot] = text
                continue
            while indent < level or (indent == level and not after_dash and type(container) is list):
                container, level = outer.pop()
            if indent != level or (after_dash and type(container) is dict):
                raise Unusual
            if after_dash:
                slot = len(container)
                container.append(None if key is None else {})
                if lines is not None:
                    lines[id(container), slot] = first_line + index - 1
                if key is not None:
                    outer.append((container, level))
                    container, level, slot = container[slot], after_dash, key
            elif key is None or key in container:
                raise Unusual
            else:
                slot = key
            if lines is not None:
                lines[id(container), slot] = first_line + index - 1
            last_index, last_text, nested = index, text, form == _NESTED
            if form > _NESTED:
                value, index = self._finish_value(form, value, text, rows, index, level)
                if form == _FLAT and lines is not None:
                    steps = value if type(value) is dict else range(len(value))
                    lines.update({(id(value), step): lines[id(container), slot] for step in steps})
            container[slot] = value
        return root[""]

    def _finish_value(
        self, form: int, value: Json, text: str, rows: list[str], index: int, level: int
    ) -> tuple[Json, int]:
        """A value that cannot be shared between rows, and the index of the row after it."""
        if form == _FLAT:
            return value.copy(), index
        if form == _BLOCK:
            return _read_block(text, rows, index, level)
        if form == _OPEN_QUOTE:
            text, index = _continue_scalar(text, rows, index, level)
            if (closed := _CLOSED.fullmatch(text)) and closed[1] == text:
                return _unquote(text), index
        raise Unusual

    def _read_row(self, row: str) -> _Row | tuple[()]:
        """Empty for a blank row or a comment."""
        spaces, dash, key, text = _ROW.match(row).groups()  # type: ignore[union-attr]
        if not dash and not key and text[:1] in ("", "#"):
            return ()
        text = text.rstrip(" ")
        form, value = self._read_value(text)
        return len(spaces), len(spaces) + len(dash) if dash else 0, key and self._key(key), form, value, text

    def _read_value(self, text: str) -> tuple[int, Json]:
        if text[:1] in ("", "#"):
            return _NESTED, None
        if text[0] in "\"'":
            closed = _CLOSED.fullmatch(text)
            return (_SCALAR, _unquote(closed[1])) if closed else (_OPEN_QUOTE, None)
        if _is_plain(plain := text.partition(" #")[0].rstrip(" ")):
            return _SCALAR, self._dialect.value(plain)
        if text in ("|", "|-", ">", ">-"):
            return _BLOCK, None
        if _FLAT_LIST.fullmatch(plain):
            return _FLAT, [self._word(word) for word in _WORDS.findall(plain)]
        if _FLAT_MAPPING.fullmatch(plain):
            words = _WORDS.findall(plain)
            mapping = dict(zip(map(self._key, words[::2]), map(self._word, words[1::2]), strict=True))
            if 2 * len(mapping) == len(words):
                return _FLAT, mapping
        return _ODD, None

    def _key(self, word: str) -> str:
        return _unquote(word) if word[0] in "\"'" else self._plain_key(word)

    def _word(self, word: str) -> Json:
        return _unquote(word) if word[0] in "\"'" else self._dialect.value(word)


def _is_plain(text: str) -> bool:
    return _PLAIN_START.match(text) is not None and ": " not in text and text[-1] != ":"


def _unquote(text: str) -> str:
    if text[0] == "'":
        return text[1:-1].replace("''", "'")
    return msgspec.json.decode(text, type=str)


def _rows_under(pad: str, rows: list[str], start: int) -> list[str]:
    """The rows from `start` that begin with `pad` or are blank, without it and without the blank ones at the end."""
    stop, end = start, len(rows)
    while stop < end and (rows[stop].startswith(pad) or not rows[stop].strip(" ")):
        stop += 1
    width = len(pad)
    found = [row[width:] for row in rows[start:stop]]
    while found and not found[-1]:
        found.pop()
    return found


def _fold(rows: list[str]) -> str:
    """One line break becomes a space, and each further one stays."""
    return _BREAKS.sub(lambda match: match[1] or " ", "\n".join(rows)) if "" in rows else " ".join(rows)


def _continue_scalar(first: str, rows: list[str], index: int, level: int) -> tuple[str, int]:
    more = _rows_under(" " * (level + 1), rows, index)
    return _fold([first, *(row.strip(" ") for row in more)]).rstrip("\n "), index + len(more)


def _read_block(header: str, rows: list[str], index: int, level: int) -> tuple[str, int]:
    first = rows[index] or (rows[index + 1] if header[0] == "|" else "")
    indent = len(first) - len(first.lstrip(" "))
    if indent <= level or indent == len(first):
        raise Unusual
    content = _rows_under(" " * indent, rows, index)
    if header[0] == ">" and any(row.startswith(" ") for row in content):
        raise Unusual
    text = "\n".join(content) if header[0] == "|" else _fold(content)
    return text if header.endswith("-") else text + "\n", index + len(content)
