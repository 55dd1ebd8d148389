"""The first run of a program that gets values while it runs. Its result is planned like any other program."""

import asyncio
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from kubewright.engine.dialogue.calls import CallQueue
from kubewright.engine.resolve.tree import Program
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
