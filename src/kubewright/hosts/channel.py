"""Runs a program as a child process, and exchanges JSON lines with it.

The channel is a socket pair with no address, so no other process can reach it. The child gets its end as standard
input, which is the only handle that every platform passes on. Its standard output goes to our standard error.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from time import perf_counter

from kubewright.graph.errors import KubewrightError
from kubewright.graph.nodes import Graph, Invocation
from kubewright.graph.protocol import Conversation
from kubewright.hosts.paths import display_path
from kubewright.logs import log_program

_STDERR = 2
_SECONDS_TO_EXIT = 2


@contextmanager
def run_child_program(
    command: Sequence[str | Path], invocation: Invocation, environment: Mapping[str, str], early_exit_remedy: str
) -> Iterator[Graph]:
    """Start the program and yield its graph. `early_exit_remedy` is shown if it exits with 0 before it is done."""
    directory = invocation.directory.resolve()
    engine_end, program_end = _connected_pair()
    started = perf_counter()
    with open(engine_end, "rb") as answers:
        try:
            process = subprocess.Popen(
                command, cwd=directory, stdin=program_end, stdout=_STDERR, env={**environment, "KUBEWRIGHT_ENGINE": "1"}
            )
        except OSError as error:
            raise KubewrightError(f"cannot start the program: {error}") from None
        finally:
            os.close(program_end)
        lock = threading.Lock()

        def exchange(line: bytes) -> bytes:
            with lock, suppress(OSError):
                unsent = memoryview(line)
                with suppress(BrokenPipeError):  # The program may have sent an error before it exited.
                    while unsent:
                        unsent = unsent[os.write(engine_end, unsent) :]
                if (answer := answers.readline()).endswith(b"\n"):
                    return answer
            raise _exit_error(process, early_exit_remedy)

        try:
            yield Conversation(exchange, cache(lambda file: display_path(file, directory))).start(invocation)
        except BaseException:
            process.kill()
            raise
        finally:
            answers.close()
            log_program(command, _wait_or_kill(process), started)


def _connected_pair() -> tuple[int, int]:
    if sys.platform == "win32":
        import msvcrt
        from asyncio.windows_utils import pipe

        engine_end, program_end = (
            msvcrt.open_osfhandle(end, 0) for end in pipe(duplex=True, overlapped=(False, False))
        )
    else:
        import socket

        engine_end, program_end = (end.detach() for end in socket.socketpair())
    return engine_end, program_end


def _wait_or_kill(process: subprocess.Popen[bytes]) -> int:
    """Wait for the process, and kill it if it lingers.

    This uses a timer because `wait(timeout)` polls, which would slow down every plan.
    """
    timer = threading.Timer(_SECONDS_TO_EXIT, process.kill)
    timer.start()
    try:
        return process.wait()
    finally:
        timer.cancel()


def _exit_error(process: subprocess.Popen[bytes], early_exit_remedy: str) -> KubewrightError:
    if (status := _wait_or_kill(process)) == 0:
        return KubewrightError("the program ended before the engine was done with it", remedy=early_exit_remedy)
    how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
    return KubewrightError(f"the program {how}", remedy="Its output is above.")
