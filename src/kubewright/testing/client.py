"""Renders for a test that runs in a project's own environment, by starting the engine in kubewright's.

The test sends its request as a line. If its program is a function, it then answers as any program does, until an empty
line. The last line is the result.
"""

import json
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from kubewright.graph.errors import KubewrightError
from kubewright.graph.nodes import Graph, Invocation
from kubewright.sdk.server import ProgramServer
from kubewright.sdk.values import to_value
from kubewright.testing.messages import RenderRequest, RenderResult, result_from_json

_LINK_AGAIN = "If kubewright has moved or was reinstalled, run `kubewright sdk` again."


def render_in_subprocess(python: Path, request: RenderRequest, declare: Callable[[Invocation], Graph]) -> RenderResult:
    line = json.dumps(to_value(vars(request), "testing.render")).encode() + b"\n"
    command = (python, "-P", "-m", "kubewright.testing.engine")
    try:
        engine = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    except OSError as error:
        raise KubewrightError(f"cannot start {python}: {error.strerror}", remedy=_LINK_AGAIN) from None
    assert engine.stdin and engine.stdout
    answer = b""
    with suppress(BrokenPipeError), engine:
        engine.stdin.write(line)
        engine.stdin.flush()
        if request.folder is None:
            ProgramServer(engine.stdout, engine.stdin).serve(declare, Path(sys.prefix))
        engine.stdin.close()
        answer = engine.stdout.read().strip()
    if not answer:
        raise KubewrightError("kubewright's engine exited without an answer. Its output is above", remedy=_LINK_AGAIN)
    return result_from_json(json.loads(answer))
