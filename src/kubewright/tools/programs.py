"""Finds a program: a suitable one on PATH, else the pinned version in the user's cache."""

import os
import re
import shutil
import zlib
from functools import cache
from pathlib import Path

from kubewright.graph.errors import KubewrightError
from kubewright.tools.catalog import PROGRAMS, Program

# Where conda packages put executables, on Unix and on Windows.
EXECUTABLE_FOLDERS = ("bin", "Library/bin", "Scripts", ".")


def cache_dir() -> Path:
    if chosen := os.environ.get("KUBEWRIGHT_CACHE_DIR"):
        return Path(chosen).absolute()
    from platformdirs import user_cache_path

    return user_cache_path("kubewright", appauthor=False)


@cache
def find(name: str) -> Path:
    program = PROGRAMS[name]
    try:
        return _on_path(name, program) or _pinned(name, program)
    except OSError as error:
        raise KubewrightError(
            f"cannot set up {name}: {error}", remedy="Set KUBEWRIGHT_CACHE_DIR to a folder that you can write to."
        ) from error


def _on_path(name: str, program: Program) -> Path | None:
    if program.oldest is None or not (found := shutil.which(name)):
        return None
    path = Path(found).absolute()
    return path if _version(path, program.probe) >= program.oldest else None


def _version(path: Path, probe: tuple[str, ...]) -> tuple[int, ...]:
    """Major and minor version, or () if the program prints none. Asked once for each build of the program."""
    stat = path.stat()
    note = cache_dir() / "versions" / f"{path.name}-{zlib.crc32(bytes(path))}-{stat.st_size}-{stat.st_mtime_ns}"
    if note.exists() and (known := _parse_version(note.read_bytes())):
        return known
    import subprocess

    try:
        printed = subprocess.run([path, *probe], capture_output=True, stdin=subprocess.DEVNULL, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ()
    note.parent.mkdir(parents=True, exist_ok=True)
    note.write_bytes(printed)
    return _parse_version(printed)


def _parse_version(printed: bytes) -> tuple[int, ...]:
    match = re.search(rb"(\d+)\.(\d+)", printed)
    return tuple(map(int, match.groups())) if match else ()


def _pinned(name: str, program: Program) -> Path:
    prefix = cache_dir() / "programs" / f"{program.package}-{program.version}"
    if not prefix.exists():
        from kubewright.tools.fetching import fetch

        fetch(program, prefix)
    if program.pattern:
        found = next((str(path) for path in prefix.glob(program.pattern) if _is_executable(path)), None)
    else:
        found = shutil.which(name, path=os.pathsep.join(str(prefix / folder) for folder in EXECUTABLE_FOLDERS))
    if found is None:
        raise KubewrightError(f"{name} is missing from {prefix}", remedy="Delete that folder to fetch it again.")
    return Path(found)


def _is_executable(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK)
