"""A chart's objects as ordinary children."""

import json
import sys
from base64 import b64encode

import pytest
from support.charts import config_map, crd, deployment, hook
from support.proxy import Answer

from kubewright.manifest.documents import read_manifests

WEB = {
    "values.yaml": "level: info\ngone: default\n",
    "web.yaml": deployment(container="resources: {limits: {cpu: 1000m}}"),
    "config.yaml": config_map(
        '"{{ .Release.Name }}-config"',
        """
          values: {{ toJson .Values | quote }}
          namespace: {{ .Release.Namespace }}
          kubernetes: {{ .Capabilities.KubeVersion.Version }}
          served: "{{ .Capabilities.APIVersions.Has "batch/v1/CronJob" }}"
          removed: "{{ .Capabilities.APIVersions.Has "policy/v1beta1" }}"
        """,
    ).replace("\n          ", "\n  "),
    "kept.yaml": config_map("kept", annotations="{helm.sh/resource-policy: keep}"),
}


def widget(group, version="v1"):
    return f"apiVersion: {group}/{version}\nkind: Widget\nmetadata: {{name: first}}\n"


@pytest.mark.usefixtures("either_helm")
def test_a_chart_gives_what_helm_installs_then_upgrades_repairs_and_goes(site):
    site.chart(WEB)
    (site.folder / "one.yaml").write_text("level: warn\ngone: null\nmap: {a: 1, b: 1}\n", encoding="utf-16")
    (site.folder / "two.yaml").write_bytes(b"\xef\xbb\xbfmap:\r\n  b: 2\r\n")
    (site.folder / "both.yaml").write_text("level: warn\ngone: null\nmap: {a: 1, b: 2}\n")
    assignment = ["--set", "big=20240101,list={a,b}"]
    given = ["--values", "one.yaml", "--values", "two.yaml", *assignment]

    def installed():
        return site.get("cm", "app-config")["data"], site.get("deployment", "web")["spec"]

    site.up(*given, env={"HELM_KUBEAPISERVER": "https://127.0.0.1:1", "HELM_NAMESPACE": "other"})
    ours = installed()
    assert (ours[0]["served"], ours[0]["removed"]) == ("true", "false")
    assert site.plan(*given) == []

    site.kubectl("set", "image", "deployment/web", "main=other:1")
    assert site.plan(*given) == ["update Deployment web"]
    site.up("--set", "level=debug")
    assert json.loads(installed()[0]["values"]) == {"level": "debug", "gone": "default"}
    assert installed()[1] == ours[1]

    site.destroy()
    assert site.names() == ["configmap/kept"]
    site.kubectl("delete", "configmap", "kept")
    site.helm("install", "app", "./chart", "--values", "both.yaml", *assignment)
    assert installed() == ours


@pytest.mark.usefixtures("either_helm")
def test_crds_come_first_are_upgraded_and_keep_their_stored_versions(site, group):
    guarded = f'{{{{ if .Capabilities.APIVersions.Has "{group}/v1" }}}}\n{widget(group)}{{{{ end }}}}\n'
    site.chart({"crds/widget.yaml": crd(group), "widget.yaml": guarded})
    site.up()
    assert site.get(f"widgets.{group}", "first")
    assert site.plan() == []

    site.chart({"crds/widget.yaml": crd(group, description="Better")})
    [change] = site.changes()
    assert (change["action"], change["diff"][0]["after"]) == ("update", "Better")

    site.chart({"crds/widget.yaml": crd(group, ("v2",)), "widget.yaml": widget(group, "v2")})
    assert "the chart drops the stored version v1" in site.up(code=1).stderr
    assert "storage migration" in site.kw("plan", "--allow-data-loss").stdout


def test_a_kind_may_come_from_elsewhere_in_the_program_and_is_otherwise_named(site, group):
    site.chart({"widget.yaml": widget(group)})
    assert f"the cluster does not serve Widget in {group}/v1" in site.kw("plan", code=1).stderr
    (site.folder / "crd.yaml").write_text(crd(group))
    assert sorted(site.plan("-f", "crd.yaml")) == [
        f"create CustomResourceDefinition widgets.{group}",
        "create Widget first",
    ]


def test_a_custom_resource_outlasts_a_webhook_that_is_not_up_yet(site, group, proxy):
    site.chart({"crds/widget.yaml": crd(group), "widget.yaml": widget(group)})
    refusal = Answer(500, 'Internal error occurred: failed calling webhook "webhook.example.com": connection refused')
    proxy.inject(refusal, method="PATCH", path="/widgets/first", when=lambda seen: seen.writes, times=3)
    site.up()
    assert len([seen for seen in proxy.writes if seen.path.endswith("/widgets/first")]) == 4


def test_a_chart_with_an_unknown_value_is_deferred_and_keeps_its_children(site):
    site.chart({"config.yaml": config_map("config", '{address: "{{ .Values.address }}" }')})
    program = """
        resources:
          db:
            type: kubernetes:core/v1:Service
            properties: {metadata: {name: %s}, spec: {ports: [{port: 5432}]}}
          app:
            type: kubernetes:helm.sh/v4:Chart
            properties: {chart: ./chart, values: {address: "${db.spec.clusterIP}"}}
    """
    site.program(program % "db")
    site.up()
    site.program(program % "other")
    assert sorted(site.plan()) == [
        "create Service other",
        "deferred Chart app",
        "deferred ConfigMap config",
        "delete Service db",
    ]
    site.up()
    assert site.get("cm", "config")["data"]["address"] == site.get("service", "other")["spec"]["clusterIP"]


@pytest.mark.parametrize("type_", ["v4:Chart", "v3:Release"])
def test_a_secret_value_reaches_the_cluster_and_nothing_else(site, type_):
    canaries = ["canary-first-7f3a", "canary-second-91bc"]
    data = '{plain: "is {{ .Values.password }}", coded: "{{ .Values.password | b64enc }}" }'
    site.chart(
        {
            "config.yaml": config_map("config", data)
            + "{{ if hasSuffix `bad` .Values.password }}{{ fail .Values.password }}{{ end }}"
        }
    )
    site.program(f"""
        config: {{password: {{type: string, secret: true}}}}
        resources:
          app:
            type: kubernetes:helm.sh/{type_}
            properties: {{chart: ./chart, values: {{password: "${{password}}"}}}}
    """)
    (spy := site.folder / "bin" / "helm").parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$@" >> "{site.folder}/arguments"\nexec "{site.helm_program}" "$@"\n')
    spy.chmod(0o755)
    site.env |= {"PATH": spy.parent, "KUBEWRIGHT_CACHE_DIR": site.folder / "cache", "TMPDIR": site.folder}
    shown = []
    for canary, code in (*zip(canaries, (0, 0), strict=True), (f"{canaries[1]}-bad", 1)):
        result = site.up(env={"KUBEWRIGHT_SECRET_PASSWORD": canary}, code=code)
        shown += [result.stdout, result.stderr]
    assert site.get("cm", "config")["data"]["plain"] == f"is {canaries[1]}"
    assert "data.plain" in shown[2]
    assert "template" in (site.folder / "arguments").read_text()
    files = [path.read_text(errors="replace") for path in site.folder.rglob("*") if path.is_file()]
    state = site.kw("state export").stdout
    for spelling in (*canaries, *(b64encode(canary.encode()).decode() for canary in canaries)):
        assert not any(spelling in text for text in (*shown, *files, state))


def test_a_post_renderer_runs_each_time_on_the_objects_alone(site):
    site.chart(
        {"a.yaml": config_map("main", '{v: PLACE, r: "{{ randAlphaNum 9 }}" }'), "b.yaml": hook("place", "pre-install")}
    )
    script = "import sys; text = sys.stdin.read(); assert 'hook' not in text; print(text.replace('PLACE', %r))"
    (site.folder / "render.py").write_text(script % "one")
    renderer = json.dumps({"command": sys.executable, "args": ["render.py"]})
    site.declare(f"chart: chart, postRenderer: {renderer}")
    site.up()
    assert site.get("cm", "main")["data"]["v"] == "one"
    (site.folder / "render.py").write_text(script % "two")
    assert [[field["path"] for field in change["diff"]] for change in site.changes()] == [["data.v"]]


def test_render_needs_no_cluster_and_masks_secrets(site):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata: {p: aHVudGVyMg==}\n"
    site.chart(WEB | {"hook.yaml": hook("migrate", "pre-install"), "secret.yaml": secret})
    output = site.kw("render", env={"KUBECONFIG": site.folder / "none"}).stdout
    names = sorted(one.manifest["metadata"]["name"] for one in read_manifests(output, "output"))
    assert names == ["app-config", "kept", "s", "web"]
    assert "aHVudGVyMg" not in output


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ("chart: ./absent", "no such folder or archive"),
        ("chart: '--post-renderer=x'", "no such folder or archive"),
        ("chart: ./chart/templates", "it has no Chart.yaml"),
        ("chart: nobody/app", "has no repository nobody"),
        ("chart: chart, name: '--debug'", "not a valid release name"),
        ("chart: chart, valeus: {}", "Did you mean values?"),
        ("chart: chart, values: [1]", "`values`"),
        ("chart: chart, valueYamlFiles: [list.yaml]", "list.yaml:1: Chart app: a values file must hold a mapping"),
        ("chart: chart", "templates/a.yaml:6:13): give me a value"),
        ("chart: chart, values: {v: x}, postRenderer: {command: ./absent}", "cannot run absent"),
    ],
)
def test_bad_input_is_named(site, properties, message):
    site.chart({"a.yaml": config_map("a", "{v: {{ required `give me a value` .Values.v }} }")})
    (site.folder / "list.yaml").write_text("- 1\n")
    site.declare(properties)
    assert message in site.kw("render", code=1).stderr
