"""Which cluster a run reaches, and that it is the right one."""

import json

import pytest
from support.programs import write_project
from support.stacks import config_map

from kubewright.sandbox.control import Sandbox
from kubewright.sandbox.settings import Options


@pytest.fixture(scope="module")
def other(safe_environment):
    sandbox = Sandbox.named("other")
    yield sandbox.up(Options(controllers=False))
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
