"""Builds a Go program, using Go's build cache, and runs it."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kubewright.graph.errors import KubewrightError, Problems, Source
from kubewright.graph.nodes import Graph, Invocation
from kubewright.graph.protocol import REFRESH
from kubewright.hosts.channel import run_child_program
from kubewright.hosts.paths import cache_path, display_path, nearest
from kubewright.tools import programs
from kubewright.tools.blocking_process import run_captured

# Keep full paths, so that stack frames name the user's files. Skip debug tables and VCS stamps, which only cost time.
_FLAGS = ("-trimpath=false", "-buildvcs=false", "-ldflags=-s -w")
_CROSS_COMPILE_VARIABLES = ("GOROOT", "GOOS", "GOARCH")
_DIAGNOSTIC = re.compile(r"^(\S.*?\.go):(\d+)(?::\d+)?: (.*(?:\n\t.*)*)", re.MULTILINE)
_MISSING_SDK = re.compile(r"kubewright@v0\.0\.0|module kubewright\b|replacement directory")
_PLAIN_VALUE = re.compile(r"does not implement \S+?\.(Input\[.+\]|IntOrString) \(missing method \w+\)")
_LITERALS = {
    "Input[string]": "kw.String(...)",
    "Input[int]": "kw.Int(...)",
    "Input[float64]": "kw.Float(...)",
    "Input[bool]": "kw.Bool(...)",
    "Input[[]string]": "kw.Strings{...}",
    "Input[[]int]": "kw.Ints{...}",
    "Input[map[string]string]": "kw.StringMap{...}",
    "IntOrString": "kw.Int(...) or kw.String(...)",
}


@contextmanager
def run(invocation: Invocation) -> Iterator[Graph]:
    binary = build(invocation.directory.resolve())
    with run_child_program(
        [binary], invocation, os.environ, "Its main must call kw.Run, and must not exit early."
    ) as graph:
        yield graph


def build(directory: Path) -> Path:
    if not any(directory.glob("*.go")) or nearest("go.mod", directory) is None:
        raise KubewrightError(
            "there is no Go program here",
            remedy="It is a main package beside the project file, in a module. `kubewright new go` makes one.",
            source=Source(str(directory)),
        )
    binary = cache_path("program.exe", directory)
    result = run_captured(
        [programs.find("go"), "build", "-buildmode=exe", *_FLAGS, "-o", binary, "."],
        cwd=directory,
        env={name: value for name, value in os.environ.items() if name not in _CROSS_COMPILE_VARIABLES},
        stdin=subprocess.DEVNULL,
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode != 0:
        raise _build_error(result.stderr.strip(), directory)
    return binary


def _build_error(output: str, directory: Path) -> KubewrightError:
    diagnostics = _DIAGNOSTIC.findall(output)
    if _MISSING_SDK.search(output) or not diagnostics:
        remedy = REFRESH if _MISSING_SDK.search(output) else None
        return KubewrightError(f"the Go program does not build: {output}", remedy=remedy)
    return Problems(
        KubewrightError(message, remedy=_literal_hint(message), source=Source(display_path(file, directory), int(line)))
        for file, line, message in diagnostics
    )


def _literal_hint(message: str) -> str | None:
    """The compiler only says that a plain value lacks a method."""
    if not (wanted := _PLAIN_VALUE.search(message)):
        return None
    literal = _LITERALS.get(wanted[1], "kw.Object, kw.List or kw.Map")
    return f"This may take an Output too, so a plain value is written as {literal}."
