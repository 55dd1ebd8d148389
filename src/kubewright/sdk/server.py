"""The program's side of the conversation with an engine in another process."""

import json
import os
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import IO

from kubewright.graph.config import Readings
from kubewright.graph.errors import KubewrightError
from kubewright.graph.nodes import Graph, Invocation
from kubewright.graph.values import Json
from kubewright.graph.wire import VERSION
from kubewright.sdk.encoding import Encoder
from kubewright.sdk.script import run_script

_STDIN = 0


class ProgramServer:
    def __init__(self, requests: IO[bytes], answers: IO[bytes]) -> None:
        self._requests, self._answers = requests, answers
        self._encoder = Encoder()

    def serve(self, declare: Callable[[Invocation], Graph], virtualenv: Path) -> None:
        """Send the graph that `declare` returns, and answer callbacks until the channel ends or has an empty line."""
        self._send({"protocol": VERSION})
        requests = map(json.loads, takewhile(bytes.strip, self._requests))
        if (opening := next(requests, None)) is None:
            return
        invocation = Invocation(
            opening["project"],
            opening["stack"],
            Path.cwd(),
            {name: Readings(tuple(values)) for name, values in opening["readings"].items()},
            frozenset(opening["secrets"]),
            virtualenv,
        )
        self._answer(lambda: self._encoder.graph(declare(invocation)))
        for request in requests:
            self._answer(partial(self._encoder.callbacks[request["callback"]], *request["arguments"]))

    def _answer(self, compute: Callable[[], Json]) -> None:
        try:
            result = compute()
            self._send({"definitions": self._encoder.take_definitions(), "result": result})
        except RecursionError:
            self._send({"failure": {"message": "the program's values are nested too deeply"}})
        except KubewrightError as error:
            frames = [vars(error.source)] if error.source else []
            failure = {"message": error.message, "frames": frames, "remedy": error.remedy, "subject": error.subject}
            self._send({"failure": failure})

    def _send(self, message: Json) -> None:
        self._answers.write(json.dumps(message, separators=(",", ":")).encode() + b"\n")
        self._answers.flush()


def serve_script(virtualenv: Path) -> None:
    """Run the program in the working folder. The channel is standard input, and the program gets an empty one."""
    channel = os.dup(_STDIN)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), _STDIN)
    sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    # An interrupted engine still finishes what it has started. Unlike SIG_IGN, a handler is not inherited.
    signal.signal(signal.SIGINT, lambda *_: None)
    with (
        suppress(ConnectionError),
        open(channel, "rb") as requests,
        open(channel, "wb", closefd=False) as answers,
        ExitStack() as running,
    ):
        ProgramServer(requests, answers).serve(
            lambda invocation: running.enter_context(run_script(invocation)), virtualenv
        )
