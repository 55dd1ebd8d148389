"""The first run of a program that gets values while it runs. Its result is planned like any other program."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from msgspec.structs import replace

from kubewright.contracts.view import Session
from kubewright.engine.dialogue.calls import CallQueue
from kubewright.engine.resolve.tree import Program
from kubewright.graph.errors import KubewrightError
from kubewright.graph.nodes import Graph
from kubewright.tools.tasks import ended_on_exit


async def run_preview(program: Program, calls: CallQueue, advance: Callable[[], Awaitable[object]]) -> Program:
    """`advance` finds out about the nodes that have arrived."""
    assert program.dialogue
    async with ended_on_exit(program.dialogue(calls)) as running:
        while not running.done():
            async with ended_on_exit(calls.next_batch()) as batch:
                await asyncio.wait([running, batch], return_when=asyncio.FIRST_COMPLETED)
            calls.admit()
            if asked := calls.asked:
                await advance()
                for node in asked:
                    calls.answer(node)
        exports = running.result()
    calls.admit()
    nodes = calls.catalog.tree.nodes
    # The program may have had an unknown of its own, as for a field that the object lacks.
    is_partial = calls.has_answered_unknown or any(calls.catalog.evaluate(value).needs for value in exports.values())
    is_partial = is_partial or bool(calls.catalog.waiting)
    return replace(program, graph=Graph(nodes, exports), dialogue=None, is_partial=is_partial)


@asynccontextmanager
async def reading_ahead(session: Session) -> AsyncIterator[Awaitable[None]]:
    """Read the stack's objects while the program starts. Else each batch of its calls would list them all again.

    They serve the preview alone. The plan that follows reads the cluster anew.
    """
    async with session.connections.prefetching(), ended_on_exit(_connect_home(session)) as connecting:
        yield connecting


async def _connect_home(session: Session) -> None:
    """Only the stack's own cluster, since the program may no longer name the others, or lead elsewhere."""
    if any(cluster.known_as == [""] for cluster in session.journal.state.clusters.values()):
        with suppress(KubewrightError):  # The plan reports it, if it needs this cluster.
            await session.connections.home()
