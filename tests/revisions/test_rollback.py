"""`rollback` returns to an earlier revision with no program, under every guard."""

import json
import os
from base64 import b64decode, b64encode

import pytest
from guards.shop import CLAIM, KEEP, chart_and_release, database, hook, patch, plain
from support.commands import run
from support.stacks import claim, config_map, deployment, job, service, thing, widgets

from kubewright.api import KubewrightError
from kubewright.tools import programs
from scripts import dev_programs


def secret(name, **texts):
    return thing("v1", "Secret", name, stringData=texts)


def actions(plan):
    return {(change.action, change.name) for change in plan.changes}


def helm(shop, *args):
    command = [programs.find("helm"), *args, "--namespace", shop.namespace]
    return run(command, shop.kubeconfig, env=shop.env | {"KUBECACHEDIR": shop.folder / ".kube"}).stdout


def declare_version(shop, version):
    own = [secret("login", password=f"correct-horse-{version}"), config_map(f"only-in-{version}")]
    chart = [
        deployment("chart", image=f"chart:{version}"),
        config_map(f"chart-{version}", revision="{{ .Release.Revision }}"),
        secret("generated", password="x{{ randAlphaNum 20 }}"),
        hook(config_map("migration", version=version), "pre-upgrade"),
        hook(config_map("undoing", version=version), "pre-rollback"),
    ]
    release = [config_map("released", version=version, token="{{ randAlphaNum 9 }}"), config_map(f"released-{version}")]
    resources = {
        **shop.resources("plain", own),
        "web": plain(deployment("web", image=f"web:{version}"), restartOn=["${Secret-login}"], dependsOn=["${chart}"]),
        **shop.resources("Chart", chart, name="chart"),
        **shop.resources("Release", release, name="release"),
        "patch": patch(config_map("theirs", mode=version)),
    }
    shop.write(resources, outputs={"version": version, "token": {"fn::secret": f"battery-staple-{version}"}})


def test_three_revisions_forward_and_back_to_the_first(shop):
    shop.create(config_map("theirs", mode="original"))
    contents = {}
    for version in "1234":
        declare_version(shop, version)
        assert shop.deploy().revision == int(version)
        contents[version] = shop.contents()

    plan = shop.roll_back(1, message="the incident")
    assert shop.contents() == contents["1"] != contents["4"]
    assert shop.elsewhere.outputs(show_secrets=True) == {"version": "1", "token": "battery-staple-1"}
    assert ("run", "undoing") in actions(plan) and shop.get("ConfigMap", "undoing")["data"] == {"version": "1"}
    assert shop.get("ConfigMap", "migration")["data"] == {"version": "4"}
    assert "what the hooks of revision 2, 3, 4 have done" in " ".join(plan.notes)
    shown = repr([plan, *map(shop.elsewhere.revision, range(1, 6))])
    hidden = [f"{text}-{version}" for text in ("correct-horse", "battery-staple") for version in "1234"]
    assert [text for text in hidden if text in shown or b64encode(text.encode()).decode() in shown] == []

    declare_version(shop, "1")
    assert shop.api.plan().changes == ()
    last = shop.elsewhere.history()[-1]
    assert (last.revision, last.command, last.restores, last.message) == (5, "rollback", 1, "the incident")
    assert "Rollback to 1" in helm(shop, "history", "release")

    shop.roll_back()
    assert shop.contents() == contents["4"]


@chart_and_release
def test_a_chart_that_was_removed_is_installed_again(shop, source):
    objects = [secret("generated", password="x{{ randAlphaNum 20 }}"), config_map("kept", KEEP["metadata"])]
    objects += [hook(config_map("setup"), "pre-install"), hook(config_map("undoing"), "pre-rollback")]
    shop.write(shop.resources(source, objects) | shop.resources("plain", [config_map("other")]))
    shop.deploy()
    before = shop.contents()
    shop.declare("plain", config_map("other"))
    shop.deploy()
    shop.admin(shop.path("ConfigMap", "setup"), "DELETE")
    assert shop.get("Secret", "generated") is None

    shop.roll_back()
    assert shop.contents() == before
    assert shop.get("ConfigMap", "setup") and not shop.get("ConfigMap", "undoing")
    if source == "Release":
        assert json.loads(helm(shop, "status", "app", "--output", "json"))["hooks"][0]["events"] == ["pre-install"]
    shop.write(shop.resources(source, objects) | shop.resources("plain", [config_map("other")]))
    assert shop.api.plan().changes == ()


@pytest.mark.parametrize("program", ["helm", pytest.param("helm-3", marks=pytest.mark.slow)])
def test_a_release_goes_back_to_what_helm_has_forgotten(shop, program, monkeypatch):
    monkeypatch.setenv("PATH", f"{dev_programs.find(program).parent}{os.pathsep}{os.environ['PATH']}")
    first = [config_map("settings", old="1"), config_map("kept", KEEP["metadata"]), config_map("pruned")]
    contents = []
    for objects in (first, [config_map("settings", new="2")], [config_map("settings", new="3"), config_map("added")]):
        shop.declare("Release", *objects, properties={"maxHistory": 2})
        shop.deploy()
        contents.append(shop.contents())
    assert shop.get("Secret", "sh.helm.release.v1.app.v1") is None
    shop.roll_back(1)
    assert shop.contents() == contents[0]


def test_generated_values_are_not_lost(shop):
    def password(name):
        return b64decode(shop.get("Secret", name)["data"]["password"]).decode()

    first, second = (secret(name, password="{{ randAlphaNum 20 }}") for name in ("first", "second"))
    shop.declare("Chart", first)
    shop.deploy()
    original = password("first")
    shop.declare("Chart", first, second)
    shop.deploy()
    later = password("second")
    shop.edit("Secret", "first", {"stringData": {"password": "RotatedByHand1234567"}})

    with pytest.raises(KubewrightError, match=r"data\.password of Secret first, which was changed after"):
        shop.roll_back()
    assert password("first") == "RotatedByHand1234567"
    shop.roll_back(allow_data_loss=True)
    assert (password("first"), shop.get("Secret", "second")) == (original, None)
    shop.deploy()
    assert (password("first"), password("second")) == (original, later)


def test_the_guards_hold(shop):
    shop.declare("plain", config_map("settings", version="1"))
    shop.deploy()
    shop.declare("plain", config_map("settings", version="2"), claim("data"))
    shop.deploy()
    with pytest.raises(KubewrightError, match="--allow-data-loss"):
        shop.roll_back()
    shop.declare("plain", config_map("settings", version="3"), claim("data"), protect=True)
    shop.deploy()
    with pytest.raises(KubewrightError, match="it is protected"):
        shop.roll_back(1, allow_data_loss=True)
    assert len(shop.elsewhere.history()) == 3

    shop.roll_back(2)
    assert shop.get("ConfigMap", "settings")["data"] == {"version": "2"} and shop.uid(CLAIM, "data")
    assert all(record.protect for record in shop.elsewhere.state.read().records)


def test_it_says_what_it_cannot_undo(shop):
    shop.declare("plain", job("migrate", image="migrate:1"), claim("data"))
    shop.deploy()
    shop.declare("plain", job("migrate", image="migrate:2"))
    shop.deploy(allow_data_loss=True, wait=True)
    notes = "\n".join(shop.roll_back().notes).replace(f"{shop.namespace}/", "")
    assert "does not come back: PersistentVolumeClaim data" in notes
    assert "stays done: Job migrate" in notes and "run again in their earlier form: Job migrate" in notes


def test_a_value_that_was_read_from_an_object_goes_back_only_while_that_object_lasts(shop):
    def version(number, *others):
        shop.declare("plain", config_map("settings", version=str(number)), *others)
        shop.deploy()

    with_address = service("web"), config_map("address", ip="${Service-web.spec.clusterIP}")
    version(1, *with_address)
    version(2, *with_address)
    shop.roll_back(1)
    version(3)
    with pytest.raises(KubewrightError, match=r"address.*read from Service .*web, which has been deleted"):
        shop.roll_back(1)
    version(4, *with_address)
    with pytest.raises(KubewrightError, match=r"address.*read from Service .*web, which has been deleted"):
        shop.roll_back(1)
    assert shop.get("ConfigMap", "address")["data"]["ip"] == shop.get("Service", "web")["spec"]["clusterIP"]
    shop.roll_back(1, targets=["ConfigMap/settings"])
    assert shop.get("ConfigMap", "settings")["data"] == {"version": "1"}


@pytest.mark.parametrize("source", ["plain", "Release"])
def test_a_grown_claim_and_a_schema_in_use_stay(shop, kubectl, source):
    def version(size, /, **fields):
        stateful_set = database(1)
        stateful_set["spec"]["volumeClaimTemplates"][0]["spec"]["resources"]["requests"]["storage"] = size
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"] = fields
        shop.declare(source, stateful_set, crd, config_map("settings", size=size))
        shop.deploy(wait=True)

    def colour():
        return kubectl("get", crd["metadata"]["name"], "theirs", "-n", shop.namespace, "-o", "jsonpath={.spec.colour}")

    crd, widget = widgets({"type": "object"})
    version("1Gi", size={"type": "integer"})
    version("2Gi", size={"type": "integer"}, colour={"type": "string"})
    kubectl("create", "-n", shop.namespace, "-f", "-", input=widget("theirs", colour="red"))

    notes = "\n".join(shop.roll_back().notes)
    assert "keeps its size of 2Gi" in notes and "theirs has fields that the earlier schema would drop" in notes
    assert (shop.get("ConfigMap", "settings")["data"], colour()) == ({"size": "1Gi"}, "red")
    kubectl("delete", "crd", crd["metadata"]["name"], "--wait=false")


def test_a_pruned_crd_comes_back_before_its_object(shop, kubectl):
    crd, widget = widgets()
    shop.declare("plain", crd, widget("first", size=3), config_map("other"))
    shop.deploy()
    shop.declare("plain", config_map("other"))
    shop.deploy(wait=True)
    shop.roll_back()
    assert kubectl("get", crd["metadata"]["name"], "first", "-n", shop.namespace, "-o", "jsonpath={.spec.size}") == "3"
    kubectl("delete", "crd", crd["metadata"]["name"], "--wait=false")


def test_each_cluster_keeps_its_own_secrets(shop, new_sandbox, kubectl):
    other = new_sandbox(controllers=False).kubeconfig

    def deploy(password):
        cluster = {"type": "pulumi:providers:kubernetes", "properties": {"kubeconfig": str(other)}}
        login = plain(secret("login", password=password), provider="${other}")
        shop.write({"other": cluster, "login": login, **shop.resources("plain", [config_map("here")])})
        shop.deploy()

    deploy("correct-horse")
    deploy("battery-staple")
    assert b"correct-horse" not in shop.revision_bytes(1)
    shop.roll_back()
    found = kubectl("get", "secret", "-A", "--field-selector=metadata.name=login", "-o", "json", "--kubeconfig", other)
    assert b64decode(json.loads(found)["items"][0]["data"]["password"]) == b"correct-horse"


@pytest.mark.parametrize("source", ["plain", "Chart", "Release"])
def test_what_was_adopted_since_is_not_deleted(shop, source):
    first = shop.resources("plain", [config_map("first")])
    shop.write(first)
    shop.deploy()
    uid = shop.create(config_map("theirs", mode="original"))["metadata"]["uid"]
    objects = [config_map("theirs", mode="ours"), config_map("beside")]
    shop.write(first | shop.resources(source, objects))
    shop.deploy(adopt=True)
    shop.write(first | shop.resources(source, objects) | shop.resources("plain", [config_map("new")]))
    shop.deploy()

    plan = shop.roll_back(1)
    assert actions(plan) == {("delete", "new")} | ({("delete", "beside")} if source == "plain" else set())
    assert "were adopted since" in " ".join(plan.notes) and shop.uid("ConfigMap", "theirs") == uid
    shop.write(first)
    shop.deploy()
    assert shop.get("ConfigMap", "theirs") is None and shop.api.state.read().adopted == []
