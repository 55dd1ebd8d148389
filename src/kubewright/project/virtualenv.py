"""Finds a Python project's virtual environment."""

import os
from pathlib import Path

from kubewright.manifest.lines import Located
from kubewright.project.fields import check_keys, field

DEFAULT_VIRTUALENV = ".venv"
_OPTIONS = ("virtualenv", "toolchain", "typechecker")
"""These are Pulumi's options for Python."""


def find_virtualenv(file: Located, directory: Path, main: str) -> Path | None:
    """Return the environment that the project file names, or else the .venv beside the program or that file.

    It may be missing or broken. Only a command that runs the program reports that.
    """
    options = {}
    if isinstance(runtime := file.value["runtime"], dict):
        check_keys(file, runtime, ("name", "options"))
        options = field(file, runtime, "options", dict)
        check_keys(file, options, _OPTIONS, "option")
    if named := field(file, options, "virtualenv", str):
        return directory / str(named).replace("\\", "/")
    found = next(filter(os.path.lexists, (directory / main / DEFAULT_VIRTUALENV, directory / DEFAULT_VIRTUALENV)), None)
    # These tools always use an environment, so the program must not run without one.
    is_required = options.get("toolchain") in ("uv", "poetry")
    return found or (directory / DEFAULT_VIRTUALENV if is_required else None)
