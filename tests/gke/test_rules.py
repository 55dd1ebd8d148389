"""The pure part: the tables against Google's messages, comparing, and the types that ship."""

import pytest
from google.cloud import container_v1
from msgspec import UNSET

from kubewright.codegen import builtin
from kubewright.codegen.gke import derive
from kubewright.providers.gke.access import connection_to
from kubewright.providers.gke.api import build_request
from kubewright.providers.gke.compare import compare
from kubewright.providers.gke.equivalence import matches
from kubewright.providers.gke.inputs import leaves, normalized
from kubewright.providers.gke.operations import describe
from kubewright.providers.gke.rules import CLUSTER_RULES, POOL_RULES
from kubewright.providers.gke.schema import CLUSTER, POOL, Message
from kubewright.providers.gke.wanted import Wanted, drifted

TABLES = {"cluster": (CLUSTER, CLUSTER_RULES), "pool": (POOL, POOL_RULES)}


def wanted(kind, fields, **options):
    schema, rules = TABLES[kind]
    return Wanted(dict(leaves(fields, schema)), rules, **options)


def requests(kind, fields, live, before=None):
    """As Google's client would send them."""
    one, live = wanted(kind, fields), live | {"fullName": "it"}
    found = compare(one, live, before and wanted(kind, before).digests(live))
    calls = [edit.call(one, live, normalized(live, TABLES[kind][0], writable=True)) for edit in found.edits]
    options = {"use_integers_for_enums": False, "preserving_proto_field_name": False}
    built = [(call.method, build_request(call)) for call in calls]
    return [(name, type(r).to_dict(r, always_print_fields_with_no_presence=False, **options)) for name, r in built]


def sample(member):
    """A value that is not the default."""
    if isinstance(member.type, Message):
        name, inner = next((name, inner) for name, inner in member.type.members.items() if not inner.read_only)
        item = {name: sample(inner)}
    else:
        item = member.choices[-1] if member.choices else {"string": "7s", "boolean": True}.get(member.type, 7)
    return {None: item, "list": [item], "map": {"key": item}}[member.many]


def test_the_shipped_types_are_those_of_the_client_library():
    assert builtin.load(builtin.GKE).packages == (derive(),), "run `make types`"


@pytest.mark.parametrize("kind", TABLES)
def test_every_rule_names_an_input_and_makes_a_request_that_google_s_messages_accept(kind):
    schema, rules = TABLES[kind]
    for path, rule in rules.items():
        message = schema
        for name in path.split("."):
            member = message.members[name]
            assert not member.read_only, path
            message = member.type
        fields = sample(member)
        for name in reversed(path.split(".")):
            fields = {name: fields}
        found = compare(wanted(kind, fields), {}, {})
        assert (bool(found.replace), bool(found.edits)) == (not rule.method, bool(rule.method)), path
        for method, request in requests(kind, fields, {}) if path != "initialNodeCount" else ():
            assert hasattr(container_v1.ClusterManagerClient, method)
            assert len(request) == 2 and len(request.get("update", "1")) == 1, path


@pytest.mark.parametrize(
    ("field", "given", "live", "same"),
    [
        ("version", "1.34", "1.34.1-gke.200", True),
        ("version", "1.9", "1.34.1-gke.200", True),
        ("version", "1.34.1-gke.1000", "1.34.1-gke.200", False),
        ("version", "1.35", "1.34.9-gke.200", False),
        ("imageType", "cos_containerd", "COS_CONTAINERD", True),
        ("network", "projects/p/global/networks/main", "main", True),
        ("network", "other", "main", False),
        ("clusterIpv4CidrBlock", "/14", "10.4.0.0/14", True),
        ("clusterIpv4CidrBlock", "/16", "10.4.0.0/14", False),
        ("locations", ["b", "a"], ["a", "b"], True),
        ("locations", ["a"], ["a", "b"], False),
        ("metadata", {"a": "1"}, {"a": "1", "disable-legacy-endpoints": "true"}, True),
        ("labels", {"a": "1"}, {"a": "1", "by-hand": "1"}, False),
        ("labels", {"a": ""}, {}, False),
        ("taints", [], [{"key": "nvidia.com/gpu", "value": "present"}], True),
        ("taints", [{"key": "a"}], [{"key": "a", "value": ""}], True),
        ("minCpuPlatform", "automatic", "", True),
        ("startTime", "2030-01-01T01:00:00+01:00", "2030-01-01T00:00:00Z", True),
        ("startTime", "2030-01-01T01:00:00Z", "2030-01-01T00:00:00Z", False),
        ("startTime", "3:00", "03:00", True),
        ("maxRunDuration", "1.5s", "1.500s", True),
        ("additionalIpRangesConfigs", [{"subnetwork": "a"}], [{"subnetwork": "regions/r/subnetworks/a"}], True),
        ("labels", {"network": "a/b"}, {"network": "b"}, False),
        ("spot", False, None, True),
        ("nodeCount", 0, UNSET, False),
    ],
)
def test_matching(field, given, live, same):
    assert matches((field,), given, live) is same


def test_labels_are_wrapped_and_machine_and_disk_share_one_call():
    live = {"version": "1.34.1", "config": {"imageType": "COS", "machineType": "e2", "labels": {"old": "1"}}}
    config = {"machineType": "c4", "diskType": "hyperdisk-balanced", "labels": {"new": "1"}}
    always = {"name": "it", "nodeVersion": "1.34.1", "imageType": "COS"}
    assert requests("pool", {"config": config}, live) == [
        ("update_node_pool", always | {"machineType": "c4", "diskType": "hyperdisk-balanced"}),
        ("update_node_pool", always | {"labels": {"labels": {"new": "1"}}}),
    ]


def test_an_update_keeps_the_settings_beside_it():
    live = {"management": {"autoRepair": True, "autoUpgrade": True}}
    assert requests("pool", {"management": {"autoUpgrade": False}}, live) == [
        ("set_node_pool_management", {"name": "it", "management": {"autoRepair": True}})
    ]


def test_what_is_no_longer_given_is_cleared_or_named():
    before = {"autoscaling": {"enabled": True}, "config": {"taints": [{"key": "a"}], "machineType": "n2"}}
    assert requests("pool", {}, before, before) == [
        ("set_node_pool_autoscaling", {"name": "it", "autoscaling": {}}),
        ("update_node_pool", {"name": "it", "taints": {}}),
    ]
    assert compare(wanted("pool", {}), before, wanted("pool", before).digests(before)).released == [
        "config.machineType"
    ]


def test_cluster_labels_keep_google_s_own():
    live = {"labelFingerprint": "f", "resourceLabels": {"goog-composer": "1", "old": "1"}}
    assert requests("cluster", {"resourceLabels": {"new": "1"}}, live) == [
        ("set_labels", {"name": "it", "labelFingerprint": "f", "resourceLabels": {"goog-composer": "1", "new": "1"}})
    ]


@pytest.mark.parametrize("on", [True, False])
def test_a_network_policy_never_runs_without_its_add_on(on):
    def form(on):
        return {"networkPolicy": {"enabled": on}, "addonsConfig": {"networkPolicyConfig": {"disabled": not on}}}

    methods = [method for method, _ in requests("cluster", form(on), form(not on))]
    assert methods == ["update_cluster", "set_network_policy"][:: 1 if on else -1]


def test_a_value_that_gke_did_not_take_replaces_nothing_until_the_program_changes():
    declared, live = wanted("cluster", {"description": "Shop "}), {"description": "Shop"}
    recorded = declared.digests(live)
    found = compare(declared, live, recorded)
    assert (found.replace, found.not_taken, drifted(recorded, live)) == ([], [("description",)], [])
    assert compare(wanted("cluster", {"description": "Other"}), live, recorded).replace == [("description",)]
    assert drifted(recorded, {"description": "Other"}) == ["description"]


def test_a_stronger_encryption_is_requested_once_though_gke_may_not_report_it():
    live = {"databaseEncryption": {"state": "ENCRYPTED"}}
    stronger = wanted("cluster", {"databaseEncryption": {"state": "ALL_OBJECTS_ENCRYPTION_ENABLED"}})
    assert compare(stronger, live, wanted("cluster", live).digests(live)).edits
    assert not compare(stronger, live, stronger.digests(live)).diff


def test_an_empty_value_leaves_the_choice_to_gke():
    assert not compare(wanted("pool", {"config": {"serviceAccount": ""}}), {"config": {"serviceAccount": "x"}}, {}).diff


def test_an_alias_upgrades_once():
    one, live = wanted("pool", {"version": "latest"}), {"version": "1.34.1"}
    assert compare(one, live, wanted("pool", {"version": "1.34"}).digests(live)).edits
    assert not compare(one, {"version": "1.35.0"}, one.digests(live)).edits


def test_ignored_fields_and_keys_and_replace_on_changes():
    fields = {"config": {"machineType": "n2", "labels": {"a": "1"}}}
    live = {"config": {"machineType": "e2", "labels": {"a": "1", "team.io/x": "1"}}}
    assert not compare(
        wanted("pool", fields, ignored=["config.machineType", 'config.labels["team.io/x"]']), live, {}
    ).diff
    assert compare(wanted("pool", fields, replace_on=["config.machineType"]), live, {}).replace == [
        ("config", "machineType")
    ]


def test_a_secret_is_not_digested():
    one = wanted("pool", {"config": {"metadata": {"key": "canary"}}}, secret=[("config", "metadata", "key")])
    live = {"config": {"metadata": {"key": "old canary"}}}
    assert [change.shape for change in compare(one, live, {}).diff] == list(one.secret)  # By this the plan masks it.
    assert one.digests(live) == {"config.metadata": ["", ""]}


@pytest.mark.parametrize(
    ("endpoint", "is_open", "server", "ca"),
    [
        ("10.0.0.1", False, "10.0.0.1", b"PEM"),
        ("10.0.0.1", True, "x.gke.goog", None),
        ("x.gke.goog", False, "x.gke.goog", None),
    ],
)
def test_the_dns_endpoint_is_used_without_the_cluster_s_ca(endpoint, is_open, server, ca):
    dns = {"dnsEndpointConfig": {"endpoint": "x.gke.goog", "allowExternalTraffic": is_open}}
    live = dict.fromkeys(("project", "location", "name"), "x") | {"endpoint": endpoint, "caCertificate": "PEM"}
    connection = connection_to(live | {"controlPlaneEndpointsConfig": dns})
    assert (connection.server, connection.ca) == (f"https://{server}", ca)


def test_progress_counts_nodes():
    metrics = [{"name": "NODES_TOTAL", "intValue": "5"}, {"name": "NODES_DONE", "intValue": "2"}]
    operation = {"name": "op-1", "operationType": "UPGRADE_NODES", "detail": "", "progress": {"metrics": metrics}}
    assert describe(operation) == "upgrade nodes (op-1): 2 of 5 nodes"
