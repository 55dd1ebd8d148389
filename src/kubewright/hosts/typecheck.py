"""Type-checks a TypeScript program with the project's own compiler, if it has one, whenever a file has changed."""

import os
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from kubewright.graph.errors import KubewrightError, Problems, Source
from kubewright.hosts.paths import cache_path, display_path
from kubewright.tools import programs
from kubewright.tools.blocking_process import run_captured

_DIAGNOSTIC = re.compile(r"^(?:(\S.*?)\((\d+),\d+\): )?error (TS\d+: .*(?:\n .*)*)", re.MULTILINE)


def check_types(directory: Path, root: Path) -> None:
    compiler, tsconfig = root / "node_modules/typescript/bin/tsc", directory / "tsconfig.json"
    if not (compiler.is_file() and tsconfig.is_file()):
        return
    last_success = cache_path("checked.json", directory)
    with suppress(OSError, msgspec.DecodeError):
        checked_files = msgspec.json.decode(last_success.read_bytes(), type=dict[str, tuple[int, int]])
        if _file_stamps(checked_files) == checked_files:
            return
    result = run_captured(
        [programs.find("node"), compiler, "--noEmit", "--listFiles", "--pretty", "false"],
        cwd=directory,
        stdin=subprocess.DEVNULL,
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode != 0:
        raise _compiler_error(result.stdout + result.stderr, directory)
    sources = [file for file in result.stdout.splitlines() if "/node_modules/" not in file]
    last_success.write_bytes(msgspec.json.encode(_file_stamps([*sources, str(tsconfig), str(root / "node_modules")])))


def _file_stamps(files: Iterable[str]) -> dict[str, tuple[int, int]]:
    return {file: ((stat := os.stat(file)).st_mtime_ns, stat.st_size) for file in files}


def _compiler_error(output: str, directory: Path) -> KubewrightError:
    errors = [
        KubewrightError(message, source=Source(display_path(file, directory), int(line)) if file else None)
        for file, line, message in _DIAGNOSTIC.findall(output)
    ]
    return Problems(errors) if errors else KubewrightError(f"tsc failed: {output}", remedy="Run `npm install`.")
