"""Plans of real objects, policies, and what is printed when there is no plan."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest
from support.programs import write_project
from support.stacks import (
    claim,
    config_map,
    deployment,
    events_of,
    kubeconfig_with_rights,
    service,
    thing,
)

from kubewright.api import Inputs, KubewrightError, PlanRefused, RunFailed, Stack
from kubewright.cli.views.documents import plan_json
from kubewright.engine.plan.highlights.rbac import uncovered
from scripts import dev_programs

ROOT = Path(__file__).parents[2]
REVIEW = ROOT / "docs/how-to/review.md"
RBAC = "rbac.authorization.k8s.io/v1"
RECORD = "sh -c 'cat >> seen.jsonl; echo >> seen.jsonl'"


def refusing(word):
    return ["sh", "-c", f"if grep -q '{word}'; then echo 'no {word}, please'; exit 3; fi"]


def seen(folder):
    return [json.loads(line) for line in (folder / "seen.jsonl").read_text().splitlines()]


@pytest.fixture
def api(stack, kubeconfig):
    def opened(*policies, **more):
        given = {"project": "shop", "namespace": stack.namespace, "inputs": Inputs(files=["app.yaml"])}
        return Stack(stack.folder, kubeconfig=kubeconfig, policies=policies, **given, **more)

    return opened


def admin_binding(namespace):
    role_ref = {"kind": "ClusterRole", "name": "cluster-admin"}
    subjects = [{"kind": "ServiceAccount", "name": "web", "namespace": namespace}]
    return thing(RBAC, "ClusterRoleBinding", namespace, roleRef=role_ref, subjects=subjects)


def test_a_plan_has_highlights_and_manifests_and_a_policy_reads_the_same(stack, api):
    stack.write(deployment("web"), service("web"), config_map("old", {"labels": {"team": "a"}}))
    api().up(wait=False)
    stack.kubectl("annotate", "deployment/web", "theirs=not-declared")
    web = deployment("web", {"namespace": stack.namespace}, image="nginx:2")
    stack.write(web, service("web", type="LoadBalancer"), admin_binding(stack.namespace))
    document = stack.plan("--json", "--policy", RECORD).json
    assert seen(stack.folder) == [document]
    changes = {change["kind"]: change for change in document["changes"]}
    assert {kind: [found["topic"] for found in change["highlights"]] for kind, change in changes.items()} == {
        "Deployment": ["image", "restart"],
        "Service": ["exposure"],
        "ClusterRoleBinding": ["rbac"],
        "ConfigMap": ["delete"],
    }
    assert changes["Deployment"]["manifest"] == web
    assert changes["ConfigMap"]["manifest"]["metadata"]["labels"]["team"] == "a"
    assert "data" not in changes["ConfigMap"]["manifest"]


def test_the_documented_json(stack, api):
    documented = re.search(r"```json\n(.*?)```", REVIEW.read_text(), re.DOTALL)[1]
    plain = thing("v1", "Service", "web", spec={"ports": [{"port": 80}]})
    stack.write(plain)
    api().up(wait=False)
    plain["spec"]["externalIPs"] = ["192.0.2.1"]
    stack.write(plain)
    assert json.loads(plan_json(api().plan())) == json.loads(documented.replace('"shop"', f'"{stack.namespace}"'))


def test_a_refused_plan_is_shown_and_neither_saved_nor_applied(stack):
    stack.write(deployment("web", image="nginx"), admin_binding(stack.namespace))
    example = ["--policy", shlex.join([sys.executable, str(ROOT / "examples/policies/check.py")])]
    planned = stack.plan("--markdown", "--out", "plan.json", "--detailed-exitcode", *example, code=1)
    assert "A policy refuses this plan" in planned.stdout and "+ Deployment" in planned.stdout
    assert "| Deployment web: the image nginx has no fixed tag" in planned.stdout
    assert not (stack.folder / "plan.json").exists()
    events = events_of(stack.up("--json", *example, code=1))
    assert [event["event"] for event in events] == ["planned", "error"]
    assert f"ClusterRoleBinding {stack.namespace}: it grants cluster-admin" in events[1]["message"]
    assert stack.live("deployment/web") is None
    stack.write(deployment("web", image="nginx:1")).plan(*example)


def test_every_policy_is_asked_and_what_a_passing_one_says_is_a_note(stack, api):
    stack.write(config_map("a"))
    with pytest.raises(PlanRefused) as refused:
        api(refusing("ConfigMap"), "echo careful", "false").plan()
    assert [error.message.split("(exit code ")[1] for error in refused.value.errors] == [
        "3)\n  | no ConfigMap, please",
        "1)",
    ]
    assert refused.value.plan.notes[-1] == "the policy `echo careful` lets this plan pass, and says:\ncareful"


@pytest.mark.parametrize(
    ("policy", "why"),
    [
        ("./missing", "cannot be started: No such file"),
        ("./app.yaml", "cannot be started: Permission denied"),
        ("sh -c 'kill -9 $$'", "refuses this plan"),
        ("sh -c 'sleep 100; true'", "did not finish within 0.5s"),
        ("true && false", "do not run in a shell"),
        ("", "is empty"),
        ("sh -c '", "not a valid command"),
    ],
)
def test_a_policy_that_gives_no_verdict_refuses(stack, api, policy, why):
    stack.write(config_map("a"))
    with pytest.raises(KubewrightError, match=why):
        api(policy).up(timeout=0.5 if "sleep" in policy else None)
    assert stack.live("configmap/a") is None


def test_the_projects_policies_judge_late_plans_and_destroy(stack, kubeconfig):
    program = """
        service = core.Service("db", spec={"ports": [{"port": 80}]})
        core.ConfigMap("late", data={"address": service.spec.cluster_ip, "word": "forbidden"})
    """
    project = write_project(stack.folder, program, stack.namespace) / "kubewright.yaml"
    policies = [RECORD, refusing("forbidden"), refusing('"action":"delete"')]
    project.write_text(f"{project.read_text()}policies:\n" + "".join(f"- {json.dumps(item)}\n" for item in policies))
    shop = Stack(stack.folder, kubeconfig=kubeconfig)
    with pytest.raises(KubewrightError, match=r"(?s)kubewright.yaml:6: the policy .* no forbidden, please"):
        shop.up()
    assert stack.live("service/db") and stack.live("configmap/late") is None
    with pytest.raises(KubewrightError, match=r"kubewright.yaml:7: the policy"):
        shop.destroy()
    assert stack.live("service/db")
    actions = [[change["action"] for change in plan["changes"]] for plan in seen(stack.folder)]
    assert actions == [["create", "deferred"], ["create"], ["delete"]]


def test_a_policy_judges_a_rollback(stack, api):
    for word in ("forbidden", "fine"):
        stack.write(config_map("settings", word=word))
        api().up()
    with pytest.raises(KubewrightError, match="no forbidden, please"):
        api(refusing("forbidden")).rollback()
    assert stack.live("configmap/settings")["data"] == {"word": "fine"}


def test_a_policy_does_not_keep_a_failed_run_from_being_undone(stack, api):
    stack.write(config_map("settings", word="forbidden"))
    api().up()
    failing = deployment("web", annotations={"sandbox.kubewright.dev/fail": "exit"})
    stack.write(config_map("settings", word="fine"), failing)
    with pytest.raises(RunFailed):
        api(refusing('"word":"forbidden"'), refusing('"action":"delete"')).up(rollback_on_failure=True, timeout=1)
    assert stack.live("configmap/settings")["data"] == {"word": "forbidden"}
    assert stack.live("deployment/web") is None


def test_a_failure_to_plan_is_printed_in_the_form_that_was_asked_for(stack):
    stack.write(service("web", type="Wrong"))
    failed = stack.plan("--json", code=1)
    (error,) = failed.json["errors"]
    assert (error["subject"], error["source"]["file"]) == (f"Service {stack.namespace}/web", "app.yaml")
    assert "Wrong" in error["message"] and error["message"] in failed.stderr
    comment = stack.plan("--markdown", code=1).stdout
    assert comment.startswith("### Planning failed") and error["message"] in comment


def rule(verbs, resources, groups="", names=""):
    return {"verbs": [verbs], "resources": [resources], "apiGroups": [groups], "resourceNames": names.split()}


@pytest.mark.slow
def test_a_right_is_new_where_the_server_calls_it_an_escalation(stack, kubeconfig):
    """The server lets a user create only a Role that the user's own rules cover."""
    user = kubeconfig_with_rights(stack, kubeconfig, ["deletecollection"])
    held = [
        rule("create", "roles", "rbac.authorization.k8s.io"),
        *(rule("get", "pods"), rule("*", "secrets", names="a b"), rule("patch", "*/scale", "apps")),
        *(rule("list", "*", "batch"), rule("watch", "jobs", "*")),
    ]
    stack.kubectl("patch", "role", user.stem, "--type=merge", "--patch", json.dumps({"rules": held}))
    wanted = [
        *(rule("get", "pods", names="x"), rule("get", "pods/log"), rule("*", "pods"), rule("get", "*")),
        *(rule("get", "secrets"), rule("delete", "secrets", names="b"), rule("get", "secrets", names="b c")),
        *(rule("patch", "deployments/scale", "apps"), rule("patch", "deployments", "apps"), rule("patch", "*/scale")),
        *(rule("list", "jobs/status", "batch"), rule("list", "jobs", "*"), rule("watch", "jobs", "other.io")),
    ]
    roles = [thing(RBAC, "Role", f"r{index}", rules=[item]) for index, item in enumerate(wanted)]
    listed = {"apiVersion": "v1", "kind": "List", "items": roles}
    created = stack.kubectl("create", "--kubeconfig", user, "-o", "name", "-f", "-", input=listed, code=1)
    covered = [index for index, item in enumerate(wanted) if not uncovered(held, [item])]
    assert covered == list(map(int, re.findall(r"/r(\d+)", created))) == [0, 5, 7, 10, 12]


@pytest.mark.slow
def test_the_conftest_example(stack, api):
    documented = re.search(r'--policy "conftest (.*)"', REVIEW.read_text())[1]
    policy = [str(dev_programs.find("conftest")), *shlex.split(documented.replace("examples/", f"{ROOT}/examples/"))]
    stack.write(deployment("web"))
    with pytest.raises(PlanRefused, match="Deployment web: the container app has no memory limit"):
        api(policy).plan()
    stack.write(deployment("web", resources={"limits": {"memory": "1Gi"}}))
    assert not any("policy" in note for note in api(policy).plan().notes)
    stack.write(claim("data"))
    api(policy, stack="prod").up(wait=False)
    with pytest.raises(KubewrightError, match="the claim data may not be deleted in production"):
        api(policy, stack="prod").destroy(allow_data_loss=True)
