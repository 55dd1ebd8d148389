"""Running a program as a child process and talking to it.

The channel is a connected pair with no address, so nobody else can reach it. The child gets its end as standard
input, the one handle that every platform passes on, and its standard output goes to our standard error.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from kubewright.graph.errors import KubewrightError
from kubewright.graph.nodes import Graph, Invocation
from kubewright.graph.protocol import Conversation
from kubewright.hosts.places import shown

_STDERR = 2
_SECONDS_TO_EXIT = 2


@contextmanager
def converse(
    command: Sequence[str | Path], invocation: Invocation, environment: Mapping[str, str], if_silent: str
) -> Iterator[Graph]:
    """`if_silent` is the remedy for a program that succeeds without a word to the engine."""
    directory = invocation.directory.resolve()
    ours, theirs = _connected_pair()
    with open(ours, "rb") as answers:
        try:
            process = subprocess.Popen(
                command, cwd=directory, stdin=theirs, stdout=_STDERR, env={**environment, "KUBEWRIGHT_ENGINE": "1"}
            )
        except OSError as error:
            raise KubewrightError(f"cannot start the program: {error}") from None
        finally:
            os.close(theirs)
        turn = threading.Lock()

        def exchange(line: bytes) -> bytes:
            with turn, suppress(OSError):
                unsent = memoryview(line)
                with suppress(BrokenPipeError):  # The program may have said why it ended.
                    while unsent:
                        unsent = unsent[os.write(ours, unsent) :]
                if (answer := answers.readline()).endswith(b"\n"):
                    return answer
            raise _ended(process, if_silent)

        try:
            yield Conversation(exchange, cache(lambda file: shown(file, directory))).start(invocation)
        except BaseException:
            process.kill()
            raise
        finally:
            answers.close()
            _reap(process)


def _connected_pair() -> tuple[int, int]:
    if sys.platform == "win32":
        import msvcrt
        from asyncio.windows_utils import pipe

        ours, theirs = (msvcrt.open_osfhandle(end, 0) for end in pipe(duplex=True, overlapped=(False, False)))
    else:
        import socket

        ours, theirs = (end.detach() for end in socket.socketpair())
    return ours, theirs


def _reap(process: subprocess.Popen[bytes]) -> int:
    """A timer, because waiting with a timeout polls, and a plan would pay for that."""
    timer = threading.Timer(_SECONDS_TO_EXIT, process.kill)
    timer.start()
    try:
        return process.wait()
    finally:
        timer.cancel()


def _ended(process: subprocess.Popen[bytes], if_silent: str) -> KubewrightError:
    if (status := _reap(process)) == 0:
        return KubewrightError("the program ended before the engine was done with it", remedy=if_silent)
    how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
    return KubewrightError(f"the program {how}", remedy="What it printed is above.")
