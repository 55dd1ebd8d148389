"""Taking a release over from Helm into a Chart."""

import pytest
from support.charts import config_map, deployment, hook
from support.proxy import Answer

CHART = {
    "secret.yaml": """\
        {{- $old := lookup "v1" "Secret" .Release.Namespace "db" }}
        apiVersion: v1
        kind: Secret
        metadata: {name: db}
        data:
          guarded: {{ dig "data" "guarded" (randAlphaNum 16 | b64enc) $old }}
        """,
    "token.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: token}\nstringData: {t: {{ randAlphaNum 16 }} }\n",
    "config.yaml": config_map("config", '{level: "{{ .Values.level }}"{{ if not .Values.level }}, old: x{{ end }} }'),
    "web.yaml": deployment(
        annotations='{checksum/db: "{{ include `app/templates/secret.yaml` . | sha256sum }}", x: "{{ randAlpha 9 }}"}',
        container="envFrom: [{secretRef: {name: db}}]",
    ),
    "hooks.yaml": hook("install", "pre-install,post-install", policy="hook-succeeded")
    + "---\n"
    + hook("upgrade", "pre-upgrade"),
}


def standing(site):
    web = site.get("deployment", "web")
    return web["metadata"]["uid"], web["spec"], site.secret("db"), site.secret("token")


@pytest.mark.usefixtures("either_helm")
def test_adoption_runs_no_hook_rotates_nothing_and_retires_helms_record(site):
    site.chart(CHART)
    site.helm("install", "app", "./chart")
    before = standing(site)
    assert "--adopt" in site.up(code=1).stderr
    assert {change.split()[0] for change in site.plan("--adopt")} == {"adopt"}
    site.up("--adopt")
    assert standing(site) == before
    assert site.plan() == []
    site.helm("uninstall", "app", code=1)

    site.up("--set", "level=debug")
    assert site.names("configmaps") == ["configmap/config", "configmap/upgrade"]
    assert site.get("cm", "config")["data"] == {"level": "debug"}
    assert standing(site)[2:] == before[2:]


def test_helms_record_stays_until_an_adoption_with_changes_has_succeeded(site, proxy):
    site.chart(CHART)
    site.helm("install", "app", "./chart")
    before = standing(site)
    proxy.inject(Answer(403), method="PATCH", path="/configmaps/config", when=lambda seen: seen.writes)
    site.up("--adopt", "--set", "level=debug", code=1)
    assert site.helm("list", "--short") == "app\n"
    assert "(pre-upgrade)" in site.up("--adopt", "--set", "level=debug").stdout
    assert site.helm("list", "--short") == ""
    assert standing(site)[2:] == before[2:]
