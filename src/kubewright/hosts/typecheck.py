"""Checking a TypeScript program with the project's own compiler, if it has one, whenever a file has changed."""

import os
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from kubewright.graph.errors import KubewrightError, Problems, Source
from kubewright.hosts.places import cached, shown
from kubewright.tools import programs

_DIAGNOSTIC = re.compile(r"^(?:(\S.*?)\((\d+),\d+\): )?error (TS\d+: .*(?:\n .*)*)", re.MULTILINE)


def check_types(directory: Path, root: Path) -> None:
    compiler, settings = root / "node_modules/typescript/bin/tsc", directory / "tsconfig.json"
    if not (compiler.is_file() and settings.is_file()):
        return
    passed = cached("checked.json", directory)
    with suppress(OSError, msgspec.DecodeError):
        known = msgspec.json.decode(passed.read_bytes(), type=dict[str, tuple[int, int]])
        if _stamps(known) == known:
            return
    done = subprocess.run(
        [programs.find("node"), compiler, "--noEmit", "--listFiles", "--pretty", "false"],
        cwd=directory,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode != 0:
        raise _explain(done.stdout + done.stderr, directory)
    sources = [file for file in done.stdout.splitlines() if "/node_modules/" not in file]
    passed.write_bytes(msgspec.json.encode(_stamps([*sources, str(settings), str(root / "node_modules")])))


def _stamps(files: Iterable[str]) -> dict[str, tuple[int, int]]:
    return {file: ((stat := os.stat(file)).st_mtime_ns, stat.st_size) for file in files}


def _explain(printed: str, directory: Path) -> KubewrightError:
    errors = [
        KubewrightError(message, source=Source(shown(file, directory), int(line)) if file else None)
        for file, line, message in _DIAGNOSTIC.findall(printed)
    ]
    return Problems(errors) if errors else KubewrightError(f"tsc failed: {printed}", remedy="Run `npm install`.")
