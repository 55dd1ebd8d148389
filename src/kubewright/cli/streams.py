"""Prepares the standard streams, which may be closed, piped or in any locale."""

import io
import os
import sys
from typing import Any, TextIO


class _PipeWriter(io.FileIO):
    """A reader that closes the pipe early, as `head` does, must not stop a run halfway through its changes."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return memoryview(data).nbytes


def prepare() -> None:
    """Replace closed streams with the null device, and write UTF-8 in any locale."""
    sys.stdin = sys.stdin or os.fdopen(os.open(os.devnull, os.O_RDONLY))
    sys.stdout = _writer(sys.stdout, "surrogateescape")
    sys.stderr = _writer(sys.stderr, "backslashreplace")


def _writer(stream: TextIO | None, errors: str) -> TextIO:
    if stream and stream.isatty():
        binary = stream.buffer
    else:
        number = stream.fileno() if stream else os.open(os.devnull, os.O_WRONLY)
        binary = io.BufferedWriter(_PipeWriter(number, "w", closefd=False))
    return io.TextIOWrapper(binary, "utf-8", errors, line_buffering=True)
