"""What GKE does in its own way, according to the API's descriptions and Terraform's Google provider."""

import asyncio
import logging

import pytest
from support.gke_programs import cluster, pool
from support.gke_server import StandIn

from kubewright.graph.identity import Key
from kubewright.providers.gke.access import read_cluster
from kubewright.providers.gke.cloud import Gke
from kubewright.providers.gke.pool import interim_of

INTERIM = interim_of(Key("", "", "", "work")).name
ZONE = "europe-west1-b"
PRIVATE = {"privateClusterConfig": {"enablePrivateEndpoint": True}}


def test_a_pool_is_drained_within_its_disruption_budgets_and_keeps_its_pod_range(stack, gke):
    network = {"createPodRange": True, "podRange": "work-pods", "podIpv4CidrBlock": "10.200.0.0/16"}
    hasty = pool(nodeDrainConfig={"respectPdbDuringNodePoolDeletion": False})
    stack.declare(prod=cluster(), work=pool(networkConfig=network), old=pool(), hasty=hasty)
    stack.up()
    for name in ("work", "old"):
        gke.pools()[name].ClearField("node_drain_config")  # As 0.1.0 created them.
    assert stack.plan() == {}

    stack.declare(prod=cluster(), work=pool(networkConfig=network, config={"spot": True}))
    stack.up()
    assert dict(gke.drains) == {"work": True, INTERIM: True, "old": True, "hasty": False}
    live = gke.pools()["work"].network_config
    assert (live.pod_range, live.pod_ipv4_cidr_block) == ("work-pods", "10.200.0.0/16")


def test_what_gke_drops_at_creation_is_set_by_an_update(stack, gke):
    stack.declare(prod=cluster(**PRIVATE, addonsConfig={"gcePersistentDiskCsiDriverConfig": {"enabled": False}}))
    stack.up()
    assert gke.only().private_cluster_config.enable_private_endpoint
    assert not gke.only().addons_config.gce_persistent_disk_csi_driver_config.enabled


def test_a_value_that_gke_does_not_take_fails_every_run_and_replaces_nothing(stack, gke):
    gke.ignored.add("desired_enable_private_endpoint")
    stack.declare(prod=cluster(**PRIVATE, ipAllocationPolicy={"useIpAliases": False}), work=pool())
    said = stack.up(code=1).stderr
    assert "enablePrivateEndpoint is false in GKE" in said and "useIpAliases is true in GKE" in said
    refused = stack.up("--allow-data-loss", code=1)
    assert "useIpAliases is true in GKE" in refused.stderr and not refused.started

    stack.declare(prod=cluster(**PRIVATE), work=pool())
    assert "enablePrivateEndpoint is false in GKE" in stack.up(code=1).stderr


def test_a_pool_in_error_accepts_the_edit_that_mends_it(stack, gke):
    stack.declare(prod=cluster(), work=pool(config={"machineType": "a3-highgpu-8g"}))
    stack.up()
    work = gke.pools()["work"]
    work.status, work.status_message = work.ERROR, "The zone is out of stock."
    stack.declare(prod=cluster(), work=pool(config={"machineType": "n2-standard-8"}))
    assert stack.up().started == [("UPGRADE_NODES", "work")]
    assert work.status == work.RUNNING


def test_a_run_waits_while_gke_works_on_a_zonal_control_plane(stack, gke, monkeypatch):
    stack.declare(prod=cluster(location=ZONE), work=pool())
    stack.up()
    (name,), said = gke.clusters, []
    for variable, value in gke.environment.items():
        monkeypatch.setenv(variable, value)

    def upgrade():
        gke.advance()
        gke.held.add("UPGRADE_MASTER")
        gke.release_once_polled("UPGRADE_MASTER")
        return gke.upgrade_by_itself()

    operation = upgrade()
    asyncio.run(Gke().connect(name, said.append))
    assert operation.status == operation.DONE and "upgrade master" in said[0]

    # GKE often works on the control plane right after a pool has grown, just before workloads are written.
    stack.declare(prod=cluster(location=ZONE), work=pool(nodeCount=5))
    gke.inject("get_operation", upgrade)
    stack.up()
    assert gke.log[-1] == ("done", "UPGRADE_MASTER", "prod")


def test_the_edits_that_terraform_makes_in_place(stack, gke):
    def declare(zones, pod_ranges, subnet, beta_apis, cgroups, logging_service):
        policy = {"additionalPodRangesConfig": {"podRangeNames": pod_ranges}}
        policy["additionalIpRangesConfigs"] = [{"subnetwork": subnet, "podIpv4RangeNames": ["pods"]}]
        prod = cluster(
            locations=[f"europe-west1-{zone}" for zone in zones],
            ipAllocationPolicy=policy,
            enableK8sBetaApis={"enabledApis": beta_apis},
            nodePoolAutoConfig={"linuxNodeConfig": {"cgroupMode": cgroups}},
            loggingService=logging_service,
            monitoringService="monitoring.googleapis.com/kubernetes",
        )
        stack.declare(prod=prod, work=pool())

    declare("bc", ["one", "two"], "east", ["a/v1beta1/as"], "CGROUP_MODE_V1", "logging.googleapis.com/kubernetes")
    stack.up()
    declare("bd", ["two", "three"], "west", ["a/v1beta1/as", "b/v1beta1/bs"], "CGROUP_MODE_V2", "none")
    assert stack.up().started == [("UPDATE_CLUSTER", "prod")] * 7
    live = gke.only()
    assert sorted(live.locations) == ["europe-west1-b", "europe-west1-d"]
    assert live.ip_allocation_policy.additional_pod_ranges_config.pod_range_names == ["three", "two"]
    assert (live.logging_service, live.monitoring_service) == ("none", "monitoring.googleapis.com/kubernetes")
    assert stack.plan() == {}

    declare("bd", ["two", "three"], "west", ["b/v1beta1/bs"], "CGROUP_MODE_V2", "none")
    assert "enabledApis differs" in stack("plan", code=1).stderr


def test_a_pool_starts_at_its_total_minimum(stack, gke):
    limits = {"enabled": True, "totalMinNodeCount": 4, "totalMaxNodeCount": 9}
    stack.declare(prod=cluster(), first=pool(autoscaling=limits))
    stack.up()
    narrow = pool(autoscaling=limits, locations=[ZONE])
    stack.declare(prod=cluster(), first=pool(autoscaling=limits), later=pool(autoscaling=limits), narrow=narrow)
    stack.up()
    assert [gke.size_of(name) for name in ("first", "later", "narrow")] == [2, 2, 4]


@pytest.fixture
def read_from(monkeypatch):
    """Reads a missing cluster in this process, on a new event loop."""

    def read(gke):
        for variable, value in (gke.environment | {"GOOGLE_OAUTH_ACCESS_TOKEN": gke.token}).items():
            monkeypatch.setenv(variable, value)
        assert asyncio.run(read_cluster("projects/acme/locations/here/clusters/prod")) is None

    return read


def test_a_second_run_in_one_process_uses_its_own_token_and_endpoint(gke, read_from):
    read_from(gke)
    gke.expire_token()
    read_from(gke)
    with StandIn() as second:
        second.token = gke.token
        read_from(second)
    assert (gke.requests, second.requests) == (["get_cluster"] * 2, ["get_cluster"])


def test_each_call_is_logged_without_its_token(gke, read_from, caplog):
    with caplog.at_level(logging.DEBUG, "kubewright.requests"):
        read_from(gke)
    assert "GKE get_cluster projects/acme/locations/here/clusters/prod: 404 in " in caplog.text
    assert gke.token not in caplog.text
