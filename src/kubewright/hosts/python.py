"""Runs a Python program: in the project's own environment if it has one, and otherwise in this process."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from time import perf_counter

from kubewright.graph.nodes import Graph, Invocation
from kubewright.logs import log_program

_LAUNCHER = Path(__file__).with_name("python_launcher.py")


def run(invocation: Invocation) -> AbstractContextManager[Graph]:
    invocation = replace(invocation, directory=invocation.directory.resolve())
    if invocation.virtualenv is None or is_own_environment(invocation.virtualenv):
        return _run_here(invocation)
    return _run_in(invocation.virtualenv, invocation)


def is_own_environment(virtualenv: Path) -> bool:
    return virtualenv.is_dir() and virtualenv.samefile(sys.prefix)


@contextmanager
def _run_here(invocation: Invocation) -> Iterator[Graph]:
    from kubewright.sdk.script import run_script

    started = perf_counter()
    with run_script(invocation) as graph:
        log_program([invocation.directory / "__main__.py"], 0, started)
        yield graph


def _run_in(virtualenv: Path, invocation: Invocation) -> AbstractContextManager[Graph]:
    from kubewright.hosts.channel import run_child_program
    from kubewright.hosts.virtualenv import activated, interpreter

    command = [interpreter(virtualenv), _LAUNCHER, virtualenv]
    return run_child_program(command, invocation, activated(virtualenv), "Let it run to its end, with no os._exit.")
