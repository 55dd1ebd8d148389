"""Generated values, revisions and taint, with the real Helm and a real cluster, but without the engine."""

import asyncio
import hashlib
import tarfile
import time
from base64 import b64decode, b64encode

import bcrypt
import pytest
from cryptography import x509
from support.charts import config_map, crd, deployment, secret, write_chart
from support.clients import connect

from kubewright.graph.errors import KubewrightError
from kubewright.helm import template
from kubewright.helm.charts import Chart
from kubewright.helm.memory import decode_memory
from kubewright.helm.objects import stored_data
from kubewright.helm.revisions import Revisions
from kubewright.helm.template import TemplateJob
from kubewright.helm.view import View, apis_defined_by


class Deployer:
    """Renders the next revision, and applies its Secrets and ConfigMaps."""

    def __init__(self, folder, namespace, kubeconfig):
        self.folder, self.namespace, self.kubeconfig = folder, namespace, kubeconfig
        self.path, self.vault, self.runs = folder / "chart", None, 0
        self.apis = []

    def chart(self, files):
        write_chart(self.folder / "chart", files)

    def up(self, values=None, secret=(), apply=True):
        self.runs = 0
        self.revision = asyncio.run(self._up(values or {}, list(secret), apply))
        self.vault = self.revision.memory.encode()
        self.objects = {rendered.manifest["metadata"]["name"]: rendered for rendered in self.revision.objects}
        self.news = sorted((new.novelty.value, new.shape[-1]) for new in self.revision.memory.news)
        return self

    async def _up(self, values, secret, apply):
        async with connect(self.kubeconfig) as client:
            discovery = await client.discover()
            job = TemplateJob(Chart(self.path), "app", self.namespace, values, secret=secret)
            memory = decode_memory(self.vault) if self.vault else None
            view = View(client, discovery, self.apis)
            with Revisions(job, view, lambda data: hashlib.sha256(data).hexdigest()) as revisions:
                revision = await revisions.next(memory, installed=memory is not None)
        if apply:
            await self._apply(rendered.manifest for rendered in revision.objects)
        return revision

    async def _apply(self, manifests):
        async with connect(self.kubeconfig) as client:
            discovery = await client.discover()
            for manifest in manifests:
                if manifest["kind"] in ("Secret", "ConfigMap"):
                    metadata = manifest["metadata"] | {"namespace": self.namespace}
                    api = discovery.find("v1", manifest["kind"])
                    await client.apply(api, manifest | {"metadata": metadata}, manager="test", force=True)

    def edit(self, name, **data):
        manifest = self.objects[name].manifest
        encoded = {key: b64encode(text.encode()).decode() for key, text in (self.data(name) | data).items()}
        asyncio.run(self._apply([{**manifest, "stringData": {}, "data": encoded}]))

    def data(self, name):
        manifest = self.objects[name].manifest
        if manifest["kind"] == "ConfigMap":
            return manifest["data"]
        return {key: b64decode(text).decode() for key, text in stored_data(manifest).items()}

    def annotations(self, name):
        return self.objects[name].manifest["spec"]["template"]["metadata"]["annotations"]


@pytest.fixture
def app(tmp_path, namespace, kubeconfig, monkeypatch):
    deployer, helm = Deployer(tmp_path, namespace, kubeconfig), template.helm

    def counted(verb, *args, **options):
        deployer.runs += verb == "template"
        return helm(verb, *args, **options)

    monkeypatch.setattr(template, "helm", counted)
    return deployer


def test_every_way_to_write_a_call_is_replayed_also_in_a_packed_subchart(app):
    forms = {
        "piped": "{{ 12 | randAlpha | lower }}",
        "nested": "{{ printf `%s-%s` (randAlphaNum (randInt 12 13)) uuidv4 }}",
        "bare": "{{ default uuidv4 .Values.none }}",
        "time": "{{ now.UnixNano }} {{ date `150405.000000` now }}",
        "assigned": "{{ $a := randBytes 12 }}{{ with $b := randNumeric 20 }}{{ $a }}{{ $b }}{{ end }}",
        "template": "{{ template `draw` }} {{ template `echo` randAlpha 12 }} {{ template `draw` . }}",
        "tpl": "{{ tpl .Values.text . }} {{ tpl (.Files.Get `files/text`) . }}",
        "raw": "{{ .Values.text }} {{/* uuidv4 */}}{{ `now }}` }}",
        "ordered": "{{ keys .Values.map | join `` }} "
        "{{ range values .Values.map }}{{ . }}{{ shuffle `abcdef` }}{{ end }}",
        "trimmed": "a {{- range $i, $n := list `x` -}} {{ randAlpha 12 | len -}} {{- else }}-{{ end -}} b",
    }
    sub = write_chart(
        app.folder / "sub", {"s.yaml": secret("{{ .Chart.Name }}", p="{{ .Release.Revision }} {{ uuidv4 }}")}, "sub"
    )
    aliases = "dependencies: [{name: sub, version: 1.0.0, alias: left}, {name: sub, version: 1.0.0, alias: right}]"
    files = {
        "s.yaml": secret("forms", **forms),
        "_h.tpl": "{{ define `draw` }}{{ randAlpha 12 }}{{ end }}{{ define `echo` }}{{ . }}{{ end }}",
        "files/text": "{{ include `draw` . }}",
        "charts/.keep": "",
    }
    write_chart(app.path, files, more=aliases)
    with tarfile.open(app.path / "charts" / "sub-1.0.0.tgz", "w:gz") as archive:
        archive.add(sub, "sub")
    values = {"text": "{{ randAlpha 12 }}", "map": {letter: letter for letter in "hgfedcba"}}
    first, left, right = app.up(values).data("forms"), app.data("left")["p"], app.data("right")["p"]
    assert (first["raw"], first["trimmed"]) == ("{{ randAlpha 12 }} now }}", "a12b")
    assert first["ordered"].startswith("abcdefgh a")
    assert len({*first["template"].split(), *first["tpl"].split(), left, right}) == 7

    assert app.up(values | {"other": 1}).data("forms") == first
    assert (app.data("left")["p"], app.data("right")["p"]) == ("2" + left[1:], "2" + right[1:])
    assert app.news == []


@pytest.mark.parametrize(
    "entry",
    [
        pytest.param("{{ . }} {{ randAlphaNum 16 }};", id="on one line"),
        pytest.param("{{ . }}\\npassword: {{ include `draw` $ }};\\n", id="on equal lines, by a helper"),
        pytest.param("{{ . }} {{ randAlphaNum 16 | sha256sum }};", id="only as a hash"),
        pytest.param("{{ . }} {{ randNumeric 9 }};", id="too short to search for"),
    ],
)
def test_a_value_stays_with_its_owner_when_a_list_changes(app, entry):
    helper = "{{ define `draw` }}{{ randAlphaNum 16 }}{{ end }}"
    app.chart({"s.yaml": secret("users", all=f"{{{{ range .Values.users }}}}{entry}{{{{ end }}}}"), "_h.tpl": helper})

    def passwords(*users):
        entries = app.up({"users": list(users)}).data("users")["all"].split(";")[:-1]
        return {words[0]: words[-1] for words in map(str.split, entries)}

    first = passwords("admin", "reports")
    second = passwords("guest", "admin")
    assert second["admin"] == first["admin"]
    assert second["guest"] not in first.values()
    assert app.news == [("new", "all")]
    assert passwords("reports", "admin", "guest") == first | second


def test_a_value_whose_owner_cannot_be_told_is_regenerated_and_given_to_nobody_else(app):
    app.chart({"s.yaml": secret("s", all="{{ range until (int .Values.count) }}{{ randAlphaNum 16 }},{{ end }}")})
    first = app.up({"count": 2}).data("s")["all"]
    assert app.up({"count": 2, "other": 1}).data("s")["all"] == first
    assert set(app.up({"count": 3}).data("s")["all"].split(",")) & set(first.split(",")) == {""}
    assert set(app.news) == {("regenerated", "all")}


def test_a_value_survives_edits_of_its_line_and_of_its_template(app):
    app.chart({"s.yaml": secret("s", url="db://app:{{ randAlphaNum 16 }}@{{ .Values.host }}")})
    url = app.up({"host": "old"}).data("s")["url"].replace("@old", "@new")
    assert app.up({"host": "new"}).data("s")["url"] == url
    app.chart(
        {"s.yaml": secret("s", first="{{ uuidv4 }}", url="db://app:{{ randAlpha 32 | trim }}@{{ .Values.host }}")}
    )
    assert app.up({"host": "new"}).data("s")["url"] == url
    assert app.news == [("new", "first")]


def test_a_value_stays_in_its_field_when_the_chart_moves_it_into_a_loop(app):
    app.chart({"s.yaml": secret("admin", p="{{ randAlphaNum 16 }}")})
    first = app.up().data("admin")
    app.chart({"s.yaml": "{{ range list `new` `admin` }}\n---\n" + secret("{{ . }}", p="{{ uuidv4 }}") + "{{ end }}"})
    assert app.up().data("admin") == first != app.data("new")


def test_a_password_that_was_given_for_a_while_stays_when_it_is_no_longer_given(app):
    app.chart({"s.yaml": secret("s", p="{{ .Values.password | default (randAlphaNum 16) }}")})
    app.up().up({"password": "rotated"})
    assert app.up().data("s") == app.up({"other": 1}).data("s") == {"p": "rotated"}


def test_all_that_derives_from_a_value_follows_a_rotation_by_hand(app):
    derived = {"digest": "{{ sha256sum $p }}", "basic": "{{ printf `app:%s` $p | b64enc }}", "hash": "{{ bcrypt $p }}"}
    checksum = "{sum: {{ include (print .Template.BasePath `/s.yaml`) . | sha256sum }} }"
    app.chart(
        {
            "s.yaml": "{{ $p := randAlphaNum 16 }}\n" + secret("s", password="{{ $p }}", **derived),
            "web.yaml": deployment(annotations=checksum),
        }
    )
    before, digest = app.up().annotations("web"), app.revision.memory.digest
    for password in ("app", "by-hand-2"):
        app.edit("s", password=password)
        data = app.up().data("s")
        assert bcrypt.checkpw(password.encode(), data["hash"].encode())
        assert data["digest"] == hashlib.sha256(password.encode()).hexdigest()
        assert (data["password"], b64decode(data["basic"]).decode()) == (password, f"app:{password}")
    rolled = app.annotations("web")
    assert rolled != before
    assert (app.revision.memory.revision, app.revision.memory.digest) == (1, digest)
    assert (app.up({"other": 1}).data("s"), app.annotations("web")) == (data, rolled)


def test_what_an_interrupted_run_left_in_the_cluster_is_no_rotation(app):
    app.chart({"s.yaml": secret("s", all="{{ range .Values.users }}{{ randAlphaNum 16 }},{{ end }}")})
    app.up({"users": ["ann", "bob"]})
    swapped = app.up({"users": ["bob", "ann"]}, apply=False).data("s")
    assert app.up({"users": ["bob", "ann"]}).data("s") == swapped


def test_a_job_name_and_a_pod_marker_are_drawn_for_each_upgrade_only(app):
    job = "apiVersion: batch/v1\nkind: Job\nmetadata: {name: job-{{ randAlphaNum 5 | lower }} }\n"
    markers = "{roll: '{{ randAlpha 16 }}', at: '{{ now.UnixNano }}', hashed: '{{ uuidv4 | sha1sum }}' }"
    app.chart({"job.yaml": job, "web.yaml": deployment(annotations=markers, container="args: ['{{ uuidv4 }}']")})
    first = app.up().objects
    assert (app.up().objects, app.runs) == (first, 0)
    old = app.annotations("web")
    assert app.up({"other": 1}).objects.keys() & first.keys() == {"web"}
    assert not old.items() & app.annotations("web").items()
    pods = [objects["web"].manifest["spec"]["template"]["spec"] for objects in (first, app.objects)]
    assert pods[0] == pods[1]


CERTIFICATES = """\
{{- $ca := genCAWithKey "ca" 365 (genPrivateKey "ecdsa") }}
{{- range .Values.hosts }}
{{- $leaf := genSignedCertWithKey . nil (list .) ($.Values.days | default 30 | int) $ca (genPrivateKey "ecdsa") }}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ . }} }
data: {ca: {{ b64enc $ca.Cert }}, crt: {{ b64enc $leaf.Cert }}, key: {{ b64enc $leaf.Key }} }
{{- end }}
"""


def issued(data):
    leaf, authority = (x509.load_pem_x509_certificate(data[name].encode()) for name in ("crt", "ca"))
    leaf.verify_directly_issued_by(authority)
    return leaf


def test_a_certificate_is_issued_again_by_the_same_authority_when_it_changes_or_is_due(app, monkeypatch):
    app.chart({"tls.yaml": CERTIFICATES})
    web = app.up({"hosts": ["web"]}).data("web")
    assert app.up({"hosts": ["api", "web"]}).data("web") == web
    assert (app.data("api")["ca"], issued(app.data("api")).subject.rfc4514_string()) == (web["ca"], "CN=api")
    assert app.data("api")["key"] != web["key"]

    later = time.time() + 28 * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    renewed = app.up({"hosts": ["api", "web"]}).data("web")
    assert issued(renewed) != issued(web)
    assert renewed["ca"] == web["ca"]


def test_certificates_are_read_from_the_cluster_and_an_authority_without_its_key_is_replaced_only_to_sign(app):
    app.chart({"tls.yaml": CERTIFICATES})
    web = app.up({"hosts": ["web"]}).data("web")
    app.vault = None
    assert app.up({"hosts": ["web"]}).data("web") == web
    app.up({"hosts": ["web", "api"]})
    assert issued(app.data("web")).issuer == issued(app.data("api")).issuer
    assert app.data("web")["ca"] == app.data("api")["ca"] != web["ca"]


def test_what_a_chart_leaves_out_only_because_it_exists_is_kept(app):
    absent = "{{ if and .Values.wanted (not (%s)) }}\n%s\n{{ end }}"
    listed = "{{ $n := 0 }}{{ range (lookup `v1` `ConfigMap` .Release.Namespace ``).items }}"
    listed += "{{ if eq .metadata.name `listed` }}{{ $n = 1 }}{{ end }}{{ end }}"
    app.chart(
        {
            "s.yaml": absent % ("lookup `v1` `Secret` .Release.Namespace `s`", secret("s", p="{{ uuidv4 }}")),
            "c.yaml": listed + absent % ("$n", config_map("listed")),
            "crd.yaml": absent % (".Capabilities.APIVersions.Has `example.com/v1`", crd("example.com")),
        }
    )
    password = app.up({"wanted": True}).data("s")
    app.apis = apis_defined_by([app.objects["widgets.example.com"].manifest])
    assert app.up({"wanted": True, "other": 1}).objects.keys() == {"s", "listed", "widgets.example.com"}
    assert app.data("s") == password
    assert app.up({"wanted": False}).objects == {}


def test_each_field_that_a_secret_reaches_is_found_and_no_other(app):
    fields = {
        "yaml": "{{ toYaml .Values.db | quote }}",
        "twice": "{{ .Values.db.password | b64enc | b64enc }}",
        "short": "'{{ .Values.pin }}'",
        "symbols": "x{{ urlquery .Values.symbols }}",
        "drawn": "'{{ randInt 0 2 }}'",
        "found": "{{ (lookup `v1` `Secret` .Release.Namespace `other`).data.key | b64dec | sha256sum }}",
        "plain": "{{ .Values.db.host }}",
    }
    data = "".join(f"\n  {name}: {text}" for name, text in fields.items())
    app.chart(
        {"c.yaml": config_map("c", data), "NOTES.txt": "Log in to {{ .Values.db.host }} with {{ .Values.pin }}\n"}
    )
    other = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "other"}, "stringData": {"key": "k"}}
    asyncio.run(app._apply([other]))
    values = {"db": {"host": "db", "password": "é"}, "pin": 7, "symbols": "@&"}
    app.up(values, secret=[("db", "password"), ("pin",), ("symbols",)])
    assert app.objects["c"].secret == sorted(("data", name) for name in fields if name != "plain")
    assert app.revision.memory.notes == "Log in to db with (hidden)\n"


def test_a_chart_that_refuses_decoys_is_secret_in_every_field(app):
    check = "{{ if ne .Values.licence `valid` }}{{ fail `no` }}{{ end }}\n"
    app.chart(
        {"c.yaml": check + config_map("c", "{a: {{ b32enc .Values.licence }} }"), "NOTES.txt": "{{ .Values.licence }}"}
    )
    assert ("data",) in app.up({"licence": "valid"}, secret=[("licence",)]).objects["c"].secret
    assert app.revision.memory.notes == "(hidden)"


def test_helm_runs_once_for_a_plain_chart_twice_for_a_random_one_and_not_for_an_unchanged_one(app):
    app.chart({"c.yaml": config_map("c", "{v: '{{ .Values.v }} now' }"), "NOTES.txt": "Done"})
    assert [app.up(values).runs for values in ({"v": 1}, {"v": 1}, {"v": 2})] == [1, 0, 1]
    app.chart({"s.yaml": secret("s", p="{{ randAlphaNum 16 }}")})
    assert [app.up(values).runs for values in ({"v": 2}, {"v": 2}, {"v": 3})] == [2, 0, 2]


def test_an_error_is_that_of_the_chart_as_it_was_written(app):
    app.chart({"s.yaml": secret("s", p="{{ randAlphaNum `many` }}")})
    with pytest.raises(KubewrightError, match=r"s.yaml:\d+:\d+[^$]*expected integer") as raised:
        app.up()
    assert "kubewright" not in raised.value.message


def test_an_object_may_be_rendered_twice_and_subresource_kinds_are_capabilities(app):
    eviction = "{has: '{{ .Capabilities.APIVersions.Has `v1/Eviction` }}' }"
    app.chart({"a.yaml": config_map("twice", eviction), "b.yaml": config_map("twice", eviction)})
    assert [rendered.manifest["data"] for rendered in app.up().revision.objects] == [{"has": "true"}]
