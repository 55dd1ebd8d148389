"""Running real commands against a cluster."""

import json
import os
import subprocess

import pytest

from kubewright.tools import programs
from scripts import dev_programs
from support.warm import KUBEWRIGHT, WARM


class Result(subprocess.CompletedProcess):
    @property
    def json(self):
        return json.loads(self.stdout)


def run(command, kubeconfig, *, cwd=None, input=None, env=None, code=0, runner=subprocess):
    """Run a command and assert its exit code, unless `code` is None. An `env` value of None unsets the variable."""
    variables = {**os.environ, "KUBECONFIG": kubeconfig, **(env or {})}
    done = runner.run(
        [str(word) for word in command],
        cwd=cwd,
        input=input or "",
        env={name: str(value) for name, value in variables.items() if value is not None},
        capture_output=True,
        encoding="utf-8",
    )
    assert code in (None, done.returncode), f"{done.args} exited {done.returncode}\n{done.stdout}\n{done.stderr}"
    return Result(done.args, done.returncode, done.stdout, done.stderr)


def kw_for(kubeconfig, runner=subprocess):
    def kw(*args, **options):
        return run([*KUBEWRIGHT, *args], kubeconfig, runner=runner, **options)

    return kw


@pytest.fixture(scope="session", name="kw")
def warm_kw(kubeconfig):
    """Import it into a conftest.py whose tests are not about start-up."""
    return kw_for(kubeconfig, WARM)


def kubectl_for(kubeconfig):
    def kubectl(*args, input=None, code=0):
        """Returns stdout. `input` is text, or an object to send as JSON."""
        text = json.dumps(input) if isinstance(input, dict) else input
        command = [dev_programs.find("kubectl"), "--cache-dir", programs.cache_dir() / "kubectl", *args]
        return run(command, kubeconfig, input=text, code=code).stdout

    return kubectl
