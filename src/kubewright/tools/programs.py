"""Finds a program: a suitable one on PATH, or else the pinned version in the user's cache."""

import os
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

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
def find(name: str) -> Path:
    """Return the path of a program of the catalog."""
    return find_or_fetch(name, PROGRAMS[name])


def version_found(name: str) -> tuple[int, ...]:
    """The major and minor version of the program that `find` returns."""
    return version_of(find(name), PROGRAMS[name].version_arguments)


def find_or_fetch(name: str, program: PinnedProgram) -> Path:
    if program.minimum_version and (found := shutil.which(name)):
        path = Path(found).absolute()
        if version_of(path, program.version_arguments) >= program.minimum_version:
            return path
    return pinned(name, program)


def pinned(name: str, program: PinnedProgram) -> Path:
    """Return the path of the pinned version, whatever is on PATH."""
    prefix = install(program)
    found = shutil.which(name, path=os.pathsep.join(str(prefix / folder) for folder in EXECUTABLE_FOLDERS))
    if found is None:
        raise KubewrightError(f"{name} is missing from {prefix}", remedy="Delete that folder to fetch it again.")
    return Path(found)


def is_installed(program: PinnedProgram) -> bool:
    with _cache_errors():
        return _prefix(program).exists()


def install(program: PinnedProgram) -> Path:
    """Fetch the package unless the cache has it, and return its folder."""
    if not is_installed(program):
        from kubewright.tools.installer import fetch

        with _cache_errors():
            fetch(program, _prefix(program))
    return _prefix(program)


def version_of(path: Path, version_arguments: tuple[str, ...]) -> tuple[int, ...]:
    """Return the major and minor version, or () if the program prints none. The answer is cached for each binary."""
    stat = path.stat()
    binary_id = f"{path.name}-{zlib.crc32(bytes(path))}-{stat.st_size}-{stat.st_mtime_ns}"
    cache_file = cache_dir() / "versions" / binary_id
    with _cache_errors():
        if cache_file.exists() and (cached_version := parse_version(cache_file.read_bytes())):
            return cached_version
    import subprocess

    from kubewright.tools.blocking_process import run_captured

    try:
        command = [str(path), *version_arguments]
        output = run_captured(command, stdin=subprocess.DEVNULL, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ()
    with _cache_errors():
        cache_file.parent.mkdir(parents=True, exist_ok=True)
        cache_file.write_bytes(output)
    return parse_version(output)


def parse_version(output: bytes) -> tuple[int, ...]:
    match = re.search(rb"(\d+)\.(\d+)", output)
    return tuple(map(int, match.groups())) if match else ()


def _prefix(program: PinnedProgram) -> Path:
    return cache_dir() / "programs" / f"{program.package}-{program.version}"


@contextmanager
def _cache_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise KubewrightError(
            f"cannot use the cache of programs: {error}",
            remedy="Set KUBEWRIGHT_CACHE_DIR to a folder that you can write to.",
        ) from error
