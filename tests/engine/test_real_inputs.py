"""Public manifests on an empty cluster, and what runs on a large stack cost in requests."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.commands import kubectl_for, kw_for
from support.proxy import Proxy
from support.stacks import ManifestStack, thing

from bench.fleet import fleet

EVERYTHING = (
    "namespaces,crds,clusterroles,clusterrolebindings,apiservices,ingressclasses,validatingwebhookconfigurations"
)


@pytest.mark.slow
def test_public_manifests_deploy_converge_and_leave_nothing(corpus, new_sandbox):
    kubeconfig = new_sandbox().kubeconfig
    kw, kubectl = kw_for(kubeconfig), kubectl_for(kubeconfig)

    def contents():
        return kubectl("get", f"{EVERYTHING},all,secrets,roles,rolebindings", "-A", "-o", "name")

    def cycle(project, path, count, namespace, *flags):
        where = "--project", project, "-n", namespace
        assert f"{count} created" in kw("up", "-f", corpus / path, *where, "--yes", *flags).stdout
        assert kw("plan", "-f", corpus / path, *where, "--json").json["changes"] == []
        kw("destroy", *where, "--yes")

    before = contents()
    cases = [
        ("mon", "kube-prometheus/manifests", 131, "default", "--no-wait"),
        ("argo", "argo-cd", 59, "argocd"),
        ("boutique", "online-boutique/kubernetes-manifests.yaml", 35, "boutique"),
        ("ingress", "ingress-nginx", 19, "ingress-nginx"),
    ]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda case: cycle(*case), cases))
    assert contents() == before


def test_requests_grow_only_with_changes(new_sandbox, tmp_path):
    kubeconfig = new_sandbox(controllers=False).kubeconfig
    with Proxy(kubeconfig) as proxy:
        stack = ManifestStack(kw_for(proxy.kubeconfig), kubectl_for(kubeconfig), tmp_path, "default")

        def cost(command, *args):
            proxy.reset()
            command("--no-wait", *args)
            renewals = [seen for seen in proxy.requests if seen.method == "PUT" and "/leases/" in seen.path]
            return len(proxy.requests) - len(renewals), len(proxy.lasting_writes)

        stack.write(*fleet(1000, "default"))
        requests, writes = cost(stack.up)
        assert requests < 2040 and writes in (1005, 1006), "the objects, the vault, the revision and state"
        assert cost(stack.plan) == (10, 0)
        assert proxy.writes == []
        assert cost(stack.up) in ((12, 0), (13, 0)), "it may end before it has read the state again"
        stack.write(*fleet(1000, "default", changed=True))
        requests, writes = cost(stack.up)
        assert requests < 25 and writes in (5, 6), "the object, the revision twice, and state two or three times"
        assert cost(stack.destroy)[0] < 1045


def test_many_live_secrets_share_one_list(stack, proxy, kw):
    stack.write(
        *(thing("v1", "Secret", f"s{number}", stringData={"key": f"value-{number}"}) for number in range(20))
    ).up()
    project = stack.folder / stack.project
    kw("import", "secrets", "-n", stack.namespace, "--lang", "yaml", "--out", project)
    assert kw("plan", "-C", project, "--json", "--kubeconfig", proxy.kubeconfig).json["changes"] == []
    assert len(proxy.requests) < 15


def test_many_namespaces_share_one_list_for_each_kind(new_sandbox, tmp_path):
    kubeconfig = new_sandbox(controllers=False).kubeconfig
    names = [f"team-{number}" for number in range(50)]
    scopes = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}} for name in names]
    with Proxy(kubeconfig) as proxy:
        stack = ManifestStack(kw_for(proxy.kubeconfig), kubectl_for(kubeconfig), tmp_path, "default")
        stack.write(*scopes, *(one for name in names for one in fleet(5, name))).up("--no-wait")
        proxy.reset()
        assert stack.actions() == {} and len(proxy.requests) == 11
