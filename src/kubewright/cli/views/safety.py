"""Text from a cluster stays text: it cannot move the cursor, reorder a line or hide in it."""

import json
import re

_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f"  # controls, other than tab and line feed
    "\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"  # direction marks
    "\u200b\u2028\u2029\u2060-\u2064\ufeff\U000e0000-\U000e007f"  # invisible characters and separators
    "\ud800-\udfff]"  # halves of a pair, which cannot be encoded
)


def printable(text: str) -> str:
    """Unsafe characters become visible escapes, such as `\\x1b`. Line feeds and tabs stay."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def json_safe(document: bytes) -> bytes:
    """The same JSON, with unsafe characters as escapes: it is often printed to a terminal too."""
    return _UNSAFE.sub(lambda found: json.dumps(found[0])[1:-1], document.decode()).encode()
