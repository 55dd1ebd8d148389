"""All of YAML, from the events of libyaml, of which Kubernetes' parser is a port. No message quotes the input."""

import base64
from typing import Any

import msgspec
import yaml

from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.values import Json
from kubewright.manifest.limits import MAX_ALIAS_BYTES, MAX_DEPTH, MIB, TOO_DEEP, depth_of
from kubewright.manifest.lines import Lines
from kubewright.manifest.scalars import Dialect, NotJson

_TAG = "tag:yaml.org,2002:"
_TAGGED_TYPES = {"int": (int,), "float": (int, float), "bool": (bool,), "null": (type(None),)}


class FullParser:
    """Parses the documents of one file, which share one allowance for aliases."""

    def __init__(self, origin: str, dialect: Dialect) -> None:
        self._origin = origin
        self._dialect = dialect
        self._alias_bytes = 0

    def parse(self, text: str, first_line: int, lines: Lines) -> Json:
        data = text.encode(errors="surrogatepass")
        self._next: Any = yaml.CBaseLoader(data).get_event
        self._first_line, self._lines = first_line, lines
        self._anchors: dict[str, Json] = {}
        try:
            self._next()
            if isinstance(self._next(), yaml.StreamEndEvent):
                return None
            value = self._value(self._next(), 0)
            self._next()
            if not isinstance(event := self._next(), yaml.StreamEndEvent):
                raise self._error(event, "a second document starts here without a line of `---`")
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error, text) from None
        except yaml.reader.ReaderError as error:
            source = Source(self._origin, first_line + data.count(b"\n", 0, error.position))
            raise KubewrightError(f"invalid YAML: {error.reason}", source=source) from None
        return value

    def _value(self, event: Any, depth: int) -> Json:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            value = self._scalar(event, self._dialect.value)
        elif kind is yaml.AliasEvent:
            return self._alias(event, depth)
        elif depth >= MAX_DEPTH:
            raise self._error(event, TOO_DEEP)
        else:
            value = self._mapping(depth + 1) if kind is yaml.MappingStartEvent else self._list(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _list(self, depth: int) -> list[Json]:
        items: list[Json] = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            self._lines[id(items), len(items)] = self._first_line + event.start_mark.line
            items.append(self._value(event, depth))
        return items

    def _mapping(self, depth: int) -> dict[str, Json]:
        mapping: dict[str, Json] = {}
        written: set[str] = set()  # Stays empty where keys may repeat.
        while type(event := self._next()) is not yaml.MappingEndEvent:
            if type(event) is yaml.ScalarEvent and event.value == "<<" and event.implicit[0]:
                entries = {key: value for key, value in self._merged(event, depth).items() if key not in written}
            else:
                if (key := self._key(event, depth)) in written:
                    raise self._error(event, f"the key {key!r} appears twice in one mapping")
                if self._dialect.unique_keys:
                    written.add(key)
                entries = {key: self._value(self._next(), depth)}
            for key in entries:
                mapping[key] = entries[key]
                self._lines[id(mapping), key] = self._first_line + event.start_mark.line
        return mapping

    def _merged(self, event: Any, depth: int) -> dict[str, Json]:
        value = self._value(self._next(), depth)
        mappings = value if isinstance(value, list) else [value]
        if not all(isinstance(mapping, dict) for mapping in mappings):
            raise self._error(event, "`<<` takes a mapping or a list of mappings")
        return {key: value for mapping in reversed(mappings) for key, value in mapping.items()}

    def _key(self, event: Any, depth: int) -> str:
        if type(event) is yaml.ScalarEvent and not event.anchor and not event.tag:
            key = self._scalar(event, self._dialect.key)
        else:
            key = self._value(event, depth)
        if key is None or isinstance(key, (dict, list)):
            raise self._error(event, "a key must be text, a number or a boolean")
        return key if isinstance(key, str) else msgspec.json.encode(key).decode()

    def _scalar(self, event: Any, resolve: Any) -> Json:
        tag = event.tag.removeprefix(_TAG) if event.tag and event.tag.startswith(_TAG) else None
        try:
            if not event.tag:
                return event.value if event.style else resolve(event.value)
            if tag == "binary":
                return base64.b64decode(event.value.replace("\n", ""), validate=True).decode(errors="replace")
            if tag not in _TAGGED_TYPES:
                return event.value
            if type(value := resolve(event.value)) in _TAGGED_TYPES[tag]:
                return value
        except NotJson as error:
            raise self._error(event, str(error)) from None
        except ValueError:
            pass
        raise self._error(event, f"the value is not what its tag !!{tag} says")

    def _alias(self, event: Any, depth: int) -> Json:
        """A copy, so that no two parts of a document are the same object."""
        if event.anchor not in self._anchors:
            raise self._error(event, "an alias names no anchor above it", "Quote a value that starts with `*`.")
        value = self._anchors[event.anchor]
        encoded = msgspec.json.encode(value)
        self._alias_bytes += len(encoded)
        if self._alias_bytes > MAX_ALIAS_BYTES:
            raise self._error(event, f"aliases expand to more than {MAX_ALIAS_BYTES // MIB} MiB, which is the limit")
        if depth + depth_of(value) > MAX_DEPTH:
            raise self._error(event, TOO_DEEP)
        return msgspec.json.decode(encoded)

    def _error(self, event: Any, message: str, remedy: str | None = None) -> KubewrightError:
        source = Source(self._origin, self._first_line + event.start_mark.line)
        return KubewrightError(message, remedy=remedy, source=source)

    def _syntax_error(self, error: Any, text: str) -> KubewrightError:
        last_row = text.count("\n")
        # What was left open is noticed only later, so point to where it began.
        unclosed = "quoted scalar" in str(error.context) or "simple key" in str(error.context)
        at_end = error.problem_mark.line >= last_row and error.context_mark
        row = min((error.context_mark if unclosed or at_end else error.problem_mark).line, last_row)
        source = Source(self._origin, self._first_line + row)
        if "nesting depth" in error.problem:  # libyaml looked ahead, and met a limit of its own first.
            return KubewrightError(TOO_DEEP, source=source)
        message = " ".join(filter(None, ("invalid YAML:", error.problem, error.context)))
        remedy = "Check the indentation, and quote a value that holds `: ` or starts with punctuation."
        return KubewrightError(message, remedy=remedy, source=source)
