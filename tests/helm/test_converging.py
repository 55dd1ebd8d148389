"""Charts that render differently each time, against a real cluster."""

from base64 import b64decode

import pytest
from cryptography import x509
from support.charts import config_map, deployment, hook

RANDOM = {
    "values.yaml": "level: info\nhost: web.example.com\nreplicas: 1\n",
    "config.yaml": config_map(
        "config", '{app.conf: "token: {{ randAlphaNum 16 }}\\nlevel: {{ .Values.level }}\\n", id: "{{ uuidv4 }}" }'
    ),
    "web.yaml": deployment(
        annotations='{checksum/config: "{{ include (print .Template.BasePath `/config.yaml`) . | sha256sum }}" }',
        container='env: [{name: SEED, value: "{{ randAlpha 12 }}" }], envFrom: [{configMapRef: {name: config}}]',
    ),
    "mode.yaml": config_map("mode", '{install: "{{ .Release.IsInstall }}", note: "{{ .Values.note }}" }'),
    "tls.yaml": """\
        {{- $ca := genCAWithKey "ca" 365 (genPrivateKey "ecdsa") }}
        {{- $cert := genSignedCertWithKey "web" nil (list .Values.host) 365 $ca (genPrivateKey "ecdsa") }}
        apiVersion: v1
        kind: Secret
        metadata: {name: tls}
        data: {crt: {{ $cert.Cert | b64enc }}, key: {{ $cert.Key | b64enc }}, password: {{ randAscii 20 | b64enc }} }
        ---
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: trust}
        data: {caBundle: {{ $ca.Cert | b64enc }} }
        """,
}

GUARDED = {
    "secret.yaml": """\
        {{- $old := lookup "v1" "Secret" .Release.Namespace "db" }}
        {{- if and .Release.IsUpgrade (not $old) }}{{ fail "you must give the current password" }}{{ end }}
        apiVersion: v1
        kind: Secret
        metadata: {name: db}
        data: {password: {{ dig "data" "password" (randAlphaNum 16 | b64enc) $old }} }
        """,
    "once.yaml": """\
        {{- if not (lookup "v1" "Secret" .Release.Namespace "once") }}
        apiVersion: v1
        kind: Secret
        metadata: {name: once}
        stringData: {key: {{ randAlphaNum 16 }} }
        {{- end }}
        """,
    "seen.yaml": "{{ $outside := lookup `v1` `ConfigMap` .Release.Namespace `outside` }}\n"
    + config_map("seen", '{zone: "{{ dig `data` `zone` `none` $outside }}", v: "{{ .Values.v }}" }'),
}


def certificate(site):
    leaf = x509.load_pem_x509_certificate(site.secret("tls")["crt"].encode())
    leaf.verify_directly_issued_by(
        x509.load_pem_x509_certificate(b64decode(site.get("cm", "trust")["data"]["caBundle"]))
    )
    return leaf


def test_generated_values_stay_and_real_changes_arrive(site):
    site.chart(RANDOM)
    site.up()
    config, tls, web = site.get("cm", "config")["data"], site.secret("tls"), site.get("deployment", "web")
    assert site.get("cm", "mode")["data"]["install"] == "true"
    assert site.plan() == []
    assert site.plan("--set", "note=x") == ["update ConfigMap mode"]

    site.up("--set", "level=debug")
    assert site.get("cm", "config")["data"] == config | {"app.conf": config["app.conf"].replace("info", "debug")}
    assert site.get("cm", "mode")["data"]["install"] == "false"
    rolled = site.get("deployment", "web")
    assert rolled["metadata"]["generation"] == web["metadata"]["generation"] + 1
    assert rolled["spec"]["template"]["spec"] == web["spec"]["template"]["spec"]
    assert site.secret("tls") == tls
    assert site.plan("--set", "level=debug") == []

    site.up("--set", "level=debug,host=shop.example.com")
    names = certificate(site).extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert names.get_values_for_type(x509.DNSName) == ["shop.example.com"]
    assert site.secret("tls")["password"] == tls["password"]
    assert site.get("deployment", "web")["metadata"]["generation"] == rolled["metadata"]["generation"]


def test_the_cluster_has_the_last_word_on_a_generated_value_and_a_deleted_one_comes_back(site):
    site.chart(RANDOM)
    site.up("--no-wait")
    tls, config = site.secret("tls"), site.get("cm", "config")["data"]
    site.kubectl("delete", "secret", "tls")
    edited = {"id": "by-hand", "app.conf": config["app.conf"].replace("info", "drifted")}
    site.kubectl("patch", "cm", "config", "--patch-file=/dev/stdin", input={"data": edited})
    assert sorted(site.plan()) == ["create Secret tls", "update ConfigMap config", "update Deployment web"]
    site.up("--no-wait")
    assert site.secret("tls") == tls
    assert site.get("cm", "config")["data"] == config | {"id": "by-hand"}
    certificate(site)


@pytest.mark.usefixtures("either_helm")
def test_lookup_sees_the_cluster_and_a_change_in_what_it_found_arrives(site):
    site.chart(GUARDED)
    site.up()
    password = site.secret("db")
    assert site.plan() == []

    site.kubectl("create", "configmap", "outside", "--from-literal=zone=east")
    assert site.plan() == ["update ConfigMap seen"]

    site.kubectl("delete", "secret", "db")
    site.up("--set", "v=2")
    assert site.get("cm", "seen")["data"] == {"zone": "east", "v": "2"}
    assert site.secret("db") == password
    assert site.get("secret", "once")
    assert site.plan("--set", "v=2") == []


def test_a_run_with_nothing_to_do_needs_no_helm_and_writes_only_its_lock(site, proxy):
    site.chart(RANDOM | GUARDED)
    site.up()
    (fake := site.folder / "bin" / "helm").parent.mkdir()
    fake.write_text('#!/bin/sh\n[ "$1" = version ] && echo v4.2.0\n')
    fake.chmod(0o755)
    proxy.reset()
    site.up(env={"PATH": fake.parent})
    assert [seen.path for seen in proxy.writes if "/leases" not in seen.path] == []
    assert "helm failed" in site.up("--set", "v=2", env={"PATH": fake.parent}, code=1).stderr


def test_lookup_finds_what_the_same_run_brings(site):
    found = "{{ required `no Secret` (lookup `v1` `Secret` .Release.Namespace `given`).data.key | b64dec | len }}"
    site.chart({"a.yaml": config_map("seen", f'{{length: "{found}" }}')})
    program = """
        resources:
          app: {type: "kubernetes:helm.sh/v4:Chart", properties: {chart: chart}}
          given: {type: "kubernetes:core/v1:Secret", properties: {stringData: {key: %s}}}
    """
    site.program(program % "abc")
    site.up()
    site.program(program % "abcdef")
    site.up()
    assert site.get("cm", "seen")["data"] == {"length": "6"}
    assert site.plan() == []


def test_a_saved_plan_of_a_random_chart_can_be_applied(site):
    site.chart(RANDOM | {"hook.yaml": hook("migrate-{{ randNumeric 6 }}", "pre-upgrade")})
    site.kw("plan", "--out", "plan.json")
    assert "no longer those" in site.up("--plan", "plan.json", "--set", "replicas=2,note=x", code=1).stderr
    site.up("--plan", "plan.json", "--no-wait")
