"""Releases that the real Helm keeps."""

import json
import sys

import pytest
from support.charts import config_map, deployment, hook
from support.proxy import DROP

CHART = {
    "values.yaml": "image: web:1\n",
    "web.yaml": deployment(image="{{ .Values.image }}", container="resources: {limits: {cpu: 1000m}}"),
    "config.yaml": config_map("config", '{level: "{{ .Values.level }}" }'),
    "token.yaml": config_map("token", '{token: "{{ randAlphaNum 12 }}" }'),
    "hook.yaml": hook("migrate", "pre-upgrade", policy="hook-succeeded"),
}


def declare(site, properties="", rest=""):
    site.declare(f"chart: chart, {properties}", "v3:Release", rest)


def history(site):
    return [one["status"] for one in json.loads(site.helm("history", "app", "--output", "json"))]


@pytest.mark.usefixtures("either_helm")
def test_helm_keeps_the_release_and_the_plan_shows_each_object(site):
    site.chart(CHART)
    look_up = "  config: {type: 'kubernetes:core/v1:ConfigMap', get: {id: config, from: '${app}'}}\n"
    declare(
        site,
        "values: {level: info}",
        look_up + "outputs: {revision: '${app.status.revision}', level: '${config.data.level}'}",
    )
    assert sorted(site.plan()) == [
        "create ConfigMap config",
        "create ConfigMap token",
        "create Deployment web",
        "create Release app",
    ]
    assert "level: info" in site.up().stdout.replace(" = ", ": ").replace('"', "")
    token = site.get("cm", "token")["data"]
    assert site.plan() == []

    site.kubectl("set", "image", "deployment/web", "main=other:1")
    site.kubectl("delete", "configmap", "token")
    drift = {change["name"]: change for change in site.changes()}
    assert sorted(drift) == ["app", "token", "web"]
    assert [(field["after"], field["drift"]) for field in drift["web"]["diff"]] == [("web:1", "kubectl-set")]
    site.up()
    assert site.get("cm", "token")["data"] == token

    declare(site, "values: {level: debug}")
    changes = {change["name"]: change for change in site.changes()}
    assert changes["config"]["diff"] == [{"path": "data.level", "before": "info", "after": "debug"}]
    assert (changes["migrate"]["action"], "web" in changes) == ("run", False)
    site.up("--no-wait")
    assert history(site) == ["superseded", "superseded", "deployed"]

    site.helm("rollback", "app", "1")
    assert "update ConfigMap config" in site.plan()
    site.destroy()
    assert site.names("configmaps,secrets,deployments") == []


@pytest.mark.usefixtures("either_helm")
def test_atomic_rolls_a_failed_upgrade_back(site):
    site.chart(CHART)
    declare(site)
    site.up("--no-wait")
    declare(site, "atomic: true, values: {image: 'web:missing', level: debug}")
    assert "roll" in site.kw("up", "--yes", "--timeout", "2s", code=1).stderr
    assert site.get("cm", "config")["data"] == {"level": ""}
    assert "update Deployment web" in site.plan()


def test_a_failure_is_explained(site):
    site.chart(CHART)
    declare(site, "values: {image: 'web:missing'}")
    assert "web:missing" in site.kw("up", "--yes", "--timeout", "2s", code=1).stderr


@pytest.mark.usefixtures("either_helm")
def test_a_release_that_a_killed_run_left_pending_recovers(site, proxy):
    site.chart(CHART)
    declare(site)
    site.killed("up", proxy, DROP, path="/deployments", when=lambda seen: seen.writes)
    assert history(site) == ["pending-install"]
    assert "is pending-install" in site.up("--no-wait").stdout
    assert history(site)[-1] == "deployed"
    assert site.plan() == []


@pytest.mark.usefixtures("either_helm")
def test_a_post_renderer_is_a_program_in_either_helm(site):
    site.chart({"a.yaml": config_map("main", "{v: PLACE}")})
    (site.folder / "render.py").write_text("import sys; print(sys.stdin.read().replace('PLACE', sys.argv[1]))")
    declare(site, f"postRenderer: {json.dumps({'command': sys.executable, 'args': ['render.py', 'a $b']})}")
    site.up("--no-wait")
    assert site.get("cm", "main")["data"] == {"v": "a $b"}


def test_a_claim_of_a_release_needs_consent_to_go(site):
    spec = "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
    site.chart({"claim.yaml": f"apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {{name: data}}\nspec: {spec}\n"})
    declare(site)
    site.up("--no-wait")
    assert "--allow-data-loss" in site.destroy(code=1).stderr
    assert history(site) == ["deployed"]


def test_a_release_is_adopted_and_then_becomes_a_chart_with_nothing_deleted(site):
    site.chart(CHART)
    site.helm("install", "app", "./chart")
    uid = site.get("deployment", "web")["metadata"]["uid"]
    declare(site)
    assert "--adopt" in site.up(code=1).stderr
    site.up("--adopt", "--no-wait")
    site.declare("chart: chart")
    site.up("--adopt", "--no-wait")
    assert site.get("deployment", "web")["metadata"]["uid"] == uid
    assert site.helm("list", "--short") == ""
    assert site.plan() == []
