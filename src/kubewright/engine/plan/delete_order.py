"""The order of deletes: the recorded edges in reverse and, as far as they allow, the highest phase first. Pure."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Set

from kubewright.engine.resolve.dependencies import reach
from kubewright.graph.identity import Key
from kubewright.state.document import Origin, Record


def waves(
    records: list[Record], phase: Callable[[Record], int], markers: Set[Key] = frozenset()
) -> Iterator[list[Key]]:
    """Each wave is gone before the next begins."""
    earlier = _deleted_earlier(records)
    left = {record.key: phase(record) for record in records}
    # A marker, such as a chart's delete hooks, goes once nothing blocks it. Its own phase is ignored.
    while left:
        top = max((rank for key, rank in left.items() if key not in markers), default=None)
        due = [key for key, rank in left.items() if rank == top]
        wanted = reach(earlier, due) | set(markers)
        blocked: dict[Hashable, bool] = {}
        free = [key for key in left if key in wanted and not _is_blocked(key, earlier, left, blocked)]
        best = max((left[key] for key in free), default=None)
        wave = [key for key in free if left[key] == best] or due or list(left)  # Stale edges may form a cycle.
        yield wave
        for key in wave:
            del left[key]
            earlier.pop(key, None)


def _is_blocked(
    vertex: Hashable, earlier: dict[Hashable, list[Hashable]], left: dict[Key, int], known: dict[Hashable, bool]
) -> bool:
    if vertex not in known:
        known[vertex] = any(
            other in left if isinstance(other, Key) else _is_blocked(other, earlier, left, known)
            for other in earlier.get(vertex, ())
        )
    return known[vertex]


def _deleted_earlier(records: list[Record]) -> dict[Hashable, list[Hashable]]:
    """Whole groups stand as one vertex, so that the edges stay linear in the records."""
    earlier: dict[Hashable, list[Hashable]] = defaultdict(list)
    stages: dict[Origin, set[int]] = defaultdict(set)
    awaited = {origin for record in records for origin in record.after_origins}
    for record in records:
        stages[record.origin].add(record.stage)
        earlier["stage", record.origin, record.stage].append(record.key)
        for key in record.after:
            earlier[key].append(record.key)
        for origin in record.after_origins:
            earlier["dependents", origin].append(record.key)
    for record in records:
        above = (record.origin[:length] for length in range(1, len(record.origin) + 1))
        earlier[record.key] += [("dependents", origin) for origin in above if origin in awaited]
        later_stages = (stage for stage in stages[record.origin] if stage > record.stage)
        earlier[record.key] += [("stage", record.origin, stage) for stage in later_stages]
    return earlier
