"""What Rancher, GKE, AKS, OpenShift and Istio do to a cluster, done here to a real control plane."""

import json

import pytest
from support.stacks import config_map, thing

from kubewright.graph.platforms import is_from_platform

AKS_EXCLUSIONS = [
    {"key": "control-plane", "operator": "NotIn", "values": ["true"]},
    {"key": "kubernetes.azure.com/managedby", "operator": "NotIn", "values": ["aks"]},
]


def test_what_a_platform_puts_in_every_namespace_is_no_data_loss(stack, kubectl):
    annex = f"{stack.namespace}-annex"
    stack.write(thing("v1", "Namespace", annex)).up()
    theirs = [
        thing("v1", "ResourceQuota", "gke-resource-quotas", spec={"hard": {"pods": "1500"}}),
        config_map("istio-ca-root-cert"),
        config_map("istio-ca-crl"),
        thing("v1", "ServiceAccount", "builder"),
    ]
    kubectl("create", "-n", annex, "-f", "-", input={"apiVersion": "v1", "kind": "List", "items": theirs})
    refused = stack.destroy(code=1)
    said = refused.stdout + refused.stderr
    assert f"ServiceAccount {annex}/builder" in said, "only OpenShift creates this one"
    assert "gke-resource-quotas" not in said and "istio" not in said
    kubectl("delete", "-n", annex, "serviceaccount/builder")
    stack.destroy("--no-wait")


@pytest.mark.parametrize(
    ("kind", "metadata", "is_automatic"),
    [
        ("ServiceAccount", {"name": "deployer"}, True),
        ("RoleBinding", {"name": "system:image-pullers"}, True),
        ("ConfigMap", {"name": "config-trusted-cabundle"}, True),
        ("Secret", {"name": "web-dockercfg-x7k2p", "annotations": {"kubernetes.io/service-account.name": "web"}}, True),
        ("ClusterServiceVersion", {"name": "logging.v6", "labels": {"olm.copiedFrom": "operators"}}, True),
        ("Secret", {"name": "web-dockercfg-x7k2p"}, False),
        ("Secret", {"name": "ci-token", "annotations": {"kubernetes.io/service-account.name": "ci"}}, False),
        ("ClusterServiceVersion", {"name": "logging.v6"}, False),
        ("ConfigMap", {"name": "builder"}, False),
    ],
)
def test_openshift_s_objects_are_automatic_only_on_openshift(kind, metadata, is_automatic):
    assert is_from_platform(kind, metadata, {"apps", "project.openshift.io"}) is is_automatic
    assert not is_from_platform(kind, metadata, {"apps"})


def test_a_webhook_s_selector_converges_with_what_aks_adds_to_it(stack, kubectl):
    name = f"validatingwebhookconfiguration/{stack.namespace}"

    def declare(*teams, timeout=5):
        expressions = [{"key": team, "operator": "Exists"} for team in teams]
        webhook = {"name": "check.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None"}
        webhook |= {"clientConfig": {"url": "https://127.0.0.1:1"}, "timeoutSeconds": timeout}
        webhook["namespaceSelector"] = {"matchExpressions": expressions}
        kind = "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"
        return stack.write(thing(*kind, stack.namespace, webhooks=[webhook]))

    def live_expressions():
        return stack.live(name)["webhooks"][0]["namespaceSelector"]["matchExpressions"]

    def add(expressions, manager="admissionsenforcer"):
        path = "/webhooks/0/namespaceSelector/matchExpressions/-"
        patch = [{"op": "add", "path": path, "value": expression} for expression in expressions]
        kubectl("patch", name, "--type=json", "--field-manager", manager, "-p", json.dumps(patch))

    declare("shop", "billing").up()
    add(AKS_EXCLUSIONS)
    assert stack.actions() == {}
    assert "admissionsenforcer" not in stack.run("status").stdout
    stack.up()

    add([{"key": "by-hand", "operator": "Exists"}], "kubectl-edit")
    assert list(stack.actions().values()) == ["update"]
    stack.up()
    add(AKS_EXCLUSIONS)

    declare("shop", "billing", timeout=7).up()
    assert live_expressions()[2:] == AKS_EXCLUSIONS

    declare("shop", timeout=7).up()
    assert "billing" not in str(live_expressions())
    add(AKS_EXCLUSIONS)
    assert stack.actions() == {}
    stack.destroy()
