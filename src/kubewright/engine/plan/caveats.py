"""What a rollback cannot undo, as far as its plan shows that. Providers add what only they know."""

from collections.abc import Iterator, Sequence
from typing import Any

from kubewright.contracts.steps import Step
from kubewright.engine.resolve.catalog import Catalog
from kubewright.graph.kinds import CLAIM, CRD, JOB, NAMESPACE, VOLUME
from kubewright.graph.words import first_few


def caveats(catalog: Catalog, steps: Sequence[Step[Any]]) -> Iterator[str]:
    yield from catalog.caveats
    writes = [operation for step in steps for operation in step.shown if operation.writes and operation.action != "run"]
    recreated = [operation.key for operation in writes if operation.action in ("create", "replace")]
    if emptied := [key for key in recreated if key.group_kind in (CLAIM, VOLUME, NAMESPACE, CRD)]:
        yield f"what these held when they were deleted does not come back: {first_few(emptied)}"
    if jobs := [operation.key for operation in writes if operation.key.group_kind == JOB and operation.live]:
        yield f"what these Jobs have done, such as a migration, stays done: {first_few(jobs)}"
    if rerun := [key for key in recreated if key.group_kind == JOB]:
        yield f"these Jobs run again in their earlier form: {first_few(rerun)}"
    renewed = set(recreated)
    for step in steps:
        if step.resource and (sources := sorted(renewed.intersection(step.record.after) - {*step.resource.waits_for})):
            yield (
                f"{step.key} gets values that were read from {first_few(sources)} at the time. That is recreated, "
                "so they may be out of date until the next `up`"
            )
