"""Planning what leaves the stack."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TypeVar

from kubewright.engine import gke
from kubewright.graph.errors import KubewrightError, raise_all
from kubewright.graph.kinds import CRD, NAMESPACE
from kubewright.providers.base import Step, step_for
from kubewright.providers.context import Context, gather_all
from kubewright.providers.objects.surroundings import holds
from kubewright.state.document import Record

T = TypeVar("T")

_FATES = {"delete": "be deleted", "replace": "be replaced"}


def by_type(items: Iterable[T], record: Callable[[T], Record]) -> dict[str, list[T]]:
    groups: dict[str, list[T]] = defaultdict(list)
    for item in items:
        groups[record(item).type].append(item)
    return groups


async def plan_removals(context: Context, records: list[Record]) -> list[Step]:
    # What goes with a GKE cluster is listed under it, and needs no answer from it.
    clusters = [record for record in records if record.type == gke.CLUSTER]
    going = await context.provider(gke.CLUSTER).plan_removal(clusters) if clusters else []
    holders = (step for step in (*going, *context.steps.values()) if step.record.type == gke.CLUSTER)
    taken = {change.key for step in holders for change in step.extra}
    records = [record for record in records if record.type != gke.CLUSTER and record.key not in taken]
    retained = [step_for("forget", record, note="it is retained") for record in records if record.retain]
    groups = by_type((record for record in records if not record.retain), lambda record: record)
    planned = await gather_all(context.provider(type).plan_removal(group) for type, group in groups.items())
    return retained + [step for steps in planned for step in steps] + going


async def guard(context: Context, steps: list[Step]) -> None:
    """Name the data that these steps lose, and refuse those that would take something protected or still wanted."""
    destructive = [step for step in steps if step.action in ("delete", "replace") or step.change.data_loss]
    if not destructive:
        return
    remedy = "Turn `protect` off, run `up`, and then try again."
    errors = [
        KubewrightError(
            f"it is protected, and would {_FATES.get(step.action, 'lose data')}",
            remedy=remedy,
            subject=step.key,
            source=step.change.source,
        )
        for step in destructive
        if step.record.protect
    ]
    going = {step.key for step in steps if step.action == "delete"}
    protected = [key for key, record in context.journal.records.items() if record.protect and key not in going]
    for step in destructive:
        if step.record.type == "object" and step.key.group_kind in (NAMESPACE, CRD):
            wanted = (
                [key for key in context.desired if holds(step.key, step.live, key)] if step.action == "delete" else []
            )
            if inside := wanted or [key for key in protected if holds(step.key, step.live, key)]:
                why = "is still in the program" if wanted else "is protected"
                message = f"it would take {inside[0]} with it, which {why}"
                errors.append(KubewrightError(message, subject=step.key, remedy="Keep it in the program."))
    raise_all(errors)
    from kubewright.providers.objects.losses import find_losses

    await find_losses(context, steps)
    names = set(map(str, protected))
    raise_all(
        [
            KubewrightError(f"it would take {lost} with it, which is protected", subject=step.key, remedy=remedy)
            for step in steps
            for lost in names.intersection(step.change.data_loss)
        ]
    )
