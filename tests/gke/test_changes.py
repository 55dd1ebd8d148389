"""Clusters and pools through the command, against the stand-in. These clusters hold nothing, and need no sandbox."""

import json
import sys

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from support.commands import run
from support.gke import Refusal, busy, over_quota
from support.gke_programs import cluster, pool
from support.gke_server import LOSE_REPLY, TOKENS

from kubewright.graph.identity import Key
from kubewright.providers.gke import credentials
from kubewright.providers.gke.pool import interim_of

INTERIM = interim_of(Key("", "", "", "work")).name


def test_settings_change_in_place_one_a_call_and_one_at_a_time(stack, gke):
    fixed = {"network": "projects/acme/global/networks/main"}
    fixed["ipAllocationPolicy"] = {"clusterIpv4CidrBlock": "/16", "createSubnetwork": True}
    stack.declare(work=pool(config={"imageType": "cos_containerd"}), other=pool(), prod=cluster(**fixed))
    assert stack.up().started == [("CREATE_CLUSTER", "prod")]

    changed = {
        "releaseChannel": {"channel": "STABLE"},
        "resourceLabels": {"team": "shop"},
        "workloadIdentityConfig": {"workloadPool": "acme.svc.id.goog"},
        "maintenancePolicy": {"window": {"dailyMaintenanceWindow": {"startTime": "03:00"}}},
    }
    taints = [{"key": "only", "value": "shop", "effect": "NO_SCHEDULE"}]
    stack.declare(
        prod=cluster(**fixed, **changed),
        work=pool(config={"imageType": "cos_containerd", "labels": {"a": "1"}, "taints": taints}),
        other=pool(autoscaling={"enabled": True, "maxNodeCount": 5}),
        third=pool(nodeCount=2),
    )
    gke.requests.clear()
    assert len(stack.up().started) == 8
    assert sum(not method.startswith(("get", "list")) for method in gke.requests) == 8, "none was refused as busy"
    live = gke.only()
    assert (live.release_channel.channel, live.resource_labels["team"]) == (live.release_channel.STABLE, "shop")
    assert (gke.pools()["work"].config.taints[0].key, gke.size_of("third")) == ("only", 2)
    assert stack.plan() == {}


def test_drift_is_shown_and_undone_but_upgrades_and_autoscaling_are_none(stack, gke):
    stack.declare(
        prod=cluster(initialClusterVersion="1.34.1", releaseChannel={"channel": "STABLE"}),
        work=pool(nodeCount=2, version="1.34.1"),
        elastic=pool(nodeCount=1, autoscaling={"enabled": True, "maxNodeCount": 9}),
        loose=pool(initialNodeCount=1),
    )
    stack.up()
    gke.only().current_master_version = gke.pools()["work"].version = "1.35.0-gke.300"
    for name in ("elastic", "loose"):
        gke.resize(gke.pools()[name], 7)
    assert stack.plan() == {}

    gke.resize(gke.pools()["work"], 5)
    gke.only().release_channel.channel = gke.only().release_channel.RAPID
    shown = stack("status", code=None).stdout
    assert "nodeCount" in shown and "releaseChannel.channel" in shown and "version" not in shown.lower()
    assert stack.up().started == [("UPDATE_CLUSTER", "prod"), ("SET_NODE_POOL_SIZE", "work")]
    assert [gke.size_of(name) for name in ("work", "elastic", "loose")] == [2, 7, 7]


def test_a_cluster_s_own_pool_fields_are_a_pool_and_never_replace_it(stack, gke):
    stack.declare(prod=cluster(initialNodeCount=1, nodeConfig={"diskSizeGb": 50}))
    stack.up()
    stack.declare(prod=cluster(initialNodeCount=3, nodeConfig={"diskSizeGb": 50, "oauthScopes": ["scope"]}))
    assert stack.plan() == {"GkeNodePool default-pool": "replace"}
    stack.declare(prod=cluster(initialNodeCount=3, nodeConfig={"diskSizeGb": 80}))
    assert stack.up().started == [("SET_NODE_POOL_SIZE", "default-pool"), ("UPGRADE_NODES", "default-pool")]

    stack.declare(prod=cluster(), work=pool())
    assert stack.up().started == [("CREATE_NODE_POOL", "work"), ("DELETE_NODE_POOL", "default-pool")]


def test_a_replaced_pool_is_drained_only_once_its_successor_runs_whatever_fails(stack, gke):
    stack.declare(prod=cluster(), work=pool())
    stack.up()
    gke.resize(gke.pools()["work"], 4)
    stack.declare(prod=cluster(), work=pool(config={"spot": True}))
    gke.failing["CREATE_NODE_POOL"] = "The zone is out of stock."
    failed = stack.up(code=1)
    assert "config.spot cannot be updated" in failed.stdout + failed.stderr
    assert "out of stock" in failed.stderr and failed.started == [("CREATE_NODE_POOL", INTERIM)]

    with stack.killed_during("CREATE_NODE_POOL"):
        assert gke.started() == [("DELETE_NODE_POOL", INTERIM), ("CREATE_NODE_POOL", INTERIM)]
    stack.up()
    assert gke.log[0] == ("done", "CREATE_NODE_POOL", INTERIM)
    assert [(event, type_[:6], name) for event, type_, name in gke.log[1:]] == [
        (event, type_, name)
        for type_, name in [("DELETE", "work"), ("CREATE", "work"), ("DELETE", INTERIM)]
        for event in ("start", "done")
    ]
    assert {name: one.config.spot for name, one in gke.pools().items()} == {"work": True}
    assert gke.size_of("work") == 4


def test_busy_quota_and_lost_replies_are_retried_without_doing_anything_twice(stack, gke):
    stack.declare(prod=cluster(), work=pool(nodeCount=1))
    gke.inject("create_cluster", Refusal(503, "UNAVAILABLE", "Try later."), LOSE_REPLY)
    assert stack.up().started == [("CREATE_CLUSTER", "prod")]

    stack.declare(prod=cluster(resourceLabels={"a": "1"}), work=pool(nodeCount=0))
    old_text = Refusal(400, "FAILED_PRECONDITION", "Operation operation-1 is currently upgrading cluster prod.")
    gke.inject("set_labels", lambda: setattr(gke.only(), "label_fingerprint", "moved"))
    gke.inject("set_node_pool_size", busy(), over_quota(), old_text, LOSE_REPLY)
    gke.inject("get_operation", Refusal(500, "INTERNAL", "Oops."))
    assert stack.up().started == [("SET_LABELS", "prod"), ("SET_NODE_POOL_SIZE", "work")]
    assert gke.size_of("work") == 0


def test_a_rerun_waits_for_the_update_that_a_killed_run_started(stack, gke):
    stack.declare(prod=cluster(), work=pool())
    stack.up()
    stack.declare(prod=cluster(), work=pool(config={"machineType": "n2-standard-8"}))
    with stack.killed_during("UPGRADE_NODES"):
        gke.pools()["work"].config.machine_type = "n2-standard-8"
        gke.release_once_polled("UPGRADE_NODES")
        rerun = stack.up()
    assert "an earlier run" in rerun.stdout + rerun.stderr
    assert gke.log == [("done", "UPGRADE_NODES", "work")]


def test_a_failed_creation_fails_the_run_and_is_replaced_by_the_next(stack, gke):
    stack.declare(prod=cluster())
    gke.failing["CREATE_CLUSTER"] = "Insufficient regional quota."
    assert "Insufficient regional quota" in stack.up(code=1).stderr
    assert stack.up("--allow-data-loss").started == [
        ("DELETE_CLUSTER", "prod"),
        ("CREATE_CLUSTER", "prod"),
        ("DELETE_NODE_POOL", "kubewright-placeholder"),
    ]


def test_what_exists_is_adopted_only_when_asked_and_then_is_the_other_stack_s_no_more(stack, gke):
    stack.declare(name="first", prod=cluster(), work=pool())
    stack.up()
    first = stack.state.read_bytes()
    stack.state.unlink()
    stack.declare(name="second", prod=cluster(), work=pool())
    refused = stack.up(code=1)
    assert "the stack first/default" in refused.stderr and "--adopt" in refused.stderr and not refused.started
    gke.only().resource_labels["team"] = "kept"
    assert stack.up("--adopt").started == [("SET_LABELS", "prod")]
    assert dict(gke.only().resource_labels) == {"team": "kept", "kubewright-stack": "second_default"}
    assert stack.plan() == {}

    stack.declare(name="first", prod=cluster(), work=pool())
    stack.state.write_bytes(first)
    stack("destroy", "--yes", "--allow-data-loss")
    assert list(gke.pools()) == ["work"]


@pytest.mark.parametrize("protected", ["prod", "work"])
def test_a_protected_cluster_or_pool_stops_the_whole_destroy(stack, gke, protected):
    stack.declare(prod=cluster({"protect": protected == "prod"}), work=pool({"protect": protected == "work"}))
    stack.up()
    assert "protect" in stack("destroy", "--yes", "--allow-data-loss", code=1).stderr
    assert gke.started() == [("CREATE_CLUSTER", "prod")]


def test_an_outage_is_never_taken_for_a_deletion(stack, gke):
    stack.declare(prod=cluster(autopilot={"enabled": True}))
    stack.up()
    before = stack.state.read_bytes()
    gke.inject("get_cluster", Refusal(404, None, "A proxy knows no such page."))
    assert "404" in stack("destroy", "--yes", "--allow-data-loss", code=1).stderr
    gke.inject("get_cluster", *[Refusal(503, "UNAVAILABLE", "The service is down.")] * 4)
    assert "The service is down" in stack("destroy", "--yes", "--allow-data-loss", code=1).stderr
    assert stack.state.read_bytes() == before and gke.clusters


def test_a_change_with_no_rule_is_an_error(stack):
    stack.declare(prod=cluster(), work=pool())
    stack.up()
    stack.declare(prod=cluster(enableTpu=True), work=pool())
    refused = stack.up(code=1)
    assert "enableTpu differs" in refused.stderr and not refused.started


def test_mistakes_are_reported_together_with_their_place(stack, gke):
    wrong = {"initialClusterVersion": 1.3, "endpoint": "x", "releaseChannel": {"channel": "stable"}}
    stack.declare(
        prod=cluster(**wrong, addonsConfig={"httpLoadBalancin": {}}, locations="a"),
        other=cluster(maintenancePolicy={"window": {"recurringWindow": {"window": {"startTime": "soon"}}}}),
    )
    said = stack("plan", code=1).stderr
    for part in ("kubewright.yaml:", "in quotes", "set by GKE", "STABLE", "mean httpLoadBal", "a list", "timestamp"):
        assert part in said

    stack.declare(Prod=cluster(), work=pool(cluster="other"))
    said = stack("plan", code=1).stderr
    assert "cannot be 'Prod'" in said and "no cluster named 'other'" in said
    assert not gke.requests

    stack.declare(prod=cluster(), stray={"type": "kubernetes:core/v1:ConfigMap"})
    assert "give it the `cluster` option" in stack("plan", code=1).stderr


def test_state_cannot_live_in_the_cluster_that_the_stack_creates(stack):
    stack.declare(prod=cluster())
    file = stack.directory / "kubewright.yaml"
    file.write_text(file.read_text().replace('"state": "file:state.json",', ""))
    assert "state: file:" in stack("plan", code=1).stderr


@pytest.fixture
def service_account(gke, tmp_path_factory):
    """A key file whose tokens come from the stand-in."""
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {"type": "service_account", "client_email": "test@acme.invalid", "project_id": "acme"}
    file = tmp_path_factory.mktemp("google") / "key.json"
    file.write_text(json.dumps(account | {"private_key": key.decode(), "token_uri": f"{gke.url}/token"}))
    return file


def test_a_cluster_s_token_is_kept_until_it_is_refused_or_about_to_expire(gke, service_account, monkeypatch):
    monkeypatch.delenv("GOOGLE_OAUTH_ACCESS_TOKEN", raising=False)
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(service_account))
    seen = []
    for fresh, gke.lifetime in [(False, 3600), (False, 3600), (True, 60), (False, 3600)]:
        seen.append(TOKENS.index(credentials.access_token(fresh)))
        gke.expire_token()
    assert seen == [0, 0, 2, 3]


def test_tokens_are_renewed_in_the_middle_of_a_run_and_never_stored(stack, gke, service_account):
    stack.declare(prod=cluster(), work=pool())
    stack.environment |= {"GOOGLE_OAUTH_ACCESS_TOKEN": None, "GOOGLE_APPLICATION_CREDENTIALS": service_account}
    gke.inject("get_operation", gke.expire_token)
    done = stack.up()
    assert gke.token == TOKENS[1]
    assert "ya29" not in stack.state.read_text() + done.stdout + done.stderr

    stack.environment["GOOGLE_OAUTH_ACCESS_TOKEN"] = TOKENS[0]
    said = stack("plan", code=1).stderr
    assert "GOOGLE_OAUTH_ACCESS_TOKEN was refused" in said and "ya29" not in said


def test_a_pool_made_with_its_cluster_is_the_stack_s_after_a_timeout(stack, gke):
    stack.declare(prod=cluster(), work=pool())
    with gke.holding("CREATE_CLUSTER"):
        assert "timed out after 1 s: create cluster" in stack.up("--timeout", "1s", code=1).stderr
    assert stack.up().started == []

    stack.declare(work=pool(project="acme", location="europe-west1"))
    assert "is still in the program" in stack.up("--allow-data-loss", code=1).stderr


def test_a_missing_extra_is_named(stack):
    stack.declare(prod=cluster())
    script = "import sys; sys.modules['google'] = None; from kubewright.cli import main; main()"
    done = run([sys.executable, "-c", script, "plan"], None, cwd=stack.directory, env=stack.environment, code=1)
    assert "pip install '.[gke]'" in done.stderr and "Traceback" not in done.stderr
