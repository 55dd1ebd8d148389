"""A user who may not look at what a custom resource owns is not told that nothing is lost."""

import json

import pytest
from support.stacks import claim, config_map, kubeconfig_with_rights, widgets

DECLARED = ["secrets", "leases", "configmaps", "widgets"]


def losses(stack, kubeconfig):
    plan = stack.plan("--json", "--kubeconfig", kubeconfig).json
    return {change["kind"]: change["dataLoss"] for change in plan["changes"] if change.get("dataLoss")}


@pytest.fixture
def owner(stack, request):
    """A Widget that has left the program, as has a ConfigMap."""
    crd, widget = widgets()
    crd["spec"]["scope"] = request.param
    stack.kubectl("create", "-f", "-", input=crd)
    stack.kubectl("wait", "--for=condition=Established", "crd", crd["metadata"]["name"])
    stack.write(config_map("stays"), config_map("goes"), widget("db")).up("--no-wait")
    stack.write(config_map("stays"))
    yield stack.live(f"{crd['metadata']['name']}/db")
    stack.kubectl("delete", "crd", crd["metadata"]["name"], "--wait=false")


@pytest.mark.parametrize("owner", ["Namespaced"], indirect=True)
def test_a_custom_resource_needs_consent_unless_its_pvcs_can_be_listed(stack, kubeconfig, owner):
    seeing = kubeconfig_with_rights(stack, kubeconfig, ["*"], [*DECLARED, "persistentvolumeclaims"])
    blind = kubeconfig_with_rights(stack, kubeconfig, ["*"], DECLARED)
    assert losses(stack, seeing) == {}

    data = claim("data")
    reference = {"apiVersion": owner["apiVersion"], "kind": "Widget", "name": "db", "uid": owner["metadata"]["uid"]}
    data["metadata"]["ownerReferences"] = [reference]
    stack.kubectl("create", "-f", "-", input=data)
    assert losses(stack, blind) == {"Widget": ["any PersistentVolumeClaims that it owns, which you may not list"]}
    assert "--allow-data-loss" in stack.up("--kubeconfig", blind, code=1).stderr
    assert "deletionTimestamp" not in stack.live("pvc/data")["metadata"]


@pytest.mark.parametrize("owner", ["Cluster"], indirect=True)
def test_a_cluster_scoped_one_may_own_more(stack, kubeconfig, owner):
    blind = kubeconfig_with_rights(stack, kubeconfig, ["*"], DECLARED)
    user = json.loads(stack.kubectl("auth", "whoami", "-o=json", "--kubeconfig", blind))["status"]["userInfo"]
    group = owner["apiVersion"].partition("/")[0]
    stack.kubectl("create", "clusterrole", group, "--verb=*", f"--resource=widgets.{group}")
    stack.kubectl("create", "clusterrolebinding", group, "--clusterrole", group, "--user", user["username"])
    kinds = "CustomResourceDefinition", "Namespace", "PersistentVolumeClaim", "PersistentVolume"
    assert sorted(losses(stack, blind)["Widget"]) == [
        f"any {kind}s that it owns, which you may not list" for kind in kinds
    ]
