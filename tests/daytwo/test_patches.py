from base64 import b64decode, b64encode

import pytest
from support.samples import secret, workload
from support.stacks import config_map
from support.yaml_programs import yaml_examples

KEPT = config_map("kept", a="1")


def web_patch(**spec):
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}


def owners(live):
    return {one["manager"]: one["fieldsV1"] for one in live["metadata"]["managedFields"] if "subresource" not in one}


@pytest.fixture
def settings(site):
    site.kubectl("create", "-f", "-", input=config_map("settings", a="old-a", b="old-b"))
    return site.get("configmap", "settings")


def assert_as_before(site, before):
    after = site.get(before["kind"], before["metadata"]["name"])
    assert after["metadata"]["uid"] == before["metadata"]["uid"]
    assert (after.get("spec"), after.get("data")) == (before.get("spec"), before.get("data"))
    assert owners(after) == owners(before)


def test_removal_restores_required_fields_and_their_owner(site):
    target = workload()
    target["spec"]["minReadySeconds"] = 1
    target["spec"]["template"]["spec"]["containers"] += [{"name": "b", "image": "b:1"}, {"name": "a", "image": "a:1"}]
    site.kubectl("apply", "--server-side", "--field-manager=installer", "-f", "-", input=target)
    before = site.get("deployment", "web")
    main = {"name": "app", "image": "nginx:2", "ports": [{"containerPort": 80}], "env": [{"name": "X", "value": "1"}]}
    containers = [main, {"name": "a", "image": "a:2"}, {"name": "sidecar", "image": "envoy:1"}]
    patch = web_patch(replicas=2, template={"spec": {"containers": containers}})
    site.declare(KEPT, patches={"tune": patch})
    refusal = site.up(code=1).stderr
    assert "image belongs to installer" in refusal and "--force-conflicts" in refusal
    site.up("--force-conflicts")
    assert site.get("deployment", "web")["status"]["readyReplicas"] == 2
    assert site.changes() == []

    site.declare(KEPT)
    (change,) = site.changes()
    assert change["action"] == "update" and "spec.replicas" in str(change["diff"])
    site.up()
    assert_as_before(site, before)


def test_drift_is_repaired_and_a_dropped_field_returns(site, settings):
    site.declare(patches={"tune": config_map("settings", a="new-a", b="new-b", c="new-c")})
    site.up()
    site.kubectl("patch", "configmap", "settings", "-p", '{"data": {"a": "by-hand"}}')
    assert "by-hand" in str(site.changes())
    site.kw("status", "--detailed-exitcode", code=2)
    site.declare(patches={"tune": config_map("settings", a="new-a")})
    site.up()
    assert site.get("configmap", "settings")["data"] == {"a": "new-a", "b": "old-b"}
    site.kw("destroy", "--yes")
    assert_as_before(site, settings)


def test_a_renamed_patch_and_a_second_one_restore_the_first_values(site, settings):
    site.declare(patches={"one": config_map("settings", a="1", b="1"), "two": config_map("settings", b="1", c="2")})
    site.up()
    site.declare(patches={"renamed": config_map("settings", a="3"), "two": config_map("settings", b="1", c="2")})
    site.up()
    assert site.get("configmap", "settings")["data"] == {"a": "3", "b": "1", "c": "2"}
    site.kw("destroy", "--yes")
    assert_as_before(site, settings)


def test_a_value_that_someone_set_since_survives_removal(site, settings):
    site.declare(patches={"tune": config_map("settings", a="new-a", b="new-b")})
    site.up()
    site.kubectl("patch", "configmap", "settings", "-p", '{"data": {"a": "theirs"}}')
    site.kw("destroy", "--yes")
    assert site.get("configmap", "settings")["data"] == {"a": "theirs", "b": "old-b"}


def test_a_recreated_target_is_patched_anew_and_a_vanished_one_never_made(site, settings):
    site.declare(patches={"tune": config_map("settings", a="new-a")})
    site.up()
    site.kubectl("replace", "--force", "-f", "-", input=config_map("settings", a="second"))
    site.up()
    site.declare(KEPT)
    site.up()
    assert site.get("configmap", "settings")["data"] == {"a": "second"}
    site.declare(patches={"tune": config_map("settings", a="new-a")})
    site.up()
    site.kubectl("delete", "configmap", "settings")
    assert "never creates" in site.up(code=1).stderr
    site.kw("destroy", "--yes")
    assert site.get("configmap", "settings") is None


def test_a_patch_of_the_stacks_own_object_follows_its_creation_and_replacement(site):
    note = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings", "labels": {"team": "a"}}}
    for value in ("1", "2"):
        site.declare(config_map("settings", a=value) | {"immutable": True}, patches={"note": note})
        site.up()
        assert site.get("configmap", "settings")["metadata"]["labels"]["team"] == "a"
    assert site.changes() == []
    site.kw("destroy", "--yes")
    assert site.get("configmap", "settings") is None


@pytest.mark.parametrize(
    ("objects", "patches"),
    [
        ([config_map("settings", a="1")], {"one": config_map("settings", a="2")}),
        ([], {"one": config_map("settings", a="1"), "two": config_map("settings", a="2")}),
    ],
)
def test_one_program_cannot_want_two_values(site, objects, patches):
    site.declare(*objects, patches=patches)
    assert "sets data.a to another value" in site.up("--force-conflicts", code=1).stderr


def test_a_secrets_values_show_nowhere(site):
    site.kubectl("create", "-f", "-", input=secret(password="former-canary"))
    site.declare(patches={"rotate": secret(password="latter-canary")}, state="file:state.json")
    shown = [site.up()]
    state = (site.directory / "state.json").read_text()
    assert b64decode(site.get("secret", "login")["data"]["password"]) == b"latter-canary"
    shown.append(site.kw("destroy", "--yes"))
    assert b64decode(site.get("secret", "login")["data"]["password"]) == b"former-canary"
    text = state + "".join(one.stdout + one.stderr for one in shown)
    assert "data.password" in text and "canary" not in text
    assert not any(b64encode(one).decode() in text for one in (b"former-canary", b"latter-canary"))


def test_kills_around_each_write_lose_no_former_value(site, settings):
    site.declare(KEPT, patches={"tune": config_map("settings", a="new-a", c="new-c")})
    site.killed_up(path="/configmaps/settings")
    site.killed_up(path="/secrets/kubewright-state", when=lambda _: "c" in site.get("configmap", "settings")["data"])
    site.declare(KEPT)
    site.killed_up(path="/configmaps/settings", nth=2)
    site.up()
    assert_as_before(site, settings)


def test_the_documented_patch_waits_for_a_new_namespaces_account(site, kubectl):
    (example,) = yaml_examples("reference/options.md")
    fresh = f"{site.namespace}-new"
    space = f"      metadata: {{namespace: {fresh}}}\n  {fresh}: {{type: 'kubernetes:core/v1:Namespace'}}\n"
    (site.directory / "kubewright.yaml").write_text(example + space)
    site.up("-n", site.namespace)
    account = kubectl("get", "-n", fresh, "serviceaccount", "default", "-o", "yaml")
    site.kw("destroy", "--yes", "--no-wait", "-n", site.namespace)
    assert "automountServiceAccountToken: false" in account
