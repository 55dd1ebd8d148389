import json
import subprocess
from contextlib import contextmanager
from os import environ

import pytest
from support.commands import KUBEWRIGHT, kw_for
from support.gke_server import StandIn
from support.waiting import eventually
from support.warm import Interpreters

WITH_GKE = Interpreters("providers.gke")


class Stack:
    """A project whose commands reach the stand-in, and have no kubeconfig."""

    def __init__(self, directory, gke):
        self.directory = directory
        self.gke = gke
        self.environment = dict(gke.environment)

    def declare(self, name="shop", **resources):
        program = {"name": name, "runtime": "yaml", "state": "file:state.json", "resources": resources}
        (self.directory / "kubewright.yaml").write_text(json.dumps(program, indent=1))

    def __call__(self, *args, code=0):
        kw = kw_for(self.directory / "no-kubeconfig", WITH_GKE)
        return kw(*args, cwd=self.directory, env=self.environment, code=code)

    def up(self, *args, code=0):
        """Returns the result, whose `started` has the operations that it started."""
        self.gke.log.clear()
        result = self("up", "--yes", *args, code=code)
        result.started = self.gke.started()
        return result

    def plan(self):
        """The actions, by kind and name."""
        return {f"{one['kind']} {one['name']}": one["action"] for one in self("plan", "--json").json["changes"]}

    @property
    def state(self):
        return self.directory / "state.json"

    @contextmanager
    def killed_during(self, operation_type):
        """`up` is killed while this operation runs, which it does until the block ends."""
        self.gke.log.clear()
        with self.gke.holding(operation_type):
            process = subprocess.Popen(
                [*KUBEWRIGHT, "up", "--yes"],
                cwd=self.directory,
                env=environ | self.environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
            )
            try:
                eventually(lambda: process.poll() is not None or operation_type in dict(self.gke.started()))
                assert process.poll() is None
            finally:
                process.kill()
                process.wait()
            yield


@pytest.fixture
def gke():
    with StandIn() as running:
        yield running


@pytest.fixture
def stack(tmp_path, gke):
    return Stack(tmp_path, gke)
