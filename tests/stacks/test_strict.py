"""--strict, judged by what kubectl adds to live objects."""

import json

import pytest
from support.charts import write_chart
from support.stacks import config_map, deployment, kubeconfig_with_rights, pod_template, service, thing

from kubewright.api import Inputs, KubewrightError

SIDECAR = {"spec": {"template": {"spec": {"containers": [{"name": "debug", "image": "busybox"}]}}}}


def patch(stack, name, body, *options):
    stack.kubectl("patch", name, "-p", json.dumps(body), *options)


def drift(stack, **options):
    return {status.key.name: status.drift for status in stack.api.status(**options) if status.drift}


def content(stack, name):
    live = stack.live(name)
    return (
        live["metadata"]["labels"],
        live["metadata"].get("annotations", {}).get("note"),
        live.get("spec"),
        live.get("data"),
    )


def assert_settled(stack):
    assert stack.changes(strict=True) == {} == drift(stack, strict=True)


def test_what_kubectl_added_goes_and_each_removal_is_shown(stack, tmp_path):
    names = "deployment/web", "service/front", "secret/login"
    web = deployment("web", env=[{"name": "MODE", "value": "a"}])
    stack.write(web, service("front"), thing("v1", "Secret", "login", stringData={"user": "shop"})).up()
    before = [content(stack, name) for name in names]
    stack.kubectl("label", "deployment/web", "team=ops")
    stack.kubectl("annotate", "deployment/web", "note=hi")
    stack.kubectl("set", "env", "deployment/web", "DEBUG=1")
    stack.kubectl("set", "resources", "deployment/web", "--limits=cpu=1")
    patch(stack, "deployment/web", SIDECAR)
    patch(stack, "secret/login", {"stringData": {"extra": "hand-made-secret"}})
    stack.kubectl("apply", "-f-", input=service("front", type="NodePort"))
    assert stack.changes() == {} == drift(stack)
    assert drift(stack, strict=True).keys() == {"web", "front", "login"}

    changes = stack.changes(strict=True)
    assert {field.path: field.drift for field in changes["Deployment/web"].diff} == {
        "metadata.labels.team": "kubectl-label",
        "metadata.annotations.note": "kubectl-annotate",
        "spec.template.spec.containers[name=app].env[name=DEBUG]": "kubectl-set",
        "spec.template.spec.containers[name=app].resources.limits": "kubectl-set",
        "spec.template.spec.containers[name=debug]": "kubectl-patch",
    }
    assert "hand-made-secret" not in repr(changes) and "aGFuZC1tYWRl" not in repr(changes)
    stack.api.plan(strict=True, save_to=tmp_path / "plan.json")
    stack.up(saved_plan=tmp_path / "plan.json")
    assert [content(stack, name) for name in names] == before
    assert_settled(stack)


def test_what_is_not_a_persons_addition_stays(stack):
    stack.write(deployment("web")).up()
    patch(stack, "deployment/web", SIDECAR, "--field-manager=injector")
    stack.kubectl("set", "image", "deployment/web", "debug=busybox:2")
    for controller in ("node-fetch", "dashboard-operator"):
        stack.kubectl("label", "deployment/web", f"{controller}=yes", f"--field-manager={controller}")
    stack.kubectl("label", "deployment/web", "shared=yes", "mine=yes")
    for manager, label in (("argocd", "shared"), ("kubectl", "applied")):
        applied = thing("apps/v1", "Deployment", "web", {"labels": {label: "yes"}})
        stack.kubectl("apply", "--server-side", f"--field-manager={manager}", "-f-", input=applied)
    stack.kubectl("rollout", "restart", "deployment/web")
    labels, _, spec, _ = content(stack, "deployment/web")
    del labels["mine"]
    stack.up(strict=True)
    assert content(stack, "deployment/web") == (labels, None, spec, None)
    assert_settled(stack)


@pytest.mark.parametrize("undone_by_hand", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_what_a_webhook_adds_beside_a_persons_field_stays(stack, undone_by_hand):
    """Nobody holds what admission adds. Taking a field out of managedFields leaves it in the same state."""
    stack.write(config_map("a")).up()
    stack.kubectl("annotate", "configmap/a", "note=hi", "injected=yes")
    place = "/metadata/managedFields/1/fieldsV1/f:metadata/f:annotations/f:injected"
    patch(stack, "configmap/a", [{"op": "remove", "path": place}], "--type=json")
    if undone_by_hand:
        stack.kubectl("annotate", "configmap/a", "note-")
    stack.up(strict=True)
    assert stack.live("configmap/a")["metadata"]["annotations"] == {"injected": "yes"}
    assert_settled(stack)


def test_what_the_program_leaves_to_others_stays(stack):
    web = deployment("web")
    del web["spec"]["replicas"]
    stack.program(f"""
        core.Namespace({stack.namespace!r})
        core.ConfigMap("a", data={{"token": ""}}, opts=kw.Options(ignore_changes=["metadata.labels.mine"]))
        kw.ConfigGroup("web", objs=[{web}])
    """).up()
    stack.kubectl("label", f"namespace/{stack.namespace}", "configmap/a", "mine=yes")
    patch(stack, "configmap/a", {"data": {"token": "filled"}})
    assert_settled(stack)
    stack.up()
    stack.kubectl("autoscale", "deployment/web", "--min=1", "--max=3")
    patch(stack, "deployment/web", {"spec": {"replicas": 2}})
    assert_settled(stack)
    stack.kubectl("delete", "hpa/web")
    assert drift(stack, strict=True) == {"web": "added by hand: spec.replicas"}
    stack.up(strict=True)
    assert stack.live("deployment/web")["spec"]["replicas"] == 1


def test_a_default_that_was_set_by_hand_settles(stack):
    stack.write(deployment("web")).up()
    for limit in (3, 10):
        patch(stack, "deployment/web", {"spec": {"revisionHistoryLimit": limit}})
    assert "no value changes" in stack.changes(strict=True)["Deployment/web"].notes[0]
    stack.up(strict=True)
    assert_settled(stack)


def test_an_object_is_not_replaced_to_remove_a_field(stack):
    stack.write(config_map("a")).up()
    patch(stack, "configmap/a", {"immutable": True})
    with pytest.raises(KubewrightError, match="--strict cannot remove immutable"):
        stack.changes(strict=True)
    assert stack.write(config_map("a", key="other")).changes(strict=True)["ConfigMap/a"].action == "replace"


@pytest.mark.slow
def test_a_recreated_stateful_set_does_not_carry_additions_over(stack):
    def database(name):
        spec = {"replicas": 0, "serviceName": name, "selector": {"matchLabels": {"app": "db"}}}
        return thing("apps/v1", "StatefulSet", "db", spec=spec | {"template": pod_template("db")})

    stack.write(database("a")).up()
    stack.kubectl("label", "statefulset/db", "team=ops")
    diff = stack.write(database("b")).changes(strict=True)["StatefulSet/db"].diff
    assert "metadata.labels.team" in [field.path for field in diff]
    stack.up(strict=True)
    assert "team" not in stack.live("statefulset/db")["metadata"]["labels"]


def test_a_reader_sees_the_removals_and_status_exits_with_2(stack, kubeconfig, kw):
    write_chart(stack.folder / "chart", {"a.yaml": json.dumps(config_map("a"))})
    stack.inputs = Inputs(chart="./chart")
    stack.up()
    stack.kubectl("label", "configmap/a", "team=ops")
    kw("status", "--project", "shop", "-n", stack.namespace, "--strict", "--detailed-exitcode", code=2)
    stack.kubeconfig = kubeconfig_with_rights(stack, kubeconfig, ["get", "list"])
    change = stack.changes(strict=True)["ConfigMap/a"]
    assert change.unchecked and [field.path for field in change.diff] == ["metadata.labels.team"]


@pytest.mark.slow
def test_a_release_says_that_it_is_not_covered(stack, kw):
    write_chart(stack.folder / "chart", {"a.yaml": json.dumps(config_map("a"))})
    stack.program('kw.Release("shop", chart="./chart")').up()
    for command in ("plan", "status"):
        assert "does not cover the objects of a Release" in kw(command, "--strict", cwd=stack.folder).stderr
