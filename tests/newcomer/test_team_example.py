"""The example of a platform and an application, run by a kubewright that is installed apart from both."""

import base64
import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from cryptography import x509
from support.commands import run
from support.programs import make_virtualenv

from kubewright.sandbox.control import Sandbox

ROOT = Path(__file__).parents[2]
PINNED = {"PIP_CONSTRAINT": ROOT / "constraints.txt", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}


@pytest.fixture
def team(tmp_path):
    return shutil.copytree(ROOT / "examples/team", tmp_path / "team", ignore=shutil.ignore_patterns(".venv"))


def test_both_stacks_deploy_and_the_second_plan_is_empty(team, kw, kubectl):
    def data(namespace, name):
        return json.loads(kubectl("get", name, "-n", namespace, "-o", "json"))["data"]

    # This is quicker than the README's way, which builds both packages.
    python = make_virtualenv(team / "catalog/.venv") / "bin/python"
    run(
        [sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", "jinja2", "pytest"],
        None,
        env=PINNED,
    )
    (next(team.glob("catalog/.venv/lib/*/site-packages")) / "components.pth").write_text(str(team / "components"))
    kw("sdk", cwd=team / "catalog")
    assert "4 passed" in run([python, "-m", "pytest"], None, cwd=team / "catalog").stdout

    projects = [("-C", team / name, "--stack", "dev") for name in ("platform", "catalog")]
    try:
        shown = "".join(kw("up", "--yes", "--json", *project).stdout for project in projects)
        assert [kw("plan", "--json", *project).json["changes"] for project in projects] == [[], []]
        authority = data("platform-dev", "configmap/trusted-authority")["ca.crt"].encode()
        certificate = base64.b64decode(data("catalog-dev", "secret/catalog-tls")["tls.crt"])
        x509.load_pem_x509_certificate(certificate).verify_directly_issued_by(x509.load_pem_x509_certificate(authority))
        password = base64.b64decode(data("catalog-dev", "secret/database")["password"]).decode()
        assert len(password) == 32 and password not in shown and "PRIVATE KEY" not in shown
        events = [(event["event"], event.get("kind")) for event in map(json.loads, shown.splitlines())]
        assert events.index(("done", "StatefulSet")) < events.index(("started", "Job"))
        assert events.index(("done", "Job")) < events.index(("started", "Deployment"))
    finally:
        kubectl("delete", "namespace", "platform-dev", "catalog-dev", "--wait=false", "--ignore-not-found")
        kubectl("delete", "priorityclass", "applications-dev", "--ignore-not-found")


@pytest.mark.slow
def test_the_readme_runs_as_typed(team, tmp_path):
    script = "".join(re.findall(r"^```sh\n(.*?)^```", (team / "README.md").read_text(), re.MULTILINE | re.DOTALL))
    script = re.sub(r"kubewright (up|destroy)", r"\g<0> --yes", script)  # Nobody is there to agree.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = PINNED | {"PATH": path, "KUBEWRIGHT_SANDBOX_DIR": tmp_path}
    try:
        shown = run(["bash", "-ec", script], None, cwd=team, env=variables).stdout
    finally:
        Sandbox(tmp_path / "default").down()
    assert "No changes. 12 objects unchanged." in shown and "https://catalog.dev.example.com/products\n" in shown
