"""Which cluster a run reaches, and that it is the right one."""

import json
from types import SimpleNamespace

import pytest
from support.commands import kubectl_for
from support.programs import write_project
from support.proxy import Answer
from support.stacks import ManifestStack, config_map, kubeconfig_with_rights

from kubewright.sandbox.control import Sandbox
from kubewright.sandbox.settings import SandboxOptions


@pytest.fixture(scope="module")
def other(safe_environment):
    sandbox = Sandbox.named("other")
    yield sandbox.up(SandboxOptions(controllers=False))
    sandbox.down()


def test_file_state_knows_its_cluster_and_namespace(stack, other, proxy):
    (stack.folder / "kubewright.yaml").write_text("name: shop\nstate: file:state.json\n")
    stack.write(config_map("a")).up()
    assert json.loads((stack.folder / "state.json").read_text())["state"]["records"]
    assert stack.actions("--kubeconfig", proxy.kubeconfig) == {}, "another address and CA of the same cluster"
    for command in (stack.up, stack.destroy):
        assert "is not the cluster that the state" in command("--kubeconfig", other, code=1).stderr
    assert f"Pass -n {stack.namespace}" in stack.up("-n", "default", code=1).stderr
    stack.destroy()
    assert not (stack.folder / "state.json").exists()


def test_a_switched_context_stops_until_a_cluster_is_chosen(stack, other):
    stack.write(config_map("a")).up()
    switched = {"KUBECONFIG": other}
    assert "leads to another cluster" in stack.up(env=switched, code=1).stderr
    stack.up("--kubeconfig", other)
    stack.plan("--detailed-exitcode", env=switched)


def test_there_is_no_fallback(stack):
    error = stack.write(config_map("a")).plan(env={"KUBECONFIG": stack.folder / "missing"}, code=1).stderr
    assert "there is no kubeconfig" in error


@pytest.mark.parametrize("inline", [False, True])
def test_two_clusters_hold_the_same_name_and_a_rename_deletes_nothing(stack, other, inline):
    def program(name):
        kubeconfig = other.read_text() if inline else str(other)
        body = f"""
            far = kw.Cluster({name!r}, kubeconfig={kubeconfig!r})
            core.ConfigMap("a")
            core.ConfigMap("a", opts=kw.Options(cluster=far))
            """
        write_project(stack.folder, body, stack.namespace)

    stack.inputs = []
    program("east")
    stack.up()
    assert stack.kubectl("get", "configmap/a", "-o", "name", "--kubeconfig", other)
    program("renamed")
    assert stack.actions() == {}
    assert len(stack.run("status", "--json").json["objects"]) == 2
    stack.destroy("--no-wait")
    assert not stack.kubectl("get", "configmap/a", "--ignore-not-found", "--kubeconfig", other)


def test_a_cluster_is_never_mistaken_for_another(stack, other, kubeconfig, kubectl):
    def program(far):
        body = f"""
            for name, path in (("near", {str(kubeconfig)!r}), ("far", {far!r})):
                with kw.Component(name):
                    core.ConfigMap(name, opts=kw.Options(cluster=kw.Cluster("target", kubeconfig=path)))
            """
        write_project(stack.folder, body, stack.namespace)
        return stack

    stack.inputs = []
    assert "kubeconfig is empty" in program("").plan(code=1).stderr
    own = stack.folder / "far.kubeconfig"
    own.write_text(other.read_text())
    program(str(own)).up()
    assert stack.live("configmap/near") and not stack.live("configmap/far")
    assert stack.kubectl("get", "configmap/far", "-o", "name", "--kubeconfig", other)
    kubectl("config", "set-context", "--current", "--namespace", "kube-public", "--kubeconfig", own)
    assert "kube-public" in stack.plan(code=1).stderr
    assert "is not the cluster that the state" in program(None).plan(code=1).stderr


def test_an_object_that_moves_to_another_cluster_leaves_the_first(program, other):
    stack = program("core.ConfigMap('a')")
    stack.up()
    program(f"core.ConfigMap('a', opts=kw.Options(cluster=kw.Cluster('far', kubeconfig={str(other)!r})))").up()
    assert stack.kubectl("get", "configmap/a", "-o", "name", "--kubeconfig", other) and not stack.live("configmap/a")
    assert stack.actions() == {}


@pytest.fixture
def rancher(stack, other, kubeconfig, proxy):
    """Kubeconfigs for two clusters with one host and one authority, whose user has rights in one namespace only."""
    far = ManifestStack(None, kubectl_for(other), stack.folder, stack.namespace)
    far.kubectl("create", "namespace", stack.namespace)
    prod, staging = kubeconfig_with_rights(stack, kubeconfig, ["*"]), kubeconfig_with_rights(far, other, ["*"])
    return SimpleNamespace(
        prod=proxy.route("/k8s/clusters/c-prod", prod),
        prod_again=proxy.route("/k8s/clusters/local", prod),
        staging=proxy.route("/k8s/clusters/c-staging", staging),
        in_staging=far.live,
    )


def test_clusters_that_share_an_authority_stay_apart_and_one_with_two_urls_is_one(program, rancher):
    def config_map_on(name, kubeconfig):
        return f"core.ConfigMap({name!r}, opts=kw.Options(cluster=kw.Cluster({name!r}, kubeconfig='{kubeconfig}')))"

    stack = program(config_map_on("prod", rancher.prod), config_map_on("again", rancher.prod_again), "core.Secret('s')")
    stack.up("--kubeconfig", rancher.staging)
    names = ("configmap/prod", "configmap/again", "secret/s")
    assert [bool(stack.live(name)) for name in names] == [True, True, False]
    assert [bool(rancher.in_staging(name)) for name in names] == [False, False, True]


@pytest.mark.parametrize("may_read_namespace", [True, False])
def test_the_guards_tell_apart_clusters_that_share_an_authority(stack, rancher, proxy, may_read_namespace):
    if not may_read_namespace:
        proxy.inject(Answer(403), when=lambda seen: seen.path.endswith(f"/namespaces/{stack.namespace}"), times=None)
    prod, staging = (
        {"KUBECONFIG": path, "KUBEWRIGHT_PLAN_KEY": "a long random text"} for path in (rancher.prod, rancher.staging)
    )
    stack.write(config_map("a")).plan("--out", "plan.json", env=prod)
    assert "made for another cluster" in stack.up("--plan", "plan.json", env=staging, code=1).stderr
    stack.up("--plan", "plan.json", env=prod)
    assert "leads to another cluster" in stack.up(env=staging, code=1).stderr


def test_state_without_a_server_knows_its_cluster_by_its_objects(stack, rancher):
    (stack.folder / "kubewright.yaml").write_text("name: shop\nstate: file:state.json\n")
    stack.write(config_map("a")).up("--kubeconfig", rancher.prod)
    assert "is not the cluster that the state" in stack.up("--kubeconfig", rancher.staging, code=1).stderr

    file = stack.folder / "state.json"
    assert "127.0.0.1" not in file.read_text(), "a URL may hold a credential"
    stored = json.loads(file.read_text())
    recorded = stored["state"]["clusters"][""]
    stored["state"]["clusters"][""] = {name: recorded[name] for name in ("ca", "knownAs")}  # As 0.1.0 wrote it.
    file.write_text(json.dumps(stored))
    assert "is not the cluster that the state" in stack.up("--kubeconfig", rancher.staging, code=1).stderr
    assert stack.actions("--kubeconfig", rancher.prod) == {}
