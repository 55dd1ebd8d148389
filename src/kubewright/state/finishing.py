"""Writes of bookkeeping are never abandoned half-way: the next would not know which version to expect."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")


async def uninterrupted(write: Awaitable[T]) -> T:
    """A cancellation takes effect once the write has ended."""
    writing = asyncio.ensure_future(write)
    try:
        return await asyncio.shield(writing)
    except asyncio.CancelledError:
        await asyncio.gather(writing, return_exceptions=True)
        raise
