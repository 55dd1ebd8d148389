"""Where charts come from: a chart repository and a real OCI registry on loopback, URLs, archives and dependencies."""

import socket
import subprocess
import threading
from base64 import b64encode
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.charts import config_map, crd, write_chart
from support.waiting import eventually

from kubewright.manifest.documents import read_manifests
from kubewright.tools.installer import NotBuilt
from scripts import dev_programs

PASSWORD = "canary: p@ss/word"


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        login = "Basic " + b64encode(f"ann:{PASSWORD}".encode()).decode()
        if self.server.private and self.headers["Authorization"] != login:
            self.send_error(401)
        else:
            super().do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def archives(site):
    """Two versions of the chart `lib`, and a cache of the test's own."""
    (folder := site.folder / "served").mkdir()
    for version in ("1.0.0", "1.1.0"):
        files = {"a.yaml": config_map("lib", '{version: "{{ .Chart.Version }}", v: "{{ .Values.v }}" }')}
        site.helm("package", write_chart(site.folder / version, files, "lib", version), "--destination", folder)
    site.env.setdefault("PATH", str(site.helm_program.parent))
    site.env["KUBEWRIGHT_CACHE_DIR"] = site.folder / "cache"
    return folder


@pytest.fixture
def repository(site, archives):
    site.helm("repo", "index", archives)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=archives)) as server:
        server.url, server.paths, server.private = f"http://127.0.0.1:{server.server_port}", [], False
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def registry():
    try:
        crane = dev_programs.find("crane")
    except NotBuilt as error:
        pytest.skip(str(error))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()

    def listens():
        with socket.socket() as client:
            return client.connect_ex(address) == 0

    with subprocess.Popen(
        [crane, "registry", "serve", "--address", "{}:{}".format(*address)], stderr=subprocess.DEVNULL
    ) as process:
        process.url = "oci://{}:{}/charts".format(*address)
        try:
            eventually(listens)
            yield process
        finally:
            process.kill()


def rendered_version(site, *args):
    [document] = read_manifests(site.kw("render", *args).stdout, "output")
    return document.manifest["data"]["version"]


def lives_its_life(site, properties, go_offline):
    site.declare(f"{properties}, version: 1.0.0")
    site.up()
    go_offline()
    assert site.plan() == []
    site.declare(f"{properties}, version: 1.0.0, values: {{v: two}}")
    site.up()
    assert site.get("cm", "lib")["data"] == {"version": "1.0.0", "v": "two"}
    site.destroy()
    assert site.names() == []


def test_a_chart_from_a_repository_is_downloaded_once(site, repository):
    lives_its_life(site, f"chart: lib, repositoryOpts: {{repo: '{repository.url}'}}", repository.paths.clear)
    assert repository.paths == []


@pytest.mark.usefixtures("either_helm")
def test_a_chart_from_a_registry_then_needs_no_registry(site, archives, registry):
    for archive in archives.glob("*.tgz"):
        site.helm("push", archive, registry.url, "--plain-http")
    site.declare(
        f"chart: lib, plainHttp: true, repositoryOpts: {{repo: '{registry.url}', username: ann, password: word}}"
    )
    assert rendered_version(site) == "1.1.0"
    lives_its_life(site, f"chart: '{registry.url}/lib', plainHttp: true", registry.kill)


def test_a_range_is_resolved_anew_and_falls_back_to_the_last_copy(site, repository):
    site.helm("repo", "add", "ours", repository.url)
    site.source = ["--chart", "ours/lib"]
    assert rendered_version(site, "--version", "~1.0") == "1.0.0"
    assert rendered_version(site) == "1.1.0"
    repository.private = True
    assert "using the copy of ours/lib that was downloaded before" in site.kw("plan").stderr
    for archive in (site.folder / "cache" / "charts").glob("*.tgz"):
        archive.write_bytes(archive.read_bytes()[:-1])
    assert "401" in site.kw("render", code=1).stderr


@pytest.mark.usefixtures("either_helm")
@pytest.mark.parametrize(
    "form", ["chart: lib, repositoryOpts: {repo: 'URL', ", "chart: URL/lib-1.1.0.tgz, repositoryOpts: {"]
)
def test_a_password_opens_a_repository_or_url_and_is_kept_nowhere(site, repository, form):
    repository.private = True
    site.declare(form.replace("URL", repository.url) + "username: ann, password: wrong-canary}")
    refusal = site.kw("render", code=1).stderr
    assert "401" in refusal
    assert "canary" not in refusal
    site.declare(form.replace("URL", repository.url) + f"username: ann, password: '{PASSWORD}'}}")
    assert rendered_version(site) == "1.1.0"
    assert not any(b"canary" in path.read_bytes() for path in (site.folder / "cache").rglob("*") if path.is_file())


def test_an_archive_is_a_chart_and_an_unsigned_one_fails_verification(site, archives):
    site.declare("chart: served/lib-1.0.0.tgz")
    assert rendered_version(site) == "1.0.0"
    site.declare("chart: served/lib-1.0.0.tgz, verify: true")
    assert "provenance" in site.kw("render", code=1).stderr


def test_dependencies_come_at_their_locked_versions_and_leave_the_folder_alone(site, repository):
    write_chart(
        site.folder / "helpers", {"_h.tpl": '{{ define "greeting" }}hello{{ end }}'}, "helpers", more="type: library"
    )
    needs = f"""\
        dependencies:
          - {{name: lib, version: ^1.0.0, repository: "{repository.url}"}}
          - {{name: helpers, version: 1.0.0, repository: "file://../helpers"}}
        """
    chart = site.chart({"NOTES.txt": '{{ include "greeting" . }}'}, more=needs)
    (chart / "Chart.lock").write_text("dependencies: [{name: lib, version: 1.0.0}]")
    before = sorted(chart.rglob("*"))
    assert rendered_version(site) == "1.0.0"
    site.declare("chart: chart, dependencyUpdate: true")
    assert rendered_version(site) == "1.1.0"
    assert sorted(chart.rglob("*")) == before


def test_gen_makes_types_from_crds_in_either_place(site, kw):
    site.chart(
        {
            "crds/a.yaml": crd("a.example.com"),
            "b.yaml": "{{ if .Values.crds }}\n" + crd("b.example.com").replace("}}", "} }") + "\n{{ end }}",
        }
    )
    command = ["gen", "--lang", "python", "--out", "types", "--chart", "chart"]
    assert kw(*command, cwd=site.folder).stdout.count("Widget") == 1
    assert kw(*command, "--set", "crds=true", cwd=site.folder).stdout.count("Widget") == 2
