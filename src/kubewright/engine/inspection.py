"""Looking at a stack through its state: `status` and `refresh`."""

from msgspec.structs import replace

from kubewright.engine import gke, outputs, targets
from kubewright.engine.locking import locked, recording
from kubewright.engine.planner import Planner
from kubewright.engine.removals import by_type
from kubewright.engine.session import require_state
from kubewright.engine.tree import Program
from kubewright.providers.base import Observed
from kubewright.providers.context import Context, gather_all


async def evaluate_only(context: Context, program: Program) -> Planner:
    """Evaluate the program against what is live, planning nothing. This also connects to its clusters."""
    settings = context.settings
    context.settings = replace(settings, targets=())
    try:
        planner = Planner(context, program)
        await planner.advance()
        return planner
    finally:
        context.settings = settings


async def observe(context: Context, program: Program | None = None) -> list[Observed]:
    await require_state(context)
    if program:
        await evaluate_only(context, program)
    records, chosen = context.journal.records, context.settings.targets
    targets.require_matches(chosen, records.values())
    selected = targets.select(chosen, records.values())
    lost = {observed.record.key: observed for observed in await gke.observe_lost(context, selected)}
    groups = by_type((record for record in selected if record.key not in lost), lambda record: record)
    found = await gather_all(context.provider(type).observe(group) for type, group in groups.items())
    return [observed for group in (*found, lost.values()) for observed in group]


async def refresh(context: Context, program: Program | None) -> list[Observed]:
    """Without the program, only the outputs that mirror a field can follow it."""
    await require_state(context)
    async with locked(context), recording(context, "refresh", {}) as run:
        if program:
            await outputs.record(context, (await evaluate_only(context, program)).catalog, program.graph.exports)
        found = await observe(context)
        live = {observed.record.key: observed.live for observed in found}
        for output in context.journal.state.outputs.values():
            outputs.mirror(output, live.get(output.field[0]) if output.field else None)
        run.result = "succeeded"
    return found
