"""The scripts of docs/how-to/ci.md, run as they are written."""

import json
import os
import sys
from pathlib import Path

import pytest
from support.commands import run
from support.languages import examples_in

from kubewright.api import list_stacks

SECTIONS = examples_in(Path(__file__).parents[2] / "docs/how-to/ci.md")
FILES = SECTIONS["A preview for each pull request"] | SECTIONS["Promotion between environments"]
GH = '#!/bin/sh\nif [ "$3" = 7 ]; then echo OPEN; else echo MERGED; fi\n'


@pytest.fixture
def script(tmp_path, kubeconfig):
    for name, text in (FILES | {"bin/gh": GH}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "bin/gh").chmod(0o755)
    path = os.pathsep.join([str(tmp_path / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])

    def run_script(name, code=0, **variables):
        return run(["sh", f"ci/{name}.sh"], kubeconfig, cwd=tmp_path, env={"PATH": path, **variables}, code=code)

    return run_script


def image(kubectl, namespace):
    web = json.loads(kubectl("get", "-n", namespace, "deployment/web", "-o", "json"))
    return web["spec"]["template"]["spec"]["containers"][0]["image"]


def test_a_preview_for_each_pull_request(script, kubectl, kubeconfig, tmp_path, request):
    def previews():
        stacks = list_stacks(tmp_path, all_namespaces=True, kubeconfig=kubeconfig)
        return [stack.stack for stack in stacks if stack.namespace.startswith("shop-pr-")]

    request.addfinalizer(lambda: kubectl("delete", "namespace", "shop-pr-7", "--wait=false", "--ignore-not-found"))
    (tmp_path / "kubewright.prod.yaml").write_text("namespace: shop-prod\n")
    script("preview-up", PR=7, COMMIT="1234567")
    script("preview-up", PR=8, COMMIT="12e4567")
    assert [image(kubectl, f"shop-pr-{number}") for number in (7, 8)] == [
        "example.com/shop:1234567",
        "example.com/shop:12e4567",
    ]
    script("preview-sweep")  # It runs preview-down.sh for the pull request that is merged.
    assert previews() == ["pr-7"]
    assert "Active" not in kubectl("get", "namespace", "shop-pr-8", "--ignore-not-found")


def test_promotion_between_environments(script, kubectl, tmp_path, request):
    request.addfinalizer(
        lambda: kubectl("delete", "namespaces", "shop-staging", "shop-prod", "--wait=false", "--ignore-not-found")
    )
    script("environments")
    script("stage", COMMIT="0123456")
    script("propose")
    assert "shop-prod" in (tmp_path / "plan.md").read_text()
    script("promote")
    assert image(kubectl, "shop-prod") == "example.com/shop:0123456"
    kubectl("set", "env", "-n", "shop-staging", "deployment/web", "DEBUG=1")
    assert "added by hand" in script("propose", code=2).stdout
