"""Runs each command in a fork of an interpreter that has imported kubewright already.

Imports are most of what a short command costs. A fork is still a process of its own, with its own environment, folder,
streams and exit code. Tests of start-up itself must not use this.
"""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections import deque
from pathlib import Path

KUBEWRIGHT = [sys.executable, "-P", "-m", "kubewright"]
_PACKAGES = (
    *("api", "cli", "components", "engine.apply", "engine.plan", "engine.resolve", "helm"),
    *("providers.helm", "providers.object", "providers.patch"),
)
_STREAMS = ("stdin", "stdout", "stderr")


def _start_up_variables(env):
    return {name: value for name, value in env.items() if name.startswith(("PYTHON", "LC_", "LANG", "TZ"))}


_OURS = _start_up_variables(os.environ)


class Interpreters:
    """At least two take turns. Their hash seeds differ, so a result that depends on a set's order still shows."""

    def __init__(self, *more_packages):
        self._command = [sys.executable, "-P", __file__, *_PACKAGES, *more_packages]
        self._idle, self._lock = deque(), threading.Lock()

    def run(self, command, *, cwd, input, env, capture_output, encoding):
        """Like `subprocess.run`, which still runs other programs and any command with other start-up variables."""
        if command[: len(KUBEWRIGHT)] != KUBEWRIGHT or _start_up_variables(env) != _OURS:
            return subprocess.run(
                command, cwd=cwd, input=input, env=env, capture_output=capture_output, encoding=encoding
            )
        with tempfile.TemporaryDirectory() as folder:
            stdin, stdout, stderr = streams = [Path(folder, name) for name in _STREAMS]
            stdin.write_text(input, encoding)
            code = self._ask([command[len(KUBEWRIGHT) :], os.path.abspath(cwd or "."), env, list(map(str, streams))])
            return subprocess.CompletedProcess(command, code, stdout.read_text(encoding), stderr.read_text(encoding))

    def _ask(self, request):
        with self._lock:
            interpreter = self._idle.popleft() if len(self._idle) > 1 else self._start()
        try:
            print(json.dumps(request), file=interpreter.stdin, flush=True)
            code = int(interpreter.stdout.readline())
        except BaseException:  # Such as the test's timeout, which must end the command too.
            os.killpg(interpreter.pid, signal.SIGKILL)
            raise
        self._idle.append(interpreter)
        return code

    def _start(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        interpreter = subprocess.Popen(self._command, text=True, process_group=0, **pipes)
        atexit.register(interpreter.kill)
        return interpreter


WARM = Interpreters()


def _serve(packages):
    for name in packages:
        package = importlib.import_module(f"kubewright.{name}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    gc.freeze()
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            _become_command(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def _become_command(args, cwd, env, streams):
    """Never returns: `main` ends the process, and so does an exception that escapes from it."""
    from kubewright.cli import main

    for number, path in enumerate(streams):
        with open(path, "wb" if number else "rb") as file:
            os.dup2(file.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[:] = ["kubewright", *args]
    main()


if __name__ == "__main__":
    _serve(sys.argv[1:])
