"""Limits on input. They are far above real use, and make a broken file fail quickly."""

from kubewright.graph.values import Json

MIB = 1024 * 1024
MAX_BYTES = 64 * MIB
"""The largest size of one file or download."""
MAX_ALIAS_BYTES = 8 * MIB
"""The largest size, as JSON, of everything that the aliases of one file expand to."""
MAX_DEPTH = 128
TOO_DEEP = f"lists and mappings nest more than {MAX_DEPTH} levels deep, which is the limit"


def depth_of(value: Json) -> int:
    depth, level = 0, [value]
    while parents := [item for item in level if isinstance(item, (dict, list))]:
        level = [child for parent in parents for child in (parent.values() if isinstance(parent, dict) else parent)]
        depth += 1
    return depth
