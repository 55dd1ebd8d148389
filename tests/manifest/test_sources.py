import base64
import io
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from kubewright.graph.errors import KubewrightError
from kubewright.manifest.sources import describe_location, load_manifests, unmatched_patterns


def manifest(name):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\n"


@pytest.fixture
def tree(tmp_path):
    files = ["k8s/b.yaml", "k8s/a/z.yml", "k8s/a-b.json", "k8s/.hidden/c.yaml", "k8s/d.txt", "odd [1] é/e.yaml"]
    for file in map(tmp_path.joinpath, files):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(manifest(f"x{file.stem}"))
    for name in ("kubewright.yaml", "kubewright.prod.yaml", "Pulumi.dev.yaml"):
        (tmp_path / "k8s" / name).write_text("name: shop")
    return tmp_path


@pytest.mark.parametrize(
    ("locations", "files"),
    [
        (["k8s"], ["k8s/a/z.yml", "k8s/a-b.json", "k8s/b.yaml"]),
        (["k8s\\b.yaml", "k8s/", "./k8s/b.yaml"], ["k8s/b.yaml", "k8s/a/z.yml", "k8s/a-b.json"]),
        (["k8s\\**\\*.y*ml"], ["k8s/a/z.yml", "k8s/b.yaml"]),
        (["k8s/d.txt", "k8s/*.none", "*/none/*.yaml"], ["k8s/d.txt"]),
        (["odd [1] é"], ["odd [1] é/e.yaml"]),
        (["odd [1] é/*.yaml"], ["odd [1] é/e.yaml"]),
        (["odd [1] é/[a-e].yaml", "k[0-9]s/b.*"], ["odd [1] é/e.yaml", "k8s/b.yaml"]),
    ],
)
def test_locations(tree, locations, files):
    assert [document.source.file for document in load_manifests(locations, tree)] == files


@pytest.mark.parametrize("name", ["a[1]", "a*", "a?"])
def test_an_existing_folder_is_never_read_as_a_pattern(tmp_path, name):
    for folder, content in ((name, "meant"), ("a1", "other")):
        (tmp_path / folder / "k8s").mkdir(parents=True)
        (tmp_path / folder / "k8s/x.yaml").write_text(manifest(content))
    project = tmp_path / name
    for location, base in [("k8s/*.yaml", project), (f"{project}/**/*.yaml", project), (f"{name}/k8s/*", tmp_path)]:
        assert [document.manifest["metadata"]["name"] for document in load_manifests([location], base)] == ["meant"]
    (project / "k8s/x.yaml").unlink()
    with pytest.raises(KubewrightError, match="no such file"):
        load_manifests([f"{project}/k8s/x.yaml"], project)


@pytest.mark.parametrize(
    ("pattern", "missing"),
    [
        ("db/*.yaml", "folder db"),
        ("k8s/db/**/*.yaml", "folder k8s/db"),
        ("k8s\\db\\a?.yaml", "folder k8s/db"),
        ("k8s/b.yaml/*", "folder k8s/b.yaml/"),
        ("odd [1] é/db/*.yaml", "folder odd [1] é/db"),
        ("odd [2]/*.yaml", "odd [2]"),
        ("k8s/b[1].yaml", "k8s/b[1].yaml"),
    ],
)
def test_a_pattern_whose_fixed_part_is_missing_is_an_error(tree, pattern, missing):
    with pytest.raises(KubewrightError) as caught:
        load_manifests(["k8s", pattern], tree)
    assert str(caught.value).startswith(f"{pattern}: matches nothing: there is no {missing} in {tree}")


def test_unmatched_patterns(tree):
    (tree / "k8s/empty").mkdir()
    others = ["k8s", "absent.yaml", "-", "http://127.0.0.1/a?b", "odd [1] é", "odd [1] é/*", "k8s/*.yaml"]
    unmatched = ["k8s/*.none", "db/*.yaml", "k8s/emp*", "k8s/kubewright.*"]
    assert unmatched_patterns(others + unmatched, tree) == unmatched


def test_a_document_knows_its_location_as_written(tree):
    documents = load_manifests(["k8s\\*.yaml", "./k8s/"], tree)
    assert [document.location for document in documents] == ["k8s\\*.yaml", "./k8s/", "./k8s/"]


def test_links_are_followed_once(tree):
    (tree / "k8s/a/loop").symlink_to(tree / "k8s")
    (tree / "k8s/more").symlink_to(tree / "odd [1] é")
    assert len(load_manifests(["k8s"], tree)) == 4


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("kustomization.yaml", "is a kustomization\n  Give its folder to -k"),
        ("Chart.yaml", "Give its folder to --chart"),
        ("package.json", "k8s/package.json:1: is not a Kubernetes object.*\n  It was found through k8s"),
    ],
)
def test_other_files_in_a_folder(tree, name, message):
    (tree / "k8s" / name).write_text('{"name": "x"}')
    with pytest.raises(KubewrightError, match=message):
        load_manifests(["k8s"], tree)


def test_every_missing_path_is_reported(tree):
    with pytest.raises(KubewrightError, match=r"one.yaml: no such file.*\ntwo: no such file"):
        load_manifests(["one.yaml", "k8s", "two"], tree)


@pytest.mark.parametrize("location", ["empty", "empty/export.yaml", "empty/*.yaml"])
def test_a_location_with_no_objects_is_an_error_even_among_others(tree, location):
    (tree / "empty").mkdir()
    (tree / "empty/export.yaml").touch()
    with pytest.raises(KubewrightError, match=f"^{re.escape(location)}: holds no objects$"):
        load_manifests(["k8s", location], tree)


def test_standard_input(monkeypatch, tmp_path):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(manifest("a").encode("utf-16"))))
    assert [str(document.source) for document in load_manifests(["-"], tmp_path)] == ["<stdin>:1"]


@pytest.fixture
def serve():
    """Starts a server. `/to/PORT` redirects there, and the manifest's name tells which credentials came."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            credentials = base64.b64decode(self.headers.get("Authorization", "Basic bm9uZQ==")[6:]).decode()
            path = self.path.partition("?")[0]
            self.send_response(302 if path.startswith("/to/") else 404 if path == "/absent" else 200)
            self.send_header("Location", f"http://127.0.0.1:{path[4:]}/")
            self.end_headers()
            self.wfile.write(b"<html>Sign in" if path == "/page" else manifest(credentials.replace(":", "-")).encode())

        def log_message(self, *_):
            pass

    servers = []

    def start():
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        return server.server_port

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_credentials_reach_only_their_own_server(serve, tmp_path):
    port, other = serve(), serve()
    urls = [f"http://me:hunter2@127.0.0.1:{port}/{path}" for path in ("a?token=hunter2", f"to/{other}")]
    direct, redirected = load_manifests(urls, tmp_path)
    assert (direct.manifest["metadata"]["name"], redirected.manifest["metadata"]["name"]) == ("me-hunter2", "none")
    assert direct.source.file == f"http://127.0.0.1:{port}/a"


def test_failed_downloads_keep_credentials_out_of_messages(serve, tmp_path):
    port = serve()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        cases = {
            f"{port}/absent": "answered 404",
            f"{port}/page": "HTML",
            f"{port}/to/{closed.getsockname()[1]}": "refused",
            "x/": "not valid",
        }
        for rest, message in cases.items():
            with pytest.raises(KubewrightError, match=message) as caught:
                load_manifests([f"http://me:hunter2@127.0.0.1:{rest}?token=hunter2"], tmp_path)
            assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("credentials", ["token", "me:a@b", "me:a/b", "me:a#b", "me:a?b"])
def test_any_password_is_hidden(credentials):
    assert describe_location(f"https://{credentials}@example.com/a.yaml?b=c") == "https://example.com/a.yaml"
