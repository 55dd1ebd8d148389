"""Runs a coroutine from synchronous code."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")


def run_to_end(work: Awaitable[T]) -> T:
    """Python 3.11's `asyncio.run` takes the `repr` of its result, which for large objects costs more than the work."""
    results: list[T] = []

    async def keep() -> None:
        results.append(await work)

    asyncio.run(keep())
    return results[0]
