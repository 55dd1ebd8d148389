"""Masking secrets: by where they stand in an object, and by their value wherever it turns up."""

import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from urllib.parse import unquote

import msgspec

from kubewright.graph.kinds import LAST_APPLIED, SECRET
from kubewright.graph.plan import HIDDEN
from kubewright.graph.values import Json, Manifest, Path, overlap

Shape = tuple[str, ...]
"""A path that survives reordering: a list item stands as its name or, having none, as `*`."""

ANY_STEP = "(any)"
"""In a shape that is stored: the place of a name that is secret itself."""

_SHORTEST_DATA = 6
SHORTEST = 4
"""A shorter secret is masked where it stands and between quotes. Masking it anywhere would garble every message."""
_QUOTED_SHORT = re.compile(rf"""(?<=["'])[^"']{{1,{SHORTEST - 1}}}(?=["'])""")
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U(000[0-9a-fA-F]{5})|(.))")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_MANY = 200


def secret_shapes(group_kind: tuple[str, str]) -> set[Shape]:
    """What is secret in every object of a kind."""
    last_applied = ("metadata", "annotations", LAST_APPLIED)
    return {("data",), ("stringData",), last_applied} if group_kind == SECRET else set()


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


def _overlaps(shape: Shape, hidden: Shape) -> bool:
    """Like `overlap`, but ANY_STEP in `hidden` matches every step."""
    if ANY_STEP in hidden:
        return all(theirs in (step, ANY_STEP) for step, theirs in zip(shape, hidden, strict=False))
    return overlap(shape, hidden)


def mask(
    value: Json, secret: Collection[Shape], shape: Shape = (), hide: Callable[[Json], Json] = lambda _: HIDDEN
) -> Json:
    """`value`, which stands at `shape`, with each scalar at or below a secret shape hidden."""
    if not any(_overlaps(shape, hidden) for hidden in secret):
        return value
    if isinstance(value, dict):
        return {name: mask(item, secret, (*shape, name), hide) for name, item in value.items()}
    if isinstance(value, list):
        return [mask(item, secret, (*shape, shape_step(item)), hide) for item in value]
    return value if value is msgspec.UNSET else hide(value)


def secret_paths(value: Json, secret: Collection[Shape], shape: Shape = (), path: Path = ()) -> Iterator[Path]:
    """The outermost secret parts of `value`, which stands at `shape`."""
    overlapping = [hidden for hidden in secret if _overlaps(shape, hidden)]
    if any(len(hidden) <= len(shape) for hidden in overlapping):
        yield path
    elif overlapping:
        places = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
        for place, item in places:
            step = place if isinstance(place, str) else shape_step(item)
            yield from secret_paths(item, secret, (*shape, step), (*path, place))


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


def _unescape(text: str) -> str:
    """Go, JSON and Python each choose other characters to escape, and agree on what the escapes mean."""

    def meaning(escape: re.Match[str]) -> str:
        code = escape[1] or escape[2] or escape[3]
        return chr(int(code, 16)) if code else _CONTROLS.get(escape[4], escape[4])

    return _ESCAPE.sub(meaning, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def secret_texts(secret: Manifest) -> list[str]:
    """The values of a Secret, decoded."""
    texts = [text for _, text in strings_in(secret.get("stringData"))]
    for _, text in strings_in(secret.get("data")):
        try:
            texts.append(b64decode(text, validate=True).decode())
        except ValueError:
            texts.append(text)
    return texts


class Redactor:
    """The run's secret values."""

    def __init__(self) -> None:
        self._texts: set[str] = set()
        self._short: set[str] = set()
        self._public: set[str] = set()
        self._spellings: set[str] | None = None
        self._by_start: dict[str, list[str]] = {}

    def add(self, value: Json) -> None:
        for _, text in strings_in(value):
            if len(text.strip()) < SHORTEST:
                self._short.add(text)
            elif text not in self._texts:
                self._texts.add(text)
                self._spellings = None

    def declare_public(self, texts: Iterable[str]) -> None:
        """`learn` passes over these, as over a certificate that stands in a Secret beside its key. `add` does not."""
        self._public.update(texts)

    def learn(self, manifests: list[Manifest]) -> None:
        """Add the values of the Secrets among these, but for those that are also a name, such as `postgres`."""
        places = ((item["kind"], item["metadata"].get("namespace", ""), item["metadata"]["name"]) for item in manifests)
        names = " ".join({text for place in places for text in place})
        texts = (
            text
            for manifest in manifests
            if (manifest["apiVersion"], manifest["kind"]) == ("v1", "Secret")
            for text in secret_texts(manifest)
            if text not in self._public
        )
        self.add([text for text in texts if len(text) >= _SHORTEST_DATA and text not in names])

    def __bool__(self) -> bool:
        return bool(self._texts)

    @property
    def is_empty(self) -> bool:
        """Whether `redact` leaves every text as it is."""
        return not (self._texts or self._short)

    def _occurring(self, text: str) -> Iterator[str]:
        if self._spellings is None:
            self._spellings = {spelling for secret in self._texts for spelling in _spellings(secret)}
            self._by_start = {}
            for spelling in self._spellings:
                self._by_start.setdefault(spelling[:SHORTEST], []).append(spelling)
        candidates: Iterable[str] = self._spellings
        if len(self._spellings) > _MANY:
            starts = self._by_start.keys() & {text[start : start + SHORTEST] for start in range(len(text))}
            candidates = (spelling for start in starts for spelling in self._by_start[start])
        return (spelling for spelling in candidates if spelling in text)

    def held_by(self, text: str) -> list[str]:
        """The secret values that stand in the text as they are."""
        return sorted(self._texts.intersection(self._occurring(text))) if self._texts and text else []

    def finds(self, text: str) -> bool:
        return bool(self._texts) and any(self._occurring(text))

    def redact(self, text: str) -> str:
        if self._texts:
            text = self._redact_escaped(text, depth=2)
        if self._short:
            text = _QUOTED_SHORT.sub(lambda found: HIDDEN if found[0] in self._short else found[0], text)
        return text

    def _redact_escaped(self, text: str, depth: int) -> str:
        """If a secret appears once the text is unescaped, return the unescaped text with that secret hidden."""
        text = self._redact_plain(text)
        for mark, undo in (("\\", _unescape), ("%", unquote)):
            if depth and mark in text:
                bare = undo(text)
                if (hidden := self._redact_escaped(bare, depth - 1)) != bare:
                    text = hidden
        return text

    def _redact_plain(self, text: str) -> str:
        spans = (
            match.span(1)
            for spelling in self._occurring(text)
            for match in re.finditer(f"(?=({re.escape(spelling)}))", text)
        )
        parts, shown = [], 0
        for start, end in sorted(spans):
            if start >= shown:
                parts += [text[shown:start], HIDDEN]
            shown = max(shown, end)
        return "".join(parts) + text[shown:]

    def redact_lines(self, text: str) -> str:
        """Like `redact`, and also hide each single line of a longer secret, as a Pod's log may show it."""
        lines = Redactor()
        found = (line.strip() for secret in self._texts if "\n" in secret for line in secret.splitlines())
        lines.add([line for line in found if len(line) >= SHORTEST])
        return lines.redact(self.redact(text))

    def shapes_in(self, value: Json) -> set[Shape]:
        """Where a secret's value occurs in `value`."""
        if not self._texts or not self.finds(msgspec.json.encode(value).decode()):
            return set()
        return {shape for shape, text in strings_in(value) if self.finds(text)}
