"""What is found before the first write."""

import pytest
from support.stacks import claim, config_map, deployment, job, kubeconfig_with_rights, service, thing, widgets


def line_with(stack, text):
    lines = (stack.folder / "app.yaml").read_text().splitlines()
    return next(f"app.yaml:{number}" for number, line in enumerate(lines, 1) if text in line)


@pytest.mark.parametrize("suffix", ["", "-yet-to-come"])
def test_a_typo_in_the_last_of_100_objects_writes_nothing(stack, proxy, suffix):
    stack.namespace += suffix
    stack.write(*(config_map(f"c{number}") for number in range(99)), deployment("web", imagePullPolcy="Always"))
    error = stack.up("--kubeconfig", proxy.kubeconfig, code=1).stderr
    assert f"{line_with(stack, 'imagePullPolcy')}: Deployment {stack.namespace}/web: unknown field" in error
    assert proxy.lasting_writes == []
    assert stack.kubectl("get", "leases", "-o", "name") == ""


def test_all_problems_come_together_each_at_its_line(stack):
    twice = [{"name": "A", "value": "1"}, {"name": "A", "value": "2"}]
    stack.write(
        service("web", ports=[{"port": 123456}]),
        config_map("numbers", port=8080),
        deployment("web", env=twice),
        config_map("far", {"namespace": "no-such-namespace"}),
    )
    error = stack.plan(code=1).stderr
    assert f"{line_with(stack, '123456')}: Service" in error and "must be between 1 and 65535" in error
    assert f"{line_with(stack, '8080')}: ConfigMap" in error and "Quote the value" in error
    assert "hides previous definition" in error and "no-such-namespace does not exist" in error


@pytest.mark.parametrize(
    ("objects", "said"),
    [
        ([config_map("a"), config_map("a")], "declared twice, first at app.yaml:1"),
        ([thing("apps/v1", "Deploymnet", "a")], "Did you mean Deployment"),
        ([thing("v1", "Binding", "a")], "its kind does not support get or patch"),
        ([thing("extensions/v1beta1", "Ingress", "a")], "It serves Ingress as networking.k8s.io/v1"),
        ([thing("nobody.example.com/v1", "Gadget", "a")], "Add its CRD"),
        ([config_map("a", {"namespace": "no-such-namespace"})], "its namespace no-such-namespace does not exist"),
        ([config_map("a", {"annotations": {"config.kubernetes.io/depends-on": "/Secret/x"}})], "not in the stack"),
        ([config_map("a", {"annotations": {"pulumi.com/timeoutSeconds": "soon"}})], "whole seconds"),
    ],
)
def test_a_mistake_is_named(stack, objects, said):
    error = stack.write(*objects).plan(code=1).stderr
    assert said in error and "app.yaml:" in error


def test_a_custom_resource_is_checked_against_a_crd_that_is_yet_to_come(stack):
    crd, widget = widgets({"type": "object", "properties": {"colour": {"type": "string"}}})
    error = stack.write(crd, widget("w", color="red")).plan(code=1).stderr
    assert line_with(stack, "color: red") in error and "Did you mean colour" in error
    assert stack.write(crd, widget("w", colour="red")).changes()["Widget/w"]["unchecked"]
    stack.up()
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["size"] = {
        "type": "integer"
    }
    stack.write(crd, widget("w", colour="red", size=2)).up()
    assert stack.actions() == {}
    stack.destroy()


def test_a_pod_whose_account_comes_in_the_same_run(stack):
    container = {"name": "a", "image": "a:1", "readinessProbe": {"tcpSocket": {"port": 80}}}
    pod = thing("v1", "Pod", "p", spec={"serviceAccountName": "runner", "containers": [container]})
    stack.write(pod, thing("v1", "ServiceAccount", "runner"))
    assert stack.changes()["Pod/p"]["unchecked"] == "its ServiceAccount comes in this run"
    stack.up()


def test_immutable_fields_replace_and_are_named(stack):
    stack.write(job("migrate"), deployment("web"), claim("data"), service("web")).up()
    before = stack.uid("job/migrate")
    moved = deployment("other") | {"metadata": {"name": "web"}}
    stack.write(
        job("migrate", image="nginx:2"),
        moved,
        claim("data", accessModes=["ReadWriteMany"]),
        service("web", clusterIP="None"),
    )
    changes = stack.changes()
    assert {change["action"] for change in changes.values()} == {"replace"} and len(changes) == 4
    assert "spec.selector cannot be changed" in changes["Deployment/web"]["notes"]
    assert "spec.accessModes cannot be changed" in changes["PersistentVolumeClaim/data"]["notes"]
    assert "--allow-data-loss" in stack.up(code=1).stderr
    stack.up("--allow-data-loss")
    assert stack.uid("job/migrate") != before and stack.actions() == {}


def test_an_invalid_replacement_deletes_nothing(stack):
    stack.write(job("migrate")).up()
    uid = stack.uid("job/migrate")
    assert "Required value" in stack.write(job("migrate", image="")).up(code=1).stderr
    assert stack.uid("job/migrate") == uid


def test_a_change_to_recreate_is_an_update(stack):
    stack.write(deployment("web")).up()
    uid = stack.uid("deployment/web")
    assert stack.write(deployment("web", spec={"strategy": {"type": "Recreate"}})).actions() == {
        "Deployment/web": "update"
    }
    stack.up()
    assert stack.uid("deployment/web") == uid and stack.actions() == {}
    change = stack.write(deployment("web")).changes()["Deployment/web"]
    assert {"path": "spec.strategy.type", "before": "Recreate", "after": "RollingUpdate"} in change["diff"]


def test_a_reader_gets_a_plan_marked_unchecked(stack, kubeconfig):
    stack.write(config_map("a"), config_map("gone"), deployment("web", env=[{"name": "OLD", "value": "1"}])).up()
    reader = kubeconfig_with_rights(stack, kubeconfig, ["get", "list"])
    stack.write(config_map("a"), config_map("new"), deployment("web", image="nginx:2"))
    changes = stack.changes("--kubeconfig", reader)
    assert {name: (one["action"], bool(one["unchecked"])) for name, one in changes.items()} == {
        "ConfigMap/new": ("create", True),
        "ConfigMap/gone": ("delete", True),
        "Deployment/web": ("update", True),
    }
    paths = {field["path"].rpartition(".")[2] for field in changes["Deployment/web"]["diff"]}
    assert paths == {"image", "env"}
    assert "forbidden" in stack.up("--kubeconfig", reader, code=1).stderr


def test_rights_in_one_namespace_are_enough(stack, kubeconfig):
    editor = ("--kubeconfig", kubeconfig_with_rights(stack, kubeconfig, ["*"]))
    stack.write(deployment("web"), service("web"), claim("data")).up(*editor)
    assert stack.actions(*editor) == stack.actions() == {}
    stack.destroy(*editor, "--allow-data-loss")
    assert stack.live("deployment/web") is None
