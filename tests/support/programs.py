"""Python projects on disk, and the type checkers that users run on them."""

import json
import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from textwrap import dedent

import pytest

from kubewright.tools import programs
from support.commands import run

AWKWARD_CRDS = Path(__file__).with_name("awkward-crds.yaml")
IMPORTS = """\
import kubewright as kw
from kubewright.k8s.apps import v1 as apps
from kubewright.k8s.core import v1 as core
"""


def write_project(directory, program, namespace="default"):
    """The program's own text starts on line 4."""
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "kubewright.yaml").write_text(f"name: shop\nruntime: python\nnamespace: {namespace}\n")
    (directory / "__main__.py").write_text(IMPORTS + dedent(program).lstrip("\n"), encoding="utf-8")
    return directory


def make_virtualenv(directory, python=sys.executable):
    """An environment with no package in it."""
    run([python, "-m", "venv", "--without-pip", directory], None)
    return directory


def other_python(is_wanted):
    """A Python of a wanted (major, minor) version, from pyenv or the system. Without one, the test is skipped."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    for python in [*sorted(pyenv.glob("versions/*/bin/python3.*"), reverse=True), *Path("/usr/bin").glob("python3.*")]:
        if (minor := re.fullmatch(r"python3\.(\d+)", python.name)) and is_wanted((3, int(minor[1]))):
            return python
    pytest.skip("this machine has no such Python")


def mypy(directory, *paths, python=sys.executable):
    """The lines of complaint."""
    cache = programs.cache_dir() / "mypy" if python == sys.executable else directory / ".mypy_cache"
    command = [sys.executable, "-m", "mypy", "--strict", "--no-error-summary", "--cache-dir", cache]
    command += ["--python-executable", python, *paths]
    done = run(command, None, cwd=directory, code=None)
    assert done.returncode in (0, 1) and not done.stderr, done.stdout + done.stderr
    return done.stdout.splitlines()


def pyright(directory, *paths, python=sys.executable):
    """The lines of complaint. The bundled checker is run directly, as its wrapper looks for updates."""
    script = Path(find_spec("pyright").origin).with_name("dist") / "index.js"
    command = [programs.find("node"), script, "--outputjson", "--pythonpath", python, *paths]
    found = json.loads(run(command, None, cwd=directory, code=None).stdout)
    assert found["summary"]["filesAnalyzed"]
    return [
        f"{Path(diagnostic['file']).name}:{diagnostic['range']['start']['line'] + 1}: {diagnostic['message']}"
        for diagnostic in found["generalDiagnostics"]
    ]
