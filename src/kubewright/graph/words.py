"""Wording that many messages share."""

from collections.abc import Iterable

_MOST_NAMED = 5


def first_few(names: Iterable[object]) -> str:
    """List the first few names, and count the rest."""
    words = list(map(str, names))
    named, rest = ", ".join(words[:_MOST_NAMED]), len(words) - _MOST_NAMED
    return f"{named} and {rest} more" if rest > 0 else named
