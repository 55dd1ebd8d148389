"""Which of conda-forge's builds this machine can run."""

import sys
from collections.abc import Sequence
from functools import cache

from kubewright.tools.blocking_process import run_captured
from kubewright.tools.catalog import PinnedProgram


@cache
def runnable_platforms() -> tuple[str, ...]:
    """Return the conda platforms whose programs run here, the native one first."""
    if sys.platform != "darwin":
        from rattler import Subdir

        return (str(Subdir.current()),)
    # Ask the hardware, since an Intel build of Python under Rosetta reports an Intel Mac.
    if run_captured(["/usr/sbin/sysctl", "-n", "hw.optional.arm64"]).stdout.strip() != b"1":
        return ("osx-64",)
    has_rosetta = run_captured(["/usr/bin/arch", "-x86_64", "/usr/bin/true"]).returncode == 0
    return ("osx-arm64", "osx-64") if has_rosetta else ("osx-arm64",)


def choose_platform(program: PinnedProgram, runnable: Sequence[str]) -> str | None:
    """Return the first of the runnable platforms for which the program is built."""
    return next((name for name in runnable if program.platforms is None or name in program.platforms), None)
