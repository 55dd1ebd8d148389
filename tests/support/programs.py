"""Python projects on disk, and the type checkers that users run on them."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path
from textwrap import dedent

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


def mypy(directory, *paths):
    """The lines of complaint."""
    cache = programs.cache_dir() / "mypy"
    command = [sys.executable, "-m", "mypy", "--strict", "--no-error-summary", "--cache-dir", cache, *paths]
    done = run(command, None, cwd=directory, code=None)
    assert done.returncode in (0, 1) and not done.stderr, done.stdout + done.stderr
    return done.stdout.splitlines()


def pyright(directory, *paths):
    """The lines of complaint. The bundled checker is run directly, as its wrapper looks for updates."""
    script = Path(find_spec("pyright").origin).with_name("dist") / "index.js"
    command = [programs.find("node"), script, "--outputjson", "--pythonpath", sys.executable, *paths]
    found = json.loads(run(command, None, cwd=directory, code=None).stdout)
    assert found["summary"]["filesAnalyzed"]
    return [
        f"{Path(diagnostic['file']).name}:{diagnostic['range']['start']['line'] + 1}: {diagnostic['message']}"
        for diagnostic in found["generalDiagnostics"]
    ]
