"""The first run of a program that gets values while it runs. Its result is planned like any other program."""

import asyncio
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from kubewright.engine.dialogue.desk import OpenDesk
from kubewright.engine.resolve.tree import Program
from kubewright.graph.nodes import Graph
from kubewright.tools.tasks import ended_on_exit


async def run_preview(program: Program, desk: OpenDesk, advance: Callable[[], Awaitable[object]]) -> Program:
    """`advance` finds out about the nodes that have arrived."""
    assert program.dialogue
    async with ended_on_exit(program.dialogue(desk)) as running:
        while not running.done():
            async with ended_on_exit(desk.lull()) as lull:
                await asyncio.wait([running, lull], return_when=asyncio.FIRST_COMPLETED)
            desk.admit()
            if asked := desk.asked:
                await advance()
                for node in asked:
                    desk.answer(node)
        exports = running.result()
    desk.admit()
    nodes = desk.catalog.tree.nodes
    # The program may have had an unknown of its own, as for a field that the object lacks.
    is_partial = desk.has_said_unknown or any(desk.catalog.evaluate(value).needs for value in exports.values())
    is_partial = is_partial or bool(desk.catalog.waiting)
    return replace(program, graph=Graph(nodes, exports), dialogue=None, is_partial=is_partial)
