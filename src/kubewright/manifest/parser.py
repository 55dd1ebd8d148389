"""Decodes a file, splits it into documents and parses each of them."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.values import Json
from kubewright.manifest.limits import MAX_BYTES, MAX_DEPTH, MIB, depth_of
from kubewright.manifest.lines import Lines, Located
from kubewright.manifest.mistakes import explain
from kubewright.manifest.scalars import Dialect

if TYPE_CHECKING:
    from kubewright.manifest.libyaml import YamlLoader

_SEPARATOR = re.compile(r"\n---(.*)")
_BETWEEN_JSON_OBJECTS = re.compile(r"(?<=\}\n)(?=\{)")
_PREAMBLE = re.compile(r"(?: *(?:#.*)?\n)*+")
_HTML = re.compile(r"\s*<(?:!doctype|html|head|body|\?xml|!--)", re.IGNORECASE)


class Chunk(NamedTuple):
    """The text of one document."""

    text: str
    first_line: int

    @property
    def content_line(self) -> int:
        """The first line that is neither blank nor a comment."""
        preamble = _PREAMBLE.match(self.text)
        return self.first_line + (preamble[0].count("\n") if preamble else 0)


def decode_text(data: bytes | str, origin: str) -> str:
    """Return the text of a file, without a byte order mark and with `\\n` as the line end."""
    if len(data) > MAX_BYTES:
        raise KubewrightError(f"is larger than {MAX_BYTES // MIB} MiB, which is the limit", source=Source(origin))
    try:
        text = data if isinstance(data, str) else data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        source = Source(origin, error.object.count(b"\n", 0, error.start) + 1)
        raise KubewrightError("is not UTF-8 or UTF-16 text", remedy="Save it as UTF-8.", source=source) from None
    text = text.removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


class Parser:
    """Reads the documents of one file, each as JSON if it is JSON and otherwise as YAML."""

    def __init__(self, origin: str, dialect: Dialect) -> None:
        self.origin = origin
        self._dialect = dialect

    def split(self, data: bytes | str) -> Iterator[Chunk]:
        """Split a file into documents as kubectl does: at every line of `---`, and between JSON objects."""
        text = decode_text(data, self.origin)
        if _HTML.match(text):
            remedy = "Use the address of the raw file, and check that it needs no login."
            raise KubewrightError("is an HTML or XML page, not YAML", remedy=remedy, source=Source(self.origin))
        pieces = _SEPARATOR.split("\n" + text.removesuffix("\n"))
        line = 1
        for rest_of_separator, piece in zip(["", *pieces[1::2]], pieces[::2], strict=True):
            if rest_of_separator.strip()[:1] not in ("", "#"):
                raise KubewrightError("only a comment may follow `---`", source=Source(self.origin, line - 1))
            body = piece[1:] + "\n" if piece else ""
            for part in _BETWEEN_JSON_OBJECTS.split(body) if body.startswith("{") else [body]:
                yield Chunk(part, line)
                line += part.count("\n")
            line += 1

    def parse(self, chunk: Chunk) -> Json:
        return self._parse(chunk, None)

    def locate(self, chunk: Chunk) -> Located:
        """Parse a document, and record the line of every entry."""
        lines: Lines = {}
        return Located(self._parse(chunk, lines), Source(self.origin, chunk.content_line), lines)

    def _parse(self, chunk: Chunk, lines: Lines | None) -> Json:
        if lines is None and chunk.text.lstrip().startswith("{"):
            with suppress(ValueError, RecursionError):
                value = msgspec.json.Decoder(float_hook=self._dialect.value).decode(chunk.text)
                if depth_of(value) <= MAX_DEPTH:
                    return value
        try:
            return self._yaml_loader.load(chunk.text, chunk.first_line, lines)
        except KubewrightError as error:
            raise explain(error, chunk.text, chunk.first_line) from None

    @cached_property
    def _yaml_loader(self) -> "YamlLoader":
        """PyYAML is slow to import, and JSON input does not need it."""
        from kubewright.manifest.libyaml import YamlLoader

        return YamlLoader(self.origin, self._dialect)
