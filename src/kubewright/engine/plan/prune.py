"""Planning what leaves the stack."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from kubewright.contracts.registry import Registry
from kubewright.contracts.steps import Step, plain_step
from kubewright.contracts.view import PlanView
from kubewright.state.document import Record
from kubewright.tools.tasks import gather_all


def by_type(records: Iterable[Record]) -> list[list[Record]]:
    groups: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        groups[record.type].append(record)
    return list(groups.values())


async def plan_removals(registry: Registry, view: PlanView, records: list[Record]) -> list[Step[Any]]:
    async def plan_delete(records: Iterable[Record]) -> list[Step[Any]]:
        planned = await gather_all(registry.provider(group[0]).plan_delete(group, view) for group in by_type(records))
        return [step for steps in planned for step in steps]

    # A deleted cluster's objects are listed in that cluster's step, so its API server does not have to be up.
    clusters = [
        _retained(step) if step.record.retain and step.action == "delete" else step
        for step in await plan_delete(record for record in records if registry.makes_clusters(record.type))
    ]
    cluster_steps = (step for step in (*clusters, *view.steps.values()) if registry.makes_clusters(step.record.type))
    residents = {
        operation.key
        for step in cluster_steps
        if step.key not in view.results  # Once it is applied, state no longer has what went with it.
        for operation in step.operations[1:]
    }
    rest = [record for record in records if not registry.makes_clusters(record.type) and record.key not in residents]
    retained = [plain_step("forget", record, None, "it is retained") for record in rest if record.retain]
    return [*retained, *await plan_delete(record for record in rest if not record.retain), *clusters]


def _retained(step: Step[Any]) -> Step[None]:
    return plain_step("forget", step.record, step.live, "it is retained")
