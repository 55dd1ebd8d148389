"""The recipes of docs/how-to, run as they are written."""

import json
import os
import sys
from pathlib import Path

import pytest
from support.commands import run
from support.pages import DOCS, code_blocks, first_block
from support.programs import write_project

from kubewright.api import RunFailed, Stack, list_stacks

FILES = {block.title: block.text for block in code_blocks(DOCS / "how-to/environments.md") if block.title}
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


@pytest.fixture
def recipe(tmp_path, kubeconfig, namespace):
    def stack_of(page, tag, edit=("", "")):
        write_project(tmp_path, first_block(DOCS / "how-to" / page, "python").replace(*edit), namespace)
        return Stack(tmp_path, kubeconfig=kubeconfig, config={"tag": tag})

    return stack_of


def actions(plan):
    return {change.kind: change.action for change in plan.changes}


def test_a_migration_runs_before_the_application_and_is_retried(recipe, kubectl, namespace):
    recipe("migrations.md", "1").up()
    failing = (
        '{"spec": {"restartPolicy"',
        '{"metadata": {"annotations": {"sandbox.kubewright.dev/fail": "exit"}}, "spec": {"restartPolicy"',
    )
    stack = recipe("migrations.md", "2", failing)
    with pytest.raises(RunFailed, match=r"Job .*migrate"):
        stack.up()
    assert image(kubectl, namespace) == "example.com/shop:1"
    assert actions(stack.plan()) == {"Job": "replace", "Deployment": "update"}

    stack = recipe("migrations.md", "2")
    stack.up(wait=False)
    assert image(kubectl, namespace) == "example.com/shop:2"
    assert stack.plan().is_empty
    assert stack.rollback(targets=["Deployment/web"], wait=False).done == {"update": 1}
    assert image(kubectl, namespace) == "example.com/shop:1"


def test_a_new_image_keeps_the_replicas_of_an_autoscaler(recipe, kubectl, namespace):
    recipe("autoscalers.md", "1").up(wait=False)
    kubectl("scale", "-n", namespace, "deployment/web", "--replicas=5")
    assert recipe("autoscalers.md", "2").up(wait=False).done == {"update": 1}
    assert kubectl("get", "-n", namespace, "deployment/web", "-o", "jsonpath={.spec.replicas}") == "5"
