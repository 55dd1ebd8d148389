"""Runs coroutines concurrently, and collects their errors."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Iterable
from contextlib import asynccontextmanager
from typing import TypeVar

from kubewright.graph.errors import KubewrightError, raise_all

T = TypeVar("T")


async def gather_results(work: Iterable[Awaitable[T]]) -> list[T | KubewrightError]:
    """Run everything concurrently and to its end. An error meant for people takes the place of its result."""
    results: list[T | KubewrightError] = []
    for result in await asyncio.gather(*work, return_exceptions=True):
        if isinstance(result, BaseException) and not isinstance(result, KubewrightError):
            raise result
        results.append(result)
    return results


def split_errors(results: Iterable[T | KubewrightError]) -> tuple[list[T], list[KubewrightError]]:
    """Return the values, and each distinct error once."""
    values: list[T] = []
    errors: dict[str, KubewrightError] = {}
    for result in results:
        if isinstance(result, KubewrightError):
            errors.setdefault(str(result), result)
        else:
            values.append(result)
    return values, list(errors.values())


async def gather_all(work: Iterable[Awaitable[T]]) -> list[T]:
    """Run everything concurrently and to its end, then raise all the errors together."""
    values, errors = split_errors(await gather_results(work))
    raise_all(errors)
    return values


async def uninterrupted(write: Awaitable[T]) -> T:
    """Delay a cancellation until the write has ended, so that the next write knows which version to expect."""
    writing = asyncio.ensure_future(write)
    try:
        return await asyncio.shield(writing)
    except asyncio.CancelledError:
        await asyncio.gather(writing, return_exceptions=True)
        raise


@asynccontextmanager
async def ended_on_exit(work: Awaitable[T]) -> AsyncIterator["asyncio.Task[T]"]:
    """Run the work beside the block, and cancel it if it has not ended by then."""
    task: asyncio.Task[T] = asyncio.ensure_future(work)
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
