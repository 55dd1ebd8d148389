"""Builds values from the events of libyaml, of which Kubernetes' own YAML parser is a port.

Loaders that build the values in native code are faster, but they decide for themselves what `no` or `0644` means, and
do not say whether it was quoted. Error messages never quote a value, since it may be a secret.
"""

import base64
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import msgspec
import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent, StreamEndEvent

from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.values import Json
from kubewright.manifest.limits import MAX_ALIAS_BYTES, MAX_DEPTH, MIB, TOO_DEEP, depth_of
from kubewright.manifest.lines import Lines
from kubewright.manifest.scalars import Dialect, NotJson

_STANDARD_TAG_PREFIX = "tag:yaml.org,2002:"
_TYPES_BY_TAG = {"int": (int,), "float": (int, float), "bool": (bool,), "null": (type(None),)}


class YamlLoader:
    """Loads the documents of one file, which share one size limit for aliases."""

    def __init__(self, origin: str, dialect: Dialect) -> None:
        self._origin = origin
        self._unique_keys, self._typed_tags = dialect.unique_keys, dialect.typed_tags
        # Manifests repeat the same words, so each distinct word is resolved once.
        self._resolve_key = cache(dialect.key)
        self._resolve_value = cache(dialect.value)
        self._alias_bytes = 0

    def load(self, text: str, first_line: int, lines: Lines | None) -> Json:
        """Load one document. If `lines` is given, record the line of every entry in it."""
        data = text.encode(errors="surrogatepass")
        self._next_event: Callable[[], Any] = yaml.CBaseLoader(data).get_event
        self._first_line, self._lines = first_line, lines
        self._anchors: dict[str, Json] = {}
        try:
            self._next_event()  # The start of the stream.
            if isinstance(self._next_event(), StreamEndEvent):
                return None
            value = self._value(self._next_event(), 0)
            self._next_event()  # The end of the document.
            if not isinstance(event := self._next_event(), StreamEndEvent):
                raise self._error(event, "a second document starts here without a line of `---`")
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error, text) from None
        except yaml.reader.ReaderError as error:
            source = Source(self._origin, first_line + data.count(b"\n", 0, error.position))
            raise KubewrightError(f"invalid YAML: {error.reason}", source=source) from None
        return value

    def _value(self, event: Any, depth: int) -> Json:
        event_type = type(event)
        if event_type is ScalarEvent:
            try:
                if event.tag:
                    value = self._tagged_scalar(event)
                else:
                    value = event.value if event.style else self._resolve_value(event.value)
            except NotJson as error:
                raise self._error(event, str(error)) from None
        elif event_type is AliasEvent:
            return self._alias(event, depth)
        elif depth >= MAX_DEPTH:
            raise self._error(event, TOO_DEEP)
        else:
            value = self._mapping(depth + 1) if event_type is MappingStartEvent else self._list(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _list(self, depth: int) -> list[Json]:
        items: list[Json] = []
        next_event, lines = self._next_event, self._lines
        while type(event := next_event()) is not SequenceEndEvent:
            if lines is not None:
                lines[id(items), len(items)] = self._line_of(event)
            items.append(self._value(event, depth))
        return items

    def _mapping(self, depth: int) -> dict[str, Json]:
        mapping: dict[str, Json] = {}
        taken_keys: set[str] = set()  # It stays empty if the dialect lets keys repeat.
        next_event, lines = self._next_event, self._lines
        while type(event := next_event()) is not MappingEndEvent:
            key = self._key(event, depth)
            if key == "<<" and type(event) is ScalarEvent and event.implicit[0]:
                merged = {key: value for key, value in self._merged(event, depth).items() if key not in taken_keys}
                mapping.update(merged)
                if lines is not None:
                    lines.update({(id(mapping), key): self._line_of(event) for key in merged})
                continue
            if self._unique_keys:
                if key in taken_keys:
                    raise self._error(event, f"the key {key!r} appears twice in one mapping")
                taken_keys.add(key)
            mapping[key] = self._value(next_event(), depth)
            if lines is not None:
                lines[id(mapping), key] = self._line_of(event)
        return mapping

    def _merged(self, event: Any, depth: int) -> dict[str, Json]:
        """Read the value of a `<<` key. In a list of mappings, the earlier ones win."""
        value = self._value(self._next_event(), depth)
        mappings = value if isinstance(value, list) else [value]
        if not all(isinstance(mapping, dict) for mapping in mappings):
            raise self._error(event, "`<<` takes a mapping or a list of mappings")
        return {key: value for mapping in reversed(mappings) for key, value in mapping.items()}

    def _key(self, event: Any, depth: int) -> str:
        if type(event) is ScalarEvent and not event.anchor and not event.tag:
            text: str = event.value
            try:
                return text if event.style else self._resolve_key(text)
            except NotJson as error:
                raise self._error(event, str(error)) from None
        key = self._value(event, depth)
        if key is None or isinstance(key, (dict, list)):
            raise self._error(event, "a key must be text, a number or a boolean")
        return key if isinstance(key, str) else msgspec.json.encode(key).decode()

    def _tagged_scalar(self, event: Any) -> Json:
        tag = event.tag.removeprefix(_STANDARD_TAG_PREFIX) if event.tag.startswith(_STANDARD_TAG_PREFIX) else None
        if tag == "binary":
            with suppress(ValueError):
                return base64.b64decode(event.value.replace("\n", ""), validate=True).decode(errors="replace")
        elif tag not in _TYPES_BY_TAG or not self._typed_tags:
            return event.value
        elif type(value := self._resolve_value(event.value)) in _TYPES_BY_TAG[tag]:
            return value
        raise self._error(event, f"the value is not what its tag !!{tag} says")

    def _alias(self, event: Any, depth: int) -> Json:
        """Return a copy of the anchored value, so that changing one place cannot change the other."""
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

    def _line_of(self, event: Any) -> int:
        return self._first_line + int(event.start_mark.line)

    def _error(self, event: Any, message: str, remedy: str | None = None) -> KubewrightError:
        return KubewrightError(message, remedy=remedy, source=Source(self._origin, self._line_of(event)))

    def _syntax_error(self, error: Any, text: str) -> KubewrightError:
        last_row = text.count("\n")
        # libyaml notices an unclosed quote or bracket only later, so point to where it was opened.
        unclosed = "quoted scalar" in str(error.context) or "simple key" in str(error.context)
        at_end = error.problem_mark.line >= last_row and error.context_mark
        row = min((error.context_mark if unclosed or at_end else error.problem_mark).line, last_row)
        source = Source(self._origin, self._first_line + row)
        if "nesting depth" in error.problem:  # libyaml reads ahead, so it can reach its own depth limit first.
            return KubewrightError(TOO_DEEP, source=source)
        message = " ".join(filter(None, ("invalid YAML:", error.problem, error.context)))
        remedy = "Check the indentation, and quote a value that holds `: ` or starts with punctuation."
        return KubewrightError(message, remedy=remedy, source=source)
