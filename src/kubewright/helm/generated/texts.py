"""Finding the generated parts of a text, and what stood for them in an earlier form of it. Pure."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate, zip_longest

Span = tuple[int, int]

PEM = r"-----BEGIN [A-Z ]+-----[^-]+-----END [A-Z ]+-----"
ENCODED_PEM = r"LS0tLS1CRUdJTi[A-Za-z0-9+/]+=*"
BCRYPT = r"\$2[aby]\$\d\d\$[./A-Za-z0-9]{53}"
_SEALED = re.compile(f"({PEM}|{ENCODED_PEM}|{BCRYPT})")
"""What is generated whole or not at all."""
_TOKEN = re.compile(rf"{_SEALED.pattern}|[A-Za-z0-9]+|.", re.DOTALL)
_WORD = re.compile("[A-Za-z0-9]+")
_CHANCE = 3
"""So many characters in a row may agree between two random values."""


def _tokens(text: str) -> list[str]:
    return [match[0] for match in _TOKEN.finditer(text)]


def generated_spans(one: str, other: str) -> list[Span]:
    """Where `one` differs from another render of the same text, widened to whole words."""
    if sorted(_tokens(one)) == sorted(_tokens(other)):  # Only the order of a map's keys.
        return []
    ours, theirs = ([unit for part in _SEALED.split(text) for unit in _units(part)] for text in (one, other))
    if len(ours) != len(theirs):
        ours, theirs = [one], [other]
    spans = [
        (offset + start, offset + end)
        for offset, unit, twin in zip(accumulate(map(len, ours), initial=0), ours, theirs, strict=False)
        if unit != twin
        for start, end in _differing(unit, twin)
    ]
    bounds = [0, *(bound for span in spans for bound in span), len(one)]
    has_fixed_word = any(_WORD.search(one, start, end) for start, end in zip(bounds[::2], bounds[1::2], strict=True))
    return spans if has_fixed_word or not spans else [(0, len(one))]


def _units(part: str) -> list[str]:
    return [part] if _SEALED.fullmatch(part) else part.splitlines(keepends=True)


def _differing(one: str, other: str) -> Iterator[Span]:
    if _SEALED.fullmatch(one):
        yield 0, len(one)
        return
    if len(one) == len(other):
        differs = [ours != theirs for ours, theirs in zip(one, other, strict=True)]
    else:
        start = min(_agreeing(one, other), len(one.rstrip()) - 1)
        end = max(len(one) - _agreeing(one[::-1], other[::-1]), start + 1)
        differs = [start <= index < end for index in range(len(one))]
    for word in (*_WORD.finditer(one), *_WORD.finditer(other if len(one) == len(other) else "")):
        if any(differs[word.start() : word.end()]):
            differs[word.start() : word.end()] = [True] * len(word[0])
    marks = "".join("x" if flag else " " for flag in differs)
    yield from (match.span() for match in re.finditer(rf"x+(?: {{1,{_CHANCE}}}x+)*", marks))


def _agreeing(one: str, other: str) -> int:
    """How many characters the two start with."""
    return next((index for index, pair in enumerate(zip_longest(one, other)) if pair[0] != pair[1]), len(one))


def earlier_values(text: str, spans: list[Span], earlier: str) -> list[str | None]:
    """For each span, the text that has its place in `earlier`, though what surrounds it may have changed."""
    if spans == [(0, len(text))]:
        return [earlier or None]
    ours: list[str | Span] = []
    position = 0
    for span in spans:
        ours += [*_tokens(text[position : span[0]]), span]
        position = span[1]
    ours += _tokens(text[position:])
    theirs = _tokens(earlier)
    offsets = list(accumulate(map(len, theirs), initial=0))
    found: dict[Span, str | None] = {}
    before = ""
    for tag, start, end, their_start, their_end in SequenceMatcher(None, ours, list[str | Span](theirs)).get_opcodes():
        stretch = earlier[offsets[their_start] : offsets[their_end]]
        if tag == "replace":
            first, last = ours[start], ours[end - 1]
            if isinstance(last, tuple) and end < len(ours) and _WORD.search("".join(map(str, ours[end : end + 4]))):
                found[last] = _leading(text[slice(*last)], earlier[: offsets[their_end]], backwards=True)
            if isinstance(first, tuple) and (_WORD.search(before) or start == their_start == 0):
                word = stretch if end - start == 1 and _WORD.fullmatch(stretch) else None
                found[first] = (
                    word or _leading(text[slice(*first)], earlier[offsets[their_start] :]) or found.get(first)
                )
        before = stretch if tag == "equal" else ""
    return [found.get(span) for span in spans]


def _leading(value: str, text: str, backwards: bool = False) -> str | None:
    """What `text` starts with, or ends with, if that has the form of `value`."""
    if _SEALED.fullmatch(value):
        token = _tokens(text)[-backwards]
        return token if _SEALED.fullmatch(token) else None
    value, text = (value[::-1], text[::-1]) if backwards else (value, text)
    candidate, size = text[: len(value)], len(value)
    ends_word = not _WORD.fullmatch(text[size - 1 : size + 1]) or len(text) == size
    spaces_agree = candidate.count("\n") == value.count("\n") and (" " not in candidate or not _WORD.fullmatch(value))
    return (
        (candidate[::-1] if backwards else candidate) if len(candidate) == size and ends_word and spaces_agree else None
    )
