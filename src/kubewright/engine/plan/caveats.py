"""What a rollback cannot undo, as far as its plan shows that. Providers add what only they know."""

from collections.abc import Iterator, Sequence
from typing import Any

from kubewright.contracts.steps import Step
from kubewright.engine.resolve.catalog import Catalog
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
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


def outdated_values(catalog: Catalog, steps: Sequence[Step[Any]]) -> Iterator[KubewrightError]:
    """A revision keeps what its program read from an object, such as a cluster IP. Another object has other values."""

    def is_another_object(key: Key) -> bool:
        source = catalog.progress.steps.get(key)
        if source is None or key not in catalog.earlier_uids:
            return False
        return source.action in ("create", "replace") or source.own.uid not in (None, catalog.earlier_uids[key])

    for step in steps:
        read = set(step.record.after).difference(step.resource.waits_for) if step.resource else ()
        if sources := sorted(filter(is_another_object, read)):
            yield KubewrightError(
                f"it has values that were read from {first_few(sources)}, which has been deleted or must be replaced",
                remedy="Check out the program as it was and run `up`, or name the other objects with --target.",
                subject=step.key,
            )
