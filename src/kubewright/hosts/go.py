"""Running a Go program: built once for each change, then started as it is."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kubewright.graph.errors import KubewrightError, Problems, Source
from kubewright.graph.nodes import Graph, Invocation
from kubewright.graph.protocol import REFRESH
from kubewright.hosts.channel import converse
from kubewright.hosts.places import cached, nearest, shown
from kubewright.tools import programs

# No paths trimmed, so that frames name the user's files; no debug tables or git calls, which only cost time.
_FLAGS = ("-trimpath=false", "-buildvcs=false", "-ldflags=-s -w")
_FOR_ANOTHER_TARGET = ("GOROOT", "GOOS", "GOARCH")
_DIAGNOSTIC = re.compile(r"^(\S.*?\.go):(\d+)(?::\d+)?: (.*(?:\n\t.*)*)", re.MULTILINE)
_WITHOUT_SDK = re.compile(r"kubewright@v0\.0\.0|module kubewright\b|replacement directory")


@contextmanager
def run(invocation: Invocation) -> Iterator[Graph]:
    binary = _build(invocation.directory.resolve())
    with converse([binary], invocation, os.environ, "Its main must call kw.Run, and must not exit early.") as graph:
        yield graph


def _build(directory: Path) -> Path:
    if not any(directory.glob("*.go")) or nearest("go.mod", directory) is None:
        raise KubewrightError(
            "there is no Go program here",
            remedy="It is a main package beside the project file, in a module. `kubewright new go` makes one.",
            source=Source(str(directory)),
        )
    binary = cached("program.exe", directory)
    built = subprocess.run(
        [programs.find("go"), "build", "-buildmode=exe", *_FLAGS, "-o", binary, "."],
        cwd=directory,
        env={name: value for name, value in os.environ.items() if name not in _FOR_ANOTHER_TARGET},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if built.returncode != 0:
        raise _explain(built.stderr.strip(), directory)
    return binary


def _explain(printed: str, directory: Path) -> KubewrightError:
    found = _DIAGNOSTIC.findall(printed)
    if _WITHOUT_SDK.search(printed) or not found:
        remedy = REFRESH if _WITHOUT_SDK.search(printed) else None
        return KubewrightError(f"the Go program does not build: {printed}", remedy=remedy)
    return Problems(
        KubewrightError(message, source=Source(shown(file, directory), int(line))) for file, line, message in found
    )
