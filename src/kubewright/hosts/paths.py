"""Finds the files of a Go or TypeScript project, and the cache for what is built from it."""

import hashlib
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from kubewright.graph.errors import KubewrightError
from kubewright.tools import programs

_MAX_UNUSED_SECONDS = 14 * 24 * 60 * 60


def display_path(file: str, directory: Path) -> str:
    """Return a path for use in messages. It is relative to the project if it is inside it."""
    path = Path(os.path.normpath(directory / file))
    return (path.relative_to(directory) if path.is_relative_to(directory) else path).as_posix()


def nearest(name: str, directory: Path) -> Path | None:
    """Return the closest folder, from `directory` upwards, that holds a file of this name."""
    return next((folder for folder in (directory, *directory.parents) if (folder / name).is_file()), None)


def cache_path(name: str, directory: Path) -> Path:
    """Return a path in this project's private build cache.

    Adding a project also deletes caches that are long unused.
    """
    builds = programs.cache_dir() / "builds"
    folder = builds / hashlib.sha256(bytes(directory)).hexdigest()[:24]
    try:
        if not folder.exists():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _delete_unused(builds)
        os.utime(folder)
    except OSError as error:
        raise KubewrightError(
            f"cannot write to {builds}: {error.strerror}", remedy="Set KUBEWRIGHT_CACHE_DIR to another folder."
        ) from None
    return folder / name


def _delete_unused(builds: Path) -> None:
    for folder in builds.iterdir():
        with suppress(OSError):  # Another run may be clearing it too.
            if folder.stat().st_mtime < time.time() - _MAX_UNUSED_SECONDS:
                shutil.rmtree(folder)
