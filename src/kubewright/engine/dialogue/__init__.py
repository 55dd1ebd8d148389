"""Programs that get values while they run. contracts/dialogue.py describes the two runs."""

from contextlib import suppress

from msgspec.structs import replace

from kubewright.contracts.dialogue import holds_unknown
from kubewright.contracts.view import Session
from kubewright.engine.resolve.tree import Program
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key


async def previewed(session: Session, program: Program) -> Program:
    """The program with its graph, which such a program has only after its preview."""
    if program.dialogue is None:
        return program
    whole, declared = await _preview(session, program)
    missing = session.journal.records.keys() - declared
    if not (whole.is_partial and missing):
        return whole
    # With no target, every answer is the live object. That tells what is only hidden from what has left the program.
    live_only = replace(session, settings=replace(session.settings, targets=(), wait=False), emit=lambda _: None)
    with suppress(KubewrightError):
        missing &= (await _preview(live_only, program))[1]
    return replace(whole, hidden=frozenset(missing))


async def _preview(session: Session, program: Program) -> tuple[Program, set[Key]]:
    from kubewright.engine.dialogue.planner import DialoguePlanner
    from kubewright.engine.dialogue.preview import reading_ahead, run_preview

    planner = DialoguePlanner(session, program, (), is_preview=True)
    async with reading_ahead(session) as reading:

        async def advance() -> None:
            await reading
            await planner.advance()

        whole = await run_preview(program, planner.calls, advance)
    if not planner.calls.has_answered_unknown:
        # Then an unknown output stands for a field that its object lacks, and is no new output.
        exports, recorded = whole.graph.exports, session.journal.state.outputs
        whole.graph.exports = {
            name: value for name, value in exports.items() if name in recorded or not holds_unknown(value)
        }
    return whole, set(planner.catalog.resources)
