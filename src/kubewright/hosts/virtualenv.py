"""A Python project's own environment."""

import os
import sys
from pathlib import Path

from kubewright.graph.errors import KubewrightError, Source

_PYTHON = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"


def interpreter(virtualenv: Path) -> Path:
    python = virtualenv / _PYTHON
    if not virtualenv.exists():
        problem = "the project's environment does not exist"
    elif not ((virtualenv / "pyvenv.cfg").is_file() or (virtualenv / "conda-meta").is_dir()):
        problem = "this is not a virtual environment: it has no pyvenv.cfg"
    elif not (python.is_file() and os.access(python, os.X_OK)):
        problem = f"the project's environment is broken: its {_PYTHON} is missing or cannot be run"
    else:
        return python
    raise KubewrightError(
        problem,
        remedy="Create it with `python3 -m venv` or `uv sync` and install the program's libraries, "
        "or name another as runtime.options.virtualenv in the project file.",
        source=Source(str(virtualenv)),
    )


def activated(virtualenv: Path) -> dict[str, str]:
    """Return the variables of a shell in which the environment is active, so that the program finds its commands."""
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONHOME"}
    path = os.pathsep.join([str((virtualenv / _PYTHON).parent), *os.get_exec_path()])
    return variables | {"VIRTUAL_ENV": str(virtualenv), "PATH": path}
