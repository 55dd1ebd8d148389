"""Finds a program: a suitable one on PATH, else the pinned version in the user's cache."""

import os
import re
import shutil
import zlib
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from kubewright.graph.errors import KubewrightError
from kubewright.tools.catalog import PROGRAMS, PinnedProgram

# These are the folders in which conda packages put executables, on Unix and on Windows.
EXECUTABLE_FOLDERS = ("bin", "Library/bin", "Scripts", ".")


def cache_dir() -> Path:
    if configured := os.environ.get("KUBEWRIGHT_CACHE_DIR"):
        return Path(configured).absolute()
    from platformdirs import user_cache_path

    return user_cache_path("kubewright", appauthor=False)


@cache
def find(name: str, version: str | None = None) -> Path:
    """Return the program's path. `version` takes the place of the pinned one."""
    program = replace(PROGRAMS[name], version=version) if version else PROGRAMS[name]
    try:
        return _on_path(name, program) or _pinned(name, program)
    except OSError as error:
        raise KubewrightError(
            f"cannot set up {name}: {error}", remedy="Set KUBEWRIGHT_CACHE_DIR to a folder that you can write to."
        ) from error


def _on_path(name: str, program: PinnedProgram) -> Path | None:
    if program.minimum_version is None or not (found := shutil.which(name)):
        return None
    path = Path(found).absolute()
    return path if _version(path, program.version_arguments) >= program.minimum_version else None


def _version(path: Path, version_arguments: tuple[str, ...]) -> tuple[int, ...]:
    """Return the major and minor version, or () if the program prints none. The answer is cached for each binary."""
    stat = path.stat()
    binary_id = f"{path.name}-{zlib.crc32(bytes(path))}-{stat.st_size}-{stat.st_mtime_ns}"
    cache_file = cache_dir() / "versions" / binary_id
    if cache_file.exists() and (cached_version := _parse_version(cache_file.read_bytes())):
        return cached_version
    import subprocess

    from kubewright.tools.blocking_process import run_captured

    try:
        command = [str(path), *version_arguments]
        output = run_captured(command, stdin=subprocess.DEVNULL, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ()
    cache_file.parent.mkdir(parents=True, exist_ok=True)
    cache_file.write_bytes(output)
    return _parse_version(output)


def _parse_version(output: bytes) -> tuple[int, ...]:
    match = re.search(rb"(\d+)\.(\d+)", output)
    return tuple(map(int, match.groups())) if match else ()


def _pinned(name: str, program: PinnedProgram) -> Path:
    prefix = cache_dir() / "programs" / f"{program.package}-{program.version}"
    if not prefix.exists():
        from kubewright.tools.installer import fetch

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
