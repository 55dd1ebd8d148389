"""Deletes that must come at the right moment, and values that come from far away."""

import json

import pytest
from support.stacks import service, thing, widgets
from support.waiting import eventually

from kubewright.api import KubewrightError

RBAC = "rbac.authorization.k8s.io/v1"


def node_port(stack, name):
    return stack.live(f"service/{name}")["spec"]["ports"][0]["nodePort"]


def test_a_renamed_service_keeps_its_node_port(stack):
    stack.write(service("old", type="NodePort")).up()
    port = node_port(stack, "old")

    def pinned(name, **spec):
        return service(name, type="NodePort", ports=[{"port": 80, "nodePort": port}], **spec)

    with pytest.raises(KubewrightError, match="already allocated"):
        stack.write(service("old", type="NodePort"), pinned("new")).up()
    with pytest.raises(KubewrightError, match="sessionAffinity"):
        stack.write(pinned("new", sessionAffinity="Sticky")).up()
    assert stack.write(pinned("new")).up().done == {"create": 1, "delete": 1}
    assert node_port(stack, "new") == port and stack.live("service/old") is None
    stack.write(service("new"), pinned("third")).up()
    assert node_port(stack, "third") == port and stack.changes() == {}


def test_destroy_leaves_no_aggregated_role_and_up_takes_one_that_was_written_back(stack):
    name, rules = stack.namespace, [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]
    roles = []
    for label in (f"{name}-{index}" for index in range(4)):
        selectors = {"clusterRoleSelectors": [{"matchLabels": {"part-of": label}}]}
        roles.append(thing(RBAC, "ClusterRole", label, aggregationRule=selectors))
        roles.append(thing(RBAC, "ClusterRole", f"{label}-part", {"labels": {"part-of": label}}, rules=rules))
    left_over = thing(RBAC, "ClusterRole", f"{name}-0", rules=rules)
    stack.kubectl(
        "apply", "--server-side", "--field-manager=clusterrole-aggregation-controller", "-f-", input=left_over
    )
    stack.write(*roles).up()
    eventually(lambda: stack.live(f"clusterrole/{name}-3")["rules"] == rules)
    stack.api.destroy()
    assert name not in stack.kubectl("get", "clusterroles", "-o", "name")


def test_destroy_lists_the_stored_version_while_conversion_is_down(stack):
    crd, widget = widgets()
    stored = crd["spec"]["versions"][0]
    crd["spec"]["versions"].append(stored | {"name": "v2", "storage": False})
    webhook = {
        "conversionReviewVersions": ["v1"],
        "clientConfig": {"service": {"name": "absent", "namespace": stack.namespace}},
    }
    crd["spec"]["conversion"] = {"strategy": "Webhook", "webhook": webhook}
    name = crd["metadata"]["name"]
    try:
        stack.write(crd, widget("red", size=1)).up()
        stack.api.destroy(timeout=60)
        assert stack.live(f"crd/{name}") is None
    finally:  # While it is there, it keeps every namespace from being deleted.
        patch = json.dumps({"spec": {"conversion": {"strategy": "None", "webhook": None}}})
        stack.kubectl("patch", "crd", name, "--type=merge", "-p", patch, code=None)


def test_a_long_chain_of_outputs(stack):
    stack.program("""
        text = core.ConfigMap("first").metadata.name
        for _ in range(2000):
            text = kw.Output.all(text, text).apply(lambda pair: pair[0] + "x").or_else("absent")
        core.ConfigMap("last", data={"text": text})
    """).up()
    assert stack.live("configmap/last")["data"] == {"text": "first" + "x" * 2000}
