"""Installs one pinned package from conda-forge."""

import asyncio
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import rattler
from filelock import FileLock
from rattler.exceptions import SolverError

from kubewright.graph.errors import KubewrightError
from kubewright.tools.catalog import PinnedProgram


class NotBuilt(KubewrightError):
    """conda-forge has no build of the program for this platform."""


def fetch(program: PinnedProgram, prefix: Path) -> None:
    """Install the package at `prefix` atomically, even if several runs fetch it at once or one is killed."""
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{prefix}.lock"):
        if prefix.exists():
            return
        print(f"Fetching {program.package} {program.version} from conda-forge (only once)...", file=sys.stderr)
        staging = Path(f"{prefix}.partial")
        shutil.rmtree(staging, ignore_errors=True)
        with ThreadPoolExecutor(1) as thread:  # The caller may be inside an event loop already.
            thread.submit(asyncio.run, _install(program, staging, prefix)).result()
        staging.rename(prefix)


async def _install(program: PinnedProgram, staging: Path, prefix: Path) -> None:
    downloads = prefix.parent / "downloads"
    wanted = f"{program.package} {program.version}"
    try:
        records = await rattler.solve(
            ["conda-forge"],
            [f"{program.package}=={program.version}"],
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, staging, cache_dir=downloads / "packages", alternative_target_prefix=prefix)
    except SolverError as error:
        remedy = "Install it yourself and put it on PATH." if program.minimum_version else None
        raise NotBuilt(f"conda-forge has no {wanted} for this platform", remedy=remedy) from error
    except Exception as error:  # rattler's errors share no other base.
        raise KubewrightError(
            f"cannot fetch {wanted} from conda-forge: {error}", remedy="Check the network and run the command again."
        ) from error
