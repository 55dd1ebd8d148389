"""Looking at a stack through its state: `status` and `refresh`."""

from collections.abc import Iterable

from msgspec.structs import replace

from kubewright.contracts.steps import Observed
from kubewright.contracts.view import PlanView, Progress, Session
from kubewright.engine import outputs, targets
from kubewright.engine.dialogue import previewed
from kubewright.engine.lock import locked
from kubewright.engine.plan.planner import Planner
from kubewright.engine.plan.prune import by_type
from kubewright.engine.resolve.catalog import Catalog
from kubewright.engine.resolve.tree import Program
from kubewright.engine.revisions.recorder import Recorder
from kubewright.engine.session import require_state
from kubewright.readiness.verdict import Broken
from kubewright.state.document import Record
from kubewright.tools.tasks import gather_all


async def evaluate_only(session: Session, program: Program) -> Catalog:
    """Evaluate the program against what is live, and plan nothing. This also connects to its clusters."""
    reading = replace(session, settings=replace(session.settings, targets=()))
    planner = Planner(reading, await previewed(reading, program))
    await planner.advance()
    return planner.catalog


async def observe(session: Session, program: Program | None = None) -> list[Observed]:
    await require_state(session)
    if program:
        await evaluate_only(session, program)
    view, registry, chosen = PlanView(session, Progress()), session.registry, session.settings.targets

    async def ask_providers(records: Iterable[Record]) -> list[Observed]:
        found = await gather_all(registry.provider(group[0]).observe(group, view) for group in by_type(records))
        return [observed for group in found for observed in group]

    targets.require_matches(chosen, view.records.values())
    selected = targets.select(chosen, view.records.values())
    clusters = await ask_providers(record for record in view.records.values() if registry.makes_clusters(record.type))
    lost = {record.key for cluster in clusters if cluster.live is None for record in view.residents(cluster.record)}
    found = await ask_providers(record for record in selected if record.key not in lost)
    verdict = Broken("its cluster does not exist")
    return found + [Observed(record, None, verdict, "deleted") for record in selected if record.key in lost]


async def refresh(session: Session, program: Program | None) -> list[Observed]:
    """Without the program, only the outputs that mirror a field can follow it."""
    await require_state(session)
    async with locked(session), Recorder(session, "refresh").recording() as run:
        if program:
            catalog = await evaluate_only(session, program)
            await outputs.record(session, catalog, catalog.exports)
        found = await observe(session)
        live = {observed.record.key: observed.live for observed in found}
        for output in session.journal.state.outputs.values():
            outputs.mirror(output, live.get(output.field[0]) if output.field else None)
        run.result = "succeeded"
    return found
