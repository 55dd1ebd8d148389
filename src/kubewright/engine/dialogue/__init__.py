"""Programs that get values while they run. contracts/dialogue.py describes the two runs."""

from kubewright.contracts.view import Session
from kubewright.engine.resolve.tree import Program


async def previewed(session: Session, program: Program) -> Program:
    """The program with its graph, which such a program has only after its preview."""
    if program.dialogue is None:
        return program
    from kubewright.engine.dialogue.planner import OpenPlanner
    from kubewright.engine.dialogue.preview import run_preview

    planner = OpenPlanner(session, program, (), is_preview=True)
    return await run_preview(program, planner.desk, planner.advance)
