"""The paths of a Go or TypeScript project, and of what is built from it."""

import hashlib
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from kubewright.graph.errors import KubewrightError
from kubewright.tools import programs

_SECONDS_KEPT = 14 * 24 * 60 * 60


def shown(file: str, directory: Path) -> str:
    """A path as people see it: relative to the project, if it lies there."""
    path = Path(os.path.normpath(directory / file))
    return (path.relative_to(directory) if path.is_relative_to(directory) else path).as_posix()


def nearest(name: str, directory: Path) -> Path | None:
    """The closest folder, from `directory` up, that holds a file of this name."""
    return next((folder for folder in (directory, *directory.parents) if (folder / name).is_file()), None)


def cached(name: str, directory: Path) -> Path:
    """A private place for something built from this project. A new project clears away those long unused."""
    builds = programs.cache_dir() / "builds"
    folder = builds / hashlib.sha256(bytes(directory)).hexdigest()[:24]
    try:
        if not folder.exists():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _prune(builds)
        os.utime(folder)
    except OSError as error:
        raise KubewrightError(
            f"cannot write to {builds}: {error.strerror}", remedy="Set KUBEWRIGHT_CACHE_DIR to another folder."
        ) from None
    return folder / name


def _prune(builds: Path) -> None:
    for folder in builds.iterdir():
        with suppress(OSError):  # Another run may be clearing it too.
            if folder.stat().st_mtime < time.time() - _SECONDS_KEPT:
                shutil.rmtree(folder)
