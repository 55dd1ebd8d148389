import json
from base64 import b64encode

from support.samples import secret, workload
from support.stacks import config_map


def refusal(site, *args):
    return site.up("--plan", "plan.json", *args, code=1).stderr


def test_a_saved_plan_holds_no_value_and_binds_every_one(site):
    site.declare(secret(password="first-canary"), config_map("settings", a="1"))
    site.kw("plan", "--out", "plan.json", "--show-secrets")
    text = (site.directory / "plan.json").read_text()
    assert "canary" not in text and b64encode(b"first-canary").decode() not in text
    site.kw("plan", "--out", "again.json")
    first, second = (json.loads((site.directory / name).read_text())["changes"] for name in ("plan.json", "again.json"))
    for (item, digest), (same_item, other_digest) in zip(first, second, strict=True):
        assert item == same_item and digest != other_digest

    site.declare(secret(password="other-canary"), config_map("more"))
    message = refusal(site)
    for words in ("with other values: create Secret", "new: create ConfigMap", "no longer needed: create ConfigMap"):
        assert words in message
    assert "not site/other" in refusal(site, "--stack", "other")
    assert site.get("secrets") is None

    site.declare(secret(password="first-canary"), config_map("settings", a="1"))
    site.up("--plan", "plan.json")
    assert "no longer needed" in refusal(site)


def test_a_masked_live_value_that_moved_voids_the_plan(site):
    site.declare(secret(password="first-canary"))
    site.up()
    site.declare(secret(password="second-canary"))
    site.kw("plan", "--out", "plan.json")
    site.kubectl("patch", "secret", "login", "-p", '{"stringData": {"password": "by-hand"}}')
    assert "with other values: update Secret" in refusal(site)


def test_a_plan_for_another_cluster_is_refused(site, new_sandbox):
    site.declare(config_map("settings"))
    site.kw("plan", "--out", "plan.json")
    assert "another cluster" in refusal(site, "--kubeconfig", new_sandbox(controllers=False).kubeconfig)


def test_random_chart_output_and_restart_marks_do_not_void_a_plan(site):
    (chart := site.directory / "chart" / "templates").mkdir(parents=True)
    (chart.parent / "Chart.yaml").write_text("{apiVersion: v2, name: demo, version: 1.0.0}")
    manifest = "apiVersion: v1\nkind: Secret\nmetadata: {name: made}\nstringData:\n  random: x{{ randAlphaNum 9 }}\n"
    web = workload() | {"options": {"restartOn": ["${demo}"]}}
    site.declare(web, others={"demo": {"type": "kubernetes:helm.sh/v4:Chart", "properties": {"chart": "./chart"}}})
    (chart / "made.yaml").write_text(manifest + "  fixed: one\n")
    site.kw("plan", "--out", "plan.json")
    (chart / "made.yaml").write_text(manifest + "  fixed: two\n")
    assert "with other values: create Secret" in refusal(site)
    (chart / "made.yaml").write_text(manifest + "  fixed: one\n")
    site.up("--plan", "plan.json")


def test_a_replacement_that_was_deferred_needs_a_new_plan(site):
    fixed = {"immutable": True}
    site.declare(config_map("settings", a="1") | fixed)
    site.up()
    site.declare(config_map("settings", a="${ConfigMap-new.metadata.uid}") | fixed, config_map("new"))
    site.kw("plan", "--out", "plan.json")
    assert "does not include: replace ConfigMap" in refusal(site)
    assert site.get("configmap", "settings")["data"] == {"a": "1"}


def test_a_key_from_the_environment_is_needed_again(site):
    site.declare(secret(password="canary"))
    key = {"KUBEWRIGHT_PLAN_KEY": "a long random text"}
    site.kw("plan", "--out", "plan.json", env=key)
    assert "another KUBEWRIGHT_PLAN_KEY" in refusal(site)
    site.up("--plan", "plan.json", env=key)


def test_a_file_that_is_no_plan_is_refused(site):
    site.declare(config_map("settings"))
    (site.directory / "plan.json").write_text('{"changes": []}')
    assert "plan.json is not a plan" in refusal(site)
