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
from kubewright.tools.platforms import choose_platform, runnable_platforms


class NotBuilt(KubewrightError):
    """conda-forge has no build of the program that runs on this machine."""

    def __init__(self, program: PinnedProgram) -> None:
        remedy = None
        if oldest := program.minimum_version:
            remedy = f"Install version {oldest[0]}.{oldest[1]} or later yourself, and put it on PATH."
        platform = runnable_platforms()[0]
        super().__init__(f"conda-forge has no {program.package} {program.version} for {platform}", remedy=remedy)


def fetch(program: PinnedProgram, prefix: Path) -> None:
    """Install the package at `prefix` atomically, even if several runs fetch it at once or one is killed."""
    if (platform := choose_platform(program, runnable_platforms())) is None:
        raise NotBuilt(program)
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{prefix}.lock"):
        if prefix.exists():
            return
        print(f"Fetching {program.package} {program.version} from conda-forge (only once)...", file=sys.stderr)
        staging = Path(f"{prefix}.partial")
        shutil.rmtree(staging, ignore_errors=True)
        with ThreadPoolExecutor(1) as thread:  # The caller may be inside an event loop already.
            thread.submit(asyncio.run, _install(program, platform, staging, prefix)).result()
        staging.rename(prefix)


async def _install(program: PinnedProgram, platform: str, staging: Path, prefix: Path) -> None:
    downloads, subdir = prefix.parent / "downloads", rattler.Subdir(platform)
    try:
        records = await rattler.solve(
            ["conda-forge"],
            [f"{program.package}=={program.version}"],
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            platforms=[subdir, "noarch"],
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records, staging, cache_dir=downloads / "packages", platform=subdir, alternative_target_prefix=prefix
        )
    except SolverError as error:
        raise NotBuilt(program) from error
    except Exception as error:  # rattler's errors share no other base.
        wanted = f"{program.package} {program.version}"
        raise KubewrightError(
            f"cannot fetch {wanted} from conda-forge: {error}", remedy="Check the network and run the command again."
        ) from error
