"""Running the engine from plain code, whether or not the caller has an event loop of its own."""

import asyncio
import signal
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from kubewright.tools.loop import run_to_end

T = TypeVar("T")


def run_interruptibly(work: Callable[[], Awaitable[T]], *, stop_on_signals: bool) -> T:
    """An interrupt cancels the work, which then saves its state and frees its lock. It raises KeyboardInterrupt."""
    started: Future[tuple[asyncio.AbstractEventLoop, asyncio.Task[object]]] = Future()

    async def main() -> T:
        task = asyncio.current_task()
        assert task
        started.set_result((task.get_loop(), task))
        if stop_on_signals:
            _cancel_on_signals(task)
        return await work()

    try:
        if not _is_in_event_loop():
            return run_to_end(main())
        result = _on_thread(lambda: run_to_end(main()))
        try:
            return result.result()
        except KeyboardInterrupt:
            loop, task = started.result()
            loop.call_soon_threadsafe(task.cancel)
            result.exception()
            raise
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None


async def in_background(work: Callable[[], T]) -> T:
    """For a prompt, which must neither hold up the lock's renewal nor keep the process alive."""
    return await asyncio.wrap_future(_on_thread(work))


def _is_in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _on_thread(work: Callable[[], T]) -> Future[T]:
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return result


def _cancel_on_signals(task: "asyncio.Task[object]") -> None:
    """The first SIGINT or SIGTERM cancels the task, and a second ends the process at once."""

    def restore_defaults(*_: object) -> None:
        """This runs even while something, such as a program's callback, holds up the loop."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)

    with suppress(NotImplementedError):  # On Windows, asyncio's own handling of Ctrl-C stays.
        for number in (signal.SIGINT, signal.SIGTERM):
            task.get_loop().add_signal_handler(number, task.cancel)
            signal.signal(number, restore_defaults)
