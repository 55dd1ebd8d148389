"""Running a command, and timing it."""

import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import click

KUBEWRIGHT = Path(sys.executable).with_name("kubewright")
UP = KUBEWRIGHT, "up", "--yes", "--no-wait"
Row = tuple[str, float]


def run(*command: str | Path) -> float:
    started = time.perf_counter()
    result = subprocess.run(command, input="", capture_output=True, text=True)
    if result.returncode:
        raise click.ClickException(f"{' '.join(map(str, command))} failed:\n{result.stderr[-2000:]}")
    return time.perf_counter() - started


def timed(*command: str | Path) -> float:
    """Return the median of three runs, after a first run that fills caches and applies any changes."""
    return median([run(*command) for _ in range(4)][1:])


def processor_time(*command: str | Path) -> float:
    """The seconds of processor time that the command takes, with all the programs that it runs."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(*command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
