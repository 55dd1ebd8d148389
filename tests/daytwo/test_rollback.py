from support.samples import claim_template, database, secret, workload
from support.stacks import claim, config_map

from kubewright.manifest.serializer import to_yaml_all

BROKEN = "Not An/Image"


def test_a_failed_run_is_undone_and_the_old_program_plans_nothing(site):
    site.kubectl("create", "-f", "-", input=config_map("theirs", a="0", b="0"))
    old = (
        config_map("settings", a="1", b="1"),
        secret(password="old-canary") | {"immutable": True},
        config_map("stale"),
        workload(),
    )
    old_patches = {"one": config_map("theirs", a="1")}
    site.declare(*old, patches=old_patches)
    site.up()
    before = site.get("deployment", "web")
    new = config_map("settings", a="2", c="2"), secret(password="new-canary") | {"immutable": True}, config_map("new")
    patches = {"one": config_map("theirs", a="2"), "two": config_map("theirs", b="2")}
    site.declare(*new, workload(image=BROKEN, minReadySeconds=1), patches=patches)
    failed = site.up("--rollback-on-failure", code=1)
    assert "canary" not in failed.stdout + failed.stderr and "not rolled back" not in failed.stderr

    after = site.get("deployment", "web")
    assert (after["metadata"]["uid"], after["spec"]) == (before["metadata"]["uid"], before["spec"])
    data = {one["metadata"]["name"]: one.get("data") for one in site.get("configmaps")["items"]}
    assert (data["settings"], data["theirs"]) == ({"a": "1", "b": "1"}, {"a": "1", "b": "0"})
    assert "stale" in data and "new" not in data
    assert site.kw("history", "--json").json[-1]["result"] == "rolled back"
    site.declare(*old, patches=old_patches)
    assert site.changes() == []


def test_a_chart_that_was_rolled_back_runs_its_install_hooks_again(site):
    (templates := site.directory / "chart" / "templates").mkdir(parents=True)
    (templates.parent / "Chart.yaml").write_text("{apiVersion: v2, name: demo, version: 1.0.0}")
    hook = config_map("hook", {"annotations": {"helm.sh/hook": "pre-install"}})
    (templates / "all.yaml").write_text(to_yaml_all([hook, config_map("plain")]))
    chart = {"demo": {"type": "kubernetes:helm.sh/v4:Chart", "properties": {"chart": "./chart"}}}
    site.declare(workload(image=BROKEN) | {"options": {"dependsOn": ["${demo}"]}}, others=chart)
    assert "(pre-install): it cannot be undone" in site.up("--rollback-on-failure", code=1).stderr
    assert {one["name"]: one["action"] for one in site.changes()} == {"hook": "run", "plain": "create", "web": "create"}


def test_a_new_claim_is_kept_and_named(site):
    site.declare(claim("disk"), workload(image=BROKEN))
    failed = site.up("--rollback-on-failure", code=1)
    assert f"not rolled back: PersistentVolumeClaim {site.namespace}/disk" in failed.stderr
    assert site.get("deployment", "web") is None
    assert [one["name"] for one in site.kw("state", "list", "--json").json["objects"]] == ["disk"]


def test_going_back_frees_a_stateful_set_of_its_broken_pod(site):
    site.declare(database(claim_template("data", "1Gi")))
    site.up()
    site.declare(database(claim_template("data", "1Gi"), image=BROKEN))
    site.up(code=1)
    site.kw("rollback", "--yes", "--timeout", "60s")
    pod = site.get("pod", "db-0")
    assert (pod["spec"]["containers"][0]["image"], pod["status"]["phase"]) == ("nginx:1", "Running")


def test_a_stateful_set_is_freed_of_its_broken_pod_and_keeps_its_grown_claims(site):
    site.declare(database(claim_template("data", "1Gi")))
    site.up()
    site.declare(database(claim_template("data", "2Gi"), image=BROKEN))
    assert "data-db-0: a PVC cannot shrink" in site.up("--rollback-on-failure", code=1).stderr
    pod = site.get("pod", "db-0")
    assert (pod["spec"]["containers"][0]["image"], pod["status"]["phase"]) == ("nginx:1", "Running")
