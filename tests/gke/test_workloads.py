"""Clusters with something in them: each is a real control plane, started and ended by the stand-in."""

import json
import shutil

import pytest
from support.commands import kubectl_for
from support.gke_programs import cluster, on, pool
from support.gke_server import Sandboxes
from support.languages import PROGRAM_FILES
from support.pages import ROOT
from support.yaml_programs import yaml_examples

from kubewright.manifest.documents import read_yaml

EXAMPLE = ROOT / "examples/languages/gke"
DESTROY = ("destroy", "--yes", "--allow-data-loss")
FIRST_PLAN = {"GkeCluster prod": "create", "GkeNodePool work": "create"}
FIRST_PLAN |= {"ConfigFile widgets": "deferred", "Chart web": "deferred"}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


def copy_workloads(stack):
    shutil.copytree(
        EXAMPLE, stack.directory, ignore=shutil.ignore_patterns(*PROGRAM_FILES.values()), dirs_exist_ok=True
    )


def write_example(stack, language):
    """The one of the docs."""
    if language in ("go", "typescript"):
        stack("new", language, ".")
    (stack.directory / "kubewright.yaml").write_text(yaml_examples("how-to/gke.md")[0].replace("python", language))
    shutil.copy(EXAMPLE / PROGRAM_FILES[language], stack.directory)
    copy_workloads(stack)


def plane_of(gke, name):
    (endpoint,) = [one.endpoint for one in gke.clusters.values() if one.name == name]
    return gke.planes.running[endpoint]


def uids(gke, name="prod", objects=("crd/widgets.example.com", "widget/first", "configmap/web")):
    kubectl = kubectl_for(plane_of(gke, name).kubeconfig)
    return kubectl("get", "namespace/kube-system", *objects, "-o", "jsonpath={.items[*].metadata.uid}").split()


@pytest.mark.parametrize("language", ["yaml", "go", "typescript"])
@pytest.mark.slow
def test_from_nothing_to_workloads_and_back(stack, gke, language):
    gke.planes = Sandboxes()
    write_example(stack, language)
    assert stack.plan() == FIRST_PLAN
    stack.up()
    assert (len(uids(gke)), gke.size_of("work")) == (4, 2)
    assert stack.plan() == {}
    if language == "yaml":
        gke.vanish(*gke.clusters)
        assert stack.up().started == [("CREATE_CLUSTER", "prod")] and len(uids(gke)) == 4
    stack(*DESTROY)
    assert not (gke.clusters or stack.state.exists())


def test_a_life_in_python_with_a_kill_edits_and_load_balancers(stack, gke):
    gke.planes = Sandboxes()
    write_example(stack, "python")
    assert stack.plan() == FIRST_PLAN
    with stack.killed_during("CREATE_CLUSTER"):
        assert stack.plan() == FIRST_PLAN
        gke.release_once_polled("CREATE_CLUSTER")
        stack.up()
    assert gke.requests.count("create_cluster") == len(gke.clusters) == 1
    before = uids(gke)

    shown = stack("output", "kubeconfig").stdout
    config = read_yaml(shown, "the output")
    assert config["clusters"][0]["cluster"]["server"] == f"https://{gke.only().endpoint}"
    assert config["users"][0]["user"].keys() == {"exec"} and "ya29" not in shown + stack.state.read_text()

    program = stack.directory / "__main__.py"
    edits = {'"1.34"': '"1.35"', "node_count=2": "node_count=5, version=cluster.current_master_version", "e2-": "n2-"}
    for old, new in edits.items():
        program.write_text(program.read_text().replace(old, new))
    assert [type_ for type_, _ in stack.up().started] == [
        "UPGRADE_MASTER",
        "SET_NODE_POOL_SIZE",
        *["UPGRADE_NODES"] * 2,
    ]
    work = gke.pools()["work"]
    assert (gke.size_of("work"), work.config.machine_type, work.version[:4]) == (5, "n2-standard-4", "1.35")
    assert uids(gke) == before and stack.plan() == {}

    kubectl = kubectl_for(plane_of(gke, "prod").kubeconfig)
    kubectl("create", "service", "loadbalancer", "by-hand", "--tcp=80")
    kubectl("create", "ingress", "by-hand", "--rule=/=by-hand:80")
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": CLAIM}
    kubectl("create", "-f", "-", input=claim)
    refused = stack("destroy", "--yes", code=1)
    for part in ("--allow-data-loss", "Widget default/first", "GkeNodePool", "PersistentVolumeClaim default/data"):
        assert part in refused.stdout + refused.stderr

    # A load balancer's controller holds its Service until Google has removed it.
    kubectl("patch", "service/by-hand", "-p", json.dumps({"metadata": {"finalizers": ["example.com/cleanup"]}}))
    assert "Service default/by-hand" in stack(*DESTROY, "--timeout", "1s", code=1).stderr
    assert gke.only().status == gke.only().RUNNING
    kubectl("patch", "service/by-hand", "--type=merge", "-p", json.dumps({"metadata": {"finalizers": None}}))
    left = []
    gke.before_deleting = lambda: left.extend(kubectl("get", "ingress,service,widget", "-o", "name").split())
    stack(*DESTROY)
    assert left == ["service/kubernetes", "widget.example.com/first"]
    assert not (gke.clusters or stack.state.exists())


@pytest.mark.slow
def test_two_clusters_with_one_chart_are_replaced_lost_and_destroyed_apart(stack, gke):
    gke.planes = Sandboxes()
    copy_workloads(stack)

    def declare(**changed):
        stack.declare(
            east=cluster(autopilot={"enabled": True}),
            prod=cluster(**changed),
            work=pool(),
            viaConfig={"type": "pulumi:providers:kubernetes", "properties": {"kubeconfig": "${east.kubeconfig}"}},
            inEast=on("viaConfig", "helm.sh/v4:Chart", chart="chart", name="web"),
            inProd=on("prod", "helm.sh/v4:Chart", chart="chart", name="web"),
        )

    declare()
    stack.up()
    east, prod = (uids(gke, name, ["configmap/web"]) for name in ("east", "prod"))
    assert len({*east, *prod}) == 4

    declare(network="other")
    refused = stack.up(code=1)
    for part in ("network cannot be updated", "ConfigMap default/web on prod", "--allow-data-loss"):
        assert part in refused.stdout + refused.stderr
    assert "web on east" not in refused.stdout + refused.stderr and not refused.started
    assert stack.up("--allow-data-loss").started == [("DELETE_CLUSTER", "prod"), ("CREATE_CLUSTER", "prod")]
    assert uids(gke, "east", ["configmap/web"]) == east and not {*uids(gke, "prod", ["configmap/web"])} & {*prod}
    assert gke.clusters["projects/acme/locations/europe-west1/clusters/prod"].node_pools[0].name == "work"
    assert stack.plan() == {}

    gke.vanish("projects/acme/locations/europe-west1/clusters/east")
    assert "its cluster does not exist" in stack("status", code=None).stdout
    assert stack.plan()["GkeCluster east"] == "create"
    plane_of(gke, "prod").kill("kube-apiserver")
    assert "may leave load balancers behind" in stack(*DESTROY).stderr
    assert not (gke.clusters or stack.state.exists())
