"""Running a program to its end where no event loop is waiting."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

from kubewright.logs import log_program


def run_captured(command: Sequence[str | Path], **options: Any) -> "subprocess.CompletedProcess[Any]":
    """`subprocess.run` with its output captured, and a line in the verbose log."""
    started, exit_code = perf_counter(), None
    try:
        result = subprocess.run(command, capture_output=True, **options)
        exit_code = result.returncode
        return result
    finally:
        log_program(command, exit_code, started)
