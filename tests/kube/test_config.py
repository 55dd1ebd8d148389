import json
import os
from base64 import b64encode

import pytest
from support.commands import kubectl_for

from kubewright.graph.errors import KubewrightError
from kubewright.kube import config
from kubewright.kube.config import load_connection, parse_connection
from kubewright.manifest.documents import read_yaml


def text(server="https://127.0.0.1:1", cluster=None, user=None, current="main"):
    return json.dumps(
        {
            "current-context": current,
            "contexts": [{"name": "main", "context": {"cluster": "c", "user": "u", "namespace": None}}],
            "clusters": [{"name": "c", "cluster": {"server": server, **(cluster or {})}}],
            "users": [{"name": "u", "user": user}],
        },
        indent=1,
    )


PLUGIN = {"command": "bin/login", "apiVersion": "client.authentication.k8s.io/v1", "env": None}
RETIRED_PLUGIN = {"command": "aws", "apiVersion": "client.authentication.k8s.io/v1alpha1"}


def test_the_first_definition_wins_and_paths_start_at_its_file(tmp_path, monkeypatch):
    (tmp_path / "one").mkdir()
    (tmp_path / "one/ca.pem").write_text("authority")
    (tmp_path / "empty").touch()
    first = text("https://127.0.0.1:1/", {"certificate-authority": "ca.pem"}, {"exec": PLUGIN}, current="")
    (tmp_path / "one/config").write_text(first)
    (tmp_path / "two").write_text(text("https://127.0.0.1:2", {"tls-server-name": "other"}, {"token": "t"}))
    files = [str(tmp_path / name) for name in ("missing", "empty", "one/config", "two")]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(files))
    found = load_connection(None, None)
    assert (found.server, found.context, found.namespace) == ("https://127.0.0.1:1", "main", None)
    assert (found.ca, found.tls_server_name, found.authorization) == (b"authority", "", "")
    assert found.plugin.command == str(tmp_path / "one/bin/login")
    assert load_connection(tmp_path / "two", None).server == "https://127.0.0.1:2"


@pytest.mark.parametrize(
    "stale_user",
    [
        {"exec": RETIRED_PLUGIN},
        {"exec": {"command": "aws"}},
        {"exec": {"apiVersion": PLUGIN["apiVersion"]}},
        {"exec": PLUGIN | {"interactiveMode": "Sometimes", "env": [{"value": "nameless"}]}},
        {"auth-provider": {"config": {"expiry": None}}},
        {"client-certificate": "gone.crt", "token": "t", "username": "u"},
    ],
    ids=json.dumps,
)
def test_only_the_chosen_context_is_checked_as_with_kubectl(kubeconfig, tmp_path, stale_user):
    content = read_yaml(kubeconfig.read_bytes(), "kubeconfig")
    content["users"].insert(0, {"name": "stale", "user": stale_user})
    content["clusters"].insert(0, {"name": "stale", "cluster": {"extensions": [{"extension": {}}]}})
    content["contexts"].insert(0, {"name": "stale", "context": {"cluster": "gone", "user": "stale"}})
    (path := tmp_path / "kubeconfig").write_text(json.dumps(content))
    assert kubectl_for(path)("get", "--raw=/healthz") == "ok"
    assert load_connection(path, None) == load_connection(kubeconfig, None)


@pytest.fixture
def pod(tmp_path, monkeypatch):
    for name, content in {"token": "t", "ca.crt": "authority", "namespace": "ci\n"}.items():
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(config, "SERVICE_ACCOUNT", tmp_path)
    for name, value in {"HOME": tmp_path, "KUBERNETES_SERVICE_HOST": "::1", "KUBERNETES_SERVICE_PORT": 443}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.delenv("KUBECONFIG")


def test_a_pod_uses_its_service_account(pod, tmp_path):
    found = load_connection(None, None)
    assert (found.server, found.namespace, found.token_file) == ("https://[::1]:443", "ci", tmp_path / "token")


def test_nothing_falls_back_to_another_cluster(pod, tmp_path, monkeypatch):
    with pytest.raises(KubewrightError, match="no kubeconfig"):
        load_connection(None, "production")
    with pytest.raises(KubewrightError, match="typo: cannot read"):
        load_connection(tmp_path / "typo", None)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "typo"))
    with pytest.raises(KubewrightError, match=r"no kubeconfig at .*typo"):
        load_connection(None, None)


@pytest.mark.parametrize(
    ("kubeconfig", "message"),
    [
        ("", "no context is chosen"),
        ("just words", "not a valid kubeconfig"),
        (text(current="mian"), "Did you mean main"),
        (text(server=""), "is not an address"),
        (text(server="https://host:port"), "is not an address"),
        (text(cluster={"certificate-authority-data": "<CA>"}), "is not base64"),
        (text(cluster={"certificate-authority": "a", "certificate-authority-data": "YQ=="}), "both"),
        (text(cluster={"certificate-authority-data": "YQ==", "insecure-skip-tls-verify": True}), "both"),
        (text(user={"token": "t", "username": "u"}), "both"),
        (text(user={"exec": PLUGIN, "auth-provider": {"name": "oidc"}}), "both"),
        (text(user={"auth-provider": {"name": "gcp"}}), "gke-gcloud-auth-plugin"),
        (text(user={"exec": RETIRED_PLUGIN}), "(?s)u: .*v1alpha1.*update-kubeconfig"),
        (text(user={"exec": {"apiVersion": PLUGIN["apiVersion"]}}), "u: .*missing.*command"),
        (text(user={"client-certificate-data": "YQ=="}), "has no key"),
        (text(user={"client-certificate": "gone.crt"}), "cannot read the client-certificate .*gone.crt"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_kubeconfig_is_explained(kubeconfig, message):
    with pytest.raises(KubewrightError, match=message):
        parse_connection(kubeconfig, None)


@pytest.mark.parametrize(
    ("user", "header"),
    [
        ({"token": "t\n", "exec": PLUGIN}, "Bearer t"),
        ({"username": "u", "password": "p"}, f"Basic {b64encode(b'u:p').decode()}"),
        ({"auth-provider": {"name": "oidc", "config": {"id-token": "t"}}}, "Bearer t"),
    ],
)
def test_static_credentials_go_to_tls_servers_only(user, header):
    found = parse_connection(text(user=user), None)
    assert (found.authorization, found.plugin) == (header, None)
    assert header not in repr(found)
    assert parse_connection(text("http://127.0.0.1:1", user=user), None).authorization == ""


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_like_clean_ones(tmp_path, encoding):
    def load(encoding, newline):
        (tmp_path / "ca.pem").write_text("an\nauthority\n", encoding, newline=newline)
        (tmp_path / "config").write_text(text(cluster={"certificate-authority": "ca.pem"}), encoding, newline=newline)
        return load_connection(tmp_path / "config", None)

    assert load(encoding, "\r\n") == load("utf-8", "\n")
