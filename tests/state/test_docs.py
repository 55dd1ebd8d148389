"""The examples of docs/reference/permissions.md and docs/reference/clusters.md."""

import pytest
from support.clients import in_loop
from support.waiting import eventually
from support.yaml_programs import yaml_examples

from kubewright.kube.client import Client
from kubewright.kube.config import load_connection, parse_connection
from kubewright.kube.errors import ApiError
from kubewright.state import secrets
from kubewright.state.cluster import ClusterStore
from kubewright.state.store import StackId


@in_loop
async def test_the_documented_role_is_enough(kubeconfig, kubectl, namespace, monkeypatch):
    monkeypatch.setattr(secrets, "PART_BYTES", 10)
    kubectl("-n", namespace, "create", "-f-", input=yaml_examples("reference/permissions.md")[0])
    kubectl("-n", namespace, "create", "rolebinding", "ada", "--role=kubewright", "--user=ada")
    eventually(lambda: "yes" in kubectl("-n", namespace, "auth", "can-i", "get", "secrets", "--as=ada", code=None))
    connection = load_connection(kubeconfig, None)
    connection.impersonation = [("Impersonate-User", "ada")]
    async with Client(connection, print) as client:
        store = ClusterStore(client, StackId("shop", "prod", namespace))
        async with store.lock(print, timeout=0):
            await store.remove(await store.write(b"2", await store.write(b"1", None)))
        assert (await store.read(), await store.unlock(), await store.elsewhere()) == (None, None, [])


@in_loop
async def test_the_view_role_is_not_enough_and_the_error_says_why(kubeconfig, kubectl, namespace):
    kubectl("-n", namespace, "create", "rolebinding", "ada", "--clusterrole=view", "--user=ada")
    eventually(lambda: "yes" in kubectl("-n", namespace, "auth", "can-i", "get", "pods", "--as=ada", code=None))
    connection = load_connection(kubeconfig, None)
    connection.impersonation = [("Impersonate-User", "ada")]
    async with Client(connection, print) as client:
        with pytest.raises(ApiError, match="even a plan needs `get` and `list` on Secrets"):
            await ClusterStore(client, StackId("shop", "prod", namespace)).read()


def test_the_documented_kubeconfig_is_understood():
    found = parse_connection(yaml_examples("reference/clusters.md")[0], None)
    assert (found.namespace, found.tls_server_name) == ("shop", "kubernetes.default")
    assert (found.proxy_url, found.plugin.command) == ("socks5://127.0.0.1:1080", "gke-gcloud-auth-plugin")
