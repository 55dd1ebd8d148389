"""Bounds on input, far above real use, so that a hostile or broken file is refused quickly."""

from kubewright.graph.values import Json

MIB = 1024 * 1024
MAX_BYTES = 64 * MIB
"""Of one file or download."""
MAX_ALIAS_BYTES = 8 * MIB
"""Of all that the aliases of one file stand for, as JSON."""
MAX_DEPTH = 128
TOO_DEEP = f"lists and mappings nest more than {MAX_DEPTH} levels deep, which is the limit"


def depth_of(value: Json) -> int:
    depth, level = 0, [value]
    while level := [one for one in level if isinstance(one, (dict, list))]:
        level = [child for one in level for child in (one.values() if isinstance(one, dict) else one)]
        depth += 1
    return depth
