"""Makes identifiers from JSON field names, which can be any text."""

import keyword
import re
from collections.abc import Iterable
from functools import cache

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|IPv[46]|[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z]+[0-9]*|[0-9]+")
_RESERVED_PACKAGE_NAMES = frozenset(keyword.kwlist) | {
    *("case", "chan", "const", "default", "defer", "fallthrough", "func", "go", "goto", "interface", "internal"),
    *("main", "map", "package", "range", "select", "struct", "switch", "type", "var", "vendor"),
}


def words(text: str) -> list[str]:
    """Split a name in any style into ASCII words: `podCIDRs` gives pod and CIDRs. The result is never empty."""
    return _WORD.findall(text) or ["field"]


@cache
def pascal(text: str) -> str:
    """`clusterIP` gives ClusterIP, `-Xmx` gives Xmx and `3d` gives X3D."""
    name = "".join(word[0].upper() + word[1:] for word in words(text))
    return f"X{name}" if name[0].isdigit() else name


@cache
def snake(text: str) -> str:
    """`clusterIP` gives cluster_ip, `-Xmx` gives xmx and `3d` gives x3_d."""
    name = "_".join(words(text)).lower()
    return f"x{name}" if name[0].isdigit() else name


def package_part(text: str) -> str:
    """Turn an API group or version into a folder name that Python, Go and TypeScript can all import."""
    name = re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")
    name = name if name[:1].isalpha() else f"x{name}"
    return f"{name}_" if name in _RESERVED_PACKAGE_NAMES else name


class NameAllocator:
    """Hands out each name once: a name that is taken gets the first free suffix of 2, 3 and so on."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def claim(self, wanted: str) -> str:
        name, number = wanted, 1
        while name in self._taken:
            number += 1
            name = f"{wanted}{number}"
        self._taken.add(name)
        return name
