"""Fixtures for every area: a real control plane, and the real commands pointed at it."""

import os
import secrets
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support.commands import kubectl_for, kw_for
from support.languages import Workspace

from kubewright.sandbox.control import Sandbox
from kubewright.sandbox.settings import SandboxOptions
from kubewright.tools import programs

SHARED = "KUBEWRIGHT_TEST_FOLDER"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_configure(config):
    """Parallel workers inherit the folder of the control plane that they share."""
    if not hasattr(config, "workerinput"):
        folder = os.environ[SHARED] = tempfile.mkdtemp(prefix="kubewright-tests-")
        config.add_cleanup(lambda: shutil.rmtree(folder))
        config.add_cleanup(Sandbox(Path(folder, "shared")).down)


@pytest.fixture(scope="session", autouse=True)
def safe_environment(tmp_path_factory):
    """No test reaches the user's clusters, sandboxes or state, or a cloud's metadata service."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBEWRIGHT_CACHE_DIR", str(programs.cache_dir()))
        patch.setenv("KUBEWRIGHT_SANDBOX_DIR", str(home / "sandboxes"))
        patch.setenv("XDG_STATE_HOME", str(home / "state"))
        patch.setenv("KUBECONFIG", str(home / "no-kubeconfig"))
        patch.setenv("NO_GCE_CHECK", "true")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("CHECKPOINT_DISABLE", "1")
        patch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
        yield
    for directory in (home / "sandboxes").glob("*/"):
        Sandbox(directory).down()


@pytest.fixture(scope="session")
def kubeconfig(safe_environment):
    """The cluster that tests share, with webhook admission on."""
    if given := os.environ.get("KUBEWRIGHT_TEST_KUBECONFIG"):
        return Path(given).absolute()
    return Sandbox(Path(os.environ[SHARED], "shared")).up(SandboxOptions(webhooks=True))


@pytest.fixture
def new_sandbox():
    """Starts clusters for one test alone: `new_sandbox(controllers=False)` takes the fields of `SandboxOptions`."""
    sandboxes = []

    def start(**options):
        sandboxes.append(sandbox := Sandbox.named(f"private-{secrets.token_hex(4)}"))
        sandbox.up(SandboxOptions(**options))
        return sandbox

    yield start
    for sandbox in sandboxes:
        sandbox.down()


@pytest.fixture(scope="session")
def kubectl(kubeconfig):
    return kubectl_for(kubeconfig)


@pytest.fixture(scope="session")
def kw(kubeconfig):
    return kw_for(kubeconfig)


@pytest.fixture
def namespace(kubectl):
    name = f"test-{secrets.token_hex(4)}"
    kubectl("create", "namespace", name)
    yield name
    kubectl("delete", "namespace", name, "--wait=false", "--ignore-not-found")


@pytest.fixture(scope="session")
def workspace(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("languages"))


@pytest.fixture(scope="session")
def corpus():
    """Public manifests of real projects, which are kept outside the repository."""
    if not (folder := os.environ.get("KUBEWRIGHT_CORPUS")):
        pytest.skip("KUBEWRIGHT_CORPUS is not set")
    return Path(folder).absolute()
