"""State that belongs to one event loop, such as a lock or a connection."""

import asyncio
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class LoopLocal(Generic[T]):
    """A value that is created anew when another loop asks for it, so that its owner can outlive a loop."""

    def __init__(self, create: Callable[[], T]) -> None:
        self._create = create
        self._loop: asyncio.AbstractEventLoop | None = None

    def get(self) -> T:
        if (loop := asyncio.get_running_loop()) is not self._loop:
            self._loop, self._value = loop, self._create()
        return self._value
