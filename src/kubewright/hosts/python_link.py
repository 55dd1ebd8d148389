"""Makes the SDK importable in a project's environment, for its type checkers, editors and tests.

The environment gets a link to this kubewright, not a copy, so it cannot fall behind. Runs need none of this.
"""

import subprocess
import sys
from pathlib import Path

import msgspec
from msgspec import Struct

import kubewright
from kubewright.graph.errors import KubewrightError, Source
from kubewright.hosts.python_launcher import OLDEST, too_old
from kubewright.hosts.virtualenv import interpreter
from kubewright.sdk.link import ENGINE_FILE, LINK_FOLDER
from kubewright.tools.blocking_process import run_captured

_INSPECT_SCRIPT = """
import json, sys, sysconfig
from importlib.util import find_spec
found = find_spec("kubewright")
print(json.dumps([sys.version_info[:2], sysconfig.get_path("purelib"), found and found.origin]))
"""


class _EnvironmentInfo(Struct, array_like=True):
    version: tuple[int, int]
    site_packages: str
    kubewright_file: str | None


def link_sdk(virtualenv: Path) -> Path | None:
    """Return the link, or None if the environment has a kubewright of its own, which is left alone."""
    info = _inspect(virtualenv)
    if info.version < OLDEST:
        failure = too_old(str(virtualenv), info.version)
        raise KubewrightError(failure["message"], remedy=failure["remedy"])
    folder = Path(info.site_packages, LINK_FOLDER)
    link = folder / "kubewright"
    if info.kubewright_file and Path(info.kubewright_file).parent != link:
        return None
    try:
        # A folder of its own keeps `pip install kubewright` from writing through the link.
        folder.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(Path(kubewright.__file__).parent.resolve(), target_is_directory=True)
        (folder / ENGINE_FILE).write_text(sys.executable, encoding="utf-8")
        folder.with_suffix(".pth").write_text(f"{LINK_FOLDER}\n", encoding="utf-8")
    except OSError as error:
        remedy = "Windows makes links only in Developer Mode." if sys.platform == "win32" else None
        raise KubewrightError(f"cannot write: {error.strerror}", remedy=remedy, source=Source(str(link))) from None
    return link


def _inspect(virtualenv: Path) -> _EnvironmentInfo:
    command = (interpreter(virtualenv), "-I", "-c", _INSPECT_SCRIPT)
    result = run_captured(command, stdin=subprocess.DEVNULL, encoding="utf-8", errors="replace")
    try:
        # What is installed there may print as it starts.
        return msgspec.json.decode(result.stdout.strip().rpartition("\n")[2], type=_EnvironmentInfo)
    except msgspec.DecodeError:
        raise KubewrightError(
            f"the environment's Python does not work: {result.stderr.strip()}",
            remedy="Recreate the virtual environment.",
            source=Source(str(virtualenv)),
        ) from None
