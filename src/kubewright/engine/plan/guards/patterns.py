"""A pattern that has stopped matching does not prune the objects that came from it."""

from kubewright.engine.plan.changeset import ChangeSet
from kubewright.engine.plan.guards.problem import Problem, Reason
from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.identity import Key
from kubewright.graph.words import first_few


async def guard(changes: ChangeSet) -> list[Problem]:
    unmatched = {pattern for patterns in changes.unmatched_patterns.values() for pattern in patterns}
    pruned: dict[str, list[Key]] = {}
    for step in changes.steps:
        if step.action != "delete":
            continue
        pattern = step.record.pattern
        if pattern is None:  # It may have come from any of its component's patterns.
            pattern = next(iter(changes.unmatched_patterns.get(step.record.origin, ())), None)
        if pattern in unmatched:
            pruned.setdefault(pattern, []).append(step.key)
    errors = (
        KubewrightError(
            f"matches nothing, so {first_few(keys)} would be deleted",
            remedy="Correct the pattern or, to delete its objects, remove it.",
            source=Source(pattern),
        )
        for pattern, keys in pruned.items()
    )
    return [Problem(Reason.UNMATCHED_PATTERN, error) for error in errors]
