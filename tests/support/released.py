"""Running the code of the first release, to see that what it deployed is taken up."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.commands import run

RELEASE = "cc4620a"
REPOSITORY = Path(__file__).parents[2]


def released_environment(folder, kubeconfig):
    """Unpack it into the folder, and return the variables that make a command run it."""
    git = ["git", "-C", REPOSITORY]
    if subprocess.run([*git, "cat-file", "-e", f"{RELEASE}^{{commit}}"], capture_output=True).returncode:
        pytest.skip(f"this checkout lacks commit {RELEASE}, as a shallow clone or an archive does")
    subprocess.run([*git, "archive", "--output", folder / "released.tar", RELEASE, "src", "sdk"], check=True)
    subprocess.run(["tar", "-xf", "released.tar"], cwd=folder, check=True)
    variables = {"PYTHONPATH": folder / "src", "PYTHONDONTWRITEBYTECODE": None}
    where = [sys.executable, "-P", "-c", "import kubewright; print(kubewright.__file__)"]
    assert run(where, kubeconfig, env=variables).stdout.startswith(str(folder / "src"))
    return variables
