"""A stack that the first release deployed is taken up with no change, and the JSON output keeps its fields."""

import json
from base64 import b64decode
from copy import copy

import pytest
from guards.shop import hook, patch, plain, planned
from support.released import released_environment
from support.stacks import config_map, deployment, events_of, job, service, thing, widgets
from support.waiting import eventually

# Whether these come depends on how fast the cluster is.
TRANSIENT_EVENTS = ("waiting", "notice")


@pytest.fixture
def released(shop, tmp_path):
    """The same stack, run by the released code."""
    older = copy(shop)
    older.env = shop.env | released_environment(tmp_path, shop.kubeconfig)
    return older


def declare(shop, crd, widget, version):
    """From one version to the next, objects are created, updated, replaced and deleted, and hooks run."""
    annex = f"{shop.namespace}-annex"
    objects = [
        config_map("settings", version=version),
        config_map("frozen", version=version) | {"immutable": True},
        config_map(f"only-in-{version}"),
        thing("v1", "Secret", "login", stringData={"password": "correct-horse"}),
        service("web"),
        thing("v1", "Namespace", annex),
        config_map("annexed", {"namespace": annex}),
        crd,
        widget("widget", size=3),
    ]
    chart = [
        config_map("page", version=version),
        thing("v1", "Secret", "generated", stringData={"password": "x{{ randAlphaNum 20 }}"}),
        hook(job("migrate")),
        hook(config_map("farewell"), "pre-delete"),
    ]
    resources = {
        **shop.resources("plain", objects),
        **shop.resources("Chart", chart, name="chart"),
        **shop.resources("Release", [config_map("released", version=version)], name="release"),
        "web": plain(deployment("web"), restartOn=["${ConfigMap-settings}", "${Secret-login}"]),
        "patch": patch(config_map("theirs", mode="patched")),
    }
    outputs = {
        "address": "${Service-web.spec.clusterIP}",
        "password": "${Secret-login.data.password}",
        "token": {"fn::secret": "battery-staple"},
    }
    shop.write(resources, outputs=outputs)


def fields(value, path=""):
    """The path and type of every field. The items of a list are told apart by their event, action and kind."""
    if isinstance(value, dict):
        return {found for name, item in value.items() for found in fields(item, f"{path}.{name}")}
    if isinstance(value, list):
        return {found for item in value for found in fields(item, f"{path}[{label(item)}]")}
    return {f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"}


def label(item):
    return " ".join(item[name] for name in ("event", "action", "kind") if isinstance(item, dict) and name in item)


def up(shop):
    events = events_of(shop.kw("up", "--yes", "--json", "--timeout", "120s"))
    return [event for event in events if event["event"] not in TRANSIENT_EVENTS]


def test_a_stack_of_the_first_release_carries_on(shop, released):
    crd, widget = widgets()
    shop.create(config_map("theirs", mode="original"))

    def password():
        return b64decode(shop.get("Secret", "generated")["data"]["password"]).decode()

    def assert_same_fields(*command):
        old, new = released.kw(*command, "--json").json, shop.kw(*command, "--json").json
        assert fields(old) and fields(old) - fields(new) == set(), command
        return new

    declare(shop, crd, widget, "1")
    released.up()
    generated = password()
    declare(shop, crd, widget, "2")
    plan = assert_same_fields("plan")
    assert {change["action"] for change in plan["changes"]} == {"create", "update", "replace", "delete", "run"}
    old_events = up(released)

    assert shop.kw("plan", "--json").json["changes"] == []
    assert_same_fields("status")
    assert_same_fields("state", "list")
    outputs = released.kw("output", "--json", "--show-secrets").json
    assert outputs["token"] == "battery-staple"
    assert shop.kw("output", "--json", "--show-secrets").json == outputs
    masked = shop.kw("output", "--json").stdout
    assert outputs["address"] in masked and outputs["token"] not in masked and outputs["password"] not in masked

    declare(shop, crd, widget, "3")
    new_events = up(shop)
    assert fields(old_events) - fields(new_events) == set()
    assert password() == generated and generated not in json.dumps(new_events)
    assert shop.kw("output", "--json", "--show-secrets").json == outputs

    assert ("run", "farewell") in planned(shop.destroy())
    assert shop.get("ConfigMap", "theirs")["data"] == {"mode": "original"}
    kinds = ("ConfigMap", "Secret", "Service", "Deployment", "Job")
    left = {item["metadata"]["name"] for kind in kinds for item in shop.list(kind)}
    assert left - {"kube-root-ca.crt"} == {"theirs"}
    eventually(
        lambda: not shop.admin(f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{crd['metadata']['name']}")
    )
    annex = shop.admin(f"/api/v1/namespaces/{shop.namespace}-annex")
    assert annex is None or annex["status"]["phase"] == "Terminating"
