import subprocess

import pytest
from support.yaml_programs import yaml_examples

from kubewright.graph.errors import KubewrightError
from kubewright.graph.nodes import Invocation
from kubewright.project.files import bare_project, has_project, load_project
from kubewright.tools import programs

PROJECT = "name: shop\nruntime: python\n"


@pytest.fixture
def load(tmp_path):
    def write_and_load(project=PROJECT, stack="", **others):
        for name, text in {"kubewright.yaml": project, "kubewright.dev.yaml": stack, **others}.items():
            if text:
                (tmp_path / name).write_bytes(text.encode())
        return load_project(tmp_path, "dev")

    return write_and_load


def test_the_documented_files(load, tmp_path):
    project = load(*yaml_examples("reference/projects.md"))
    assert (project.runtime, project.namespace, project.context) == ("python", "shop-prod", "prod")
    secrets = frozenset({"db_password", "tls_key", "api_token"})
    assert project.invocation() == Invocation("shop", "dev", tmp_path, {"replicas": 3, "country": "no"}, secrets)


def test_a_pulumi_project(load, tmp_path):
    files = {
        "Pulumi.yaml": "name: shop\nruntime: {name: nodejs, options: {}}\nauthor: x\nconfig: {a: {default: 1}, b: 1}",
        "Pulumi.dev.yaml": "encryptionsalt: x\nconfig:\n  shop:b: '2'\n  shop:c: '2'\n  shop:key: {secure: AAAB}\n"
        "  kubernetes:context: prod\n  kubernetes:namespace: web\n  gcp:project: p",
    }
    project = load("", "config: {c: 3}", **files)
    assert (project.runtime, project.context, project.namespace) == ("typescript", "prod", "web")
    assert [project.config[name] for name in ("a", "b", "c", "gcp:project")] == [1, "2", 3, "p"]
    with pytest.raises(
        KubewrightError, match=r"Pulumi.dev.yaml:5: .* encrypted by Pulumi\n  Set KUBEWRIGHT_SECRET_KEY"
    ):
        project.read_secret("key")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"project": ""}, "there is no kubewright.yaml or Pulumi.yaml"),
        ({"project": "- a"}, "must be a mapping"),
        ({"project": "name: a\nresources: {}"}, "has no runtime"),
        ({"project": "runtime: go"}, "has no name"),
        ({"project": "name: a\nruntme: go"}, "Did you mean runtime"),
        ({"project": "name: a b\nruntime: go"}, "kubewright.yaml:1: name: 'a b' cannot be"),
        ({"project": "name: a\nruntime: pyton"}, "kubewright.yaml:2: unknown runtime 'pyton'\n  Did you mean python?"),
        ({"project": PROJECT + "namspace: a"}, "kubewright.yaml:3: unknown key 'namspace'\n  Did you mean namespace"),
        ({"project": PROJECT + "resources: {}"}, "unknown key 'resources'"),
        ({"stack": "contxt: a"}, "kubewright.dev.yaml:1: unknown key 'contxt'\n  Did you mean context?"),
        ({"stack": "namespace: 123"}, "namespace must be text"),
        ({"stack": "context: a\ncontext: b"}, "kubewright.dev.yaml:2: the key 'context' appears twice"),
        ({"stack": "secrets: {a: hunter2}"}, "never belongs in this file"),
        ({"stack": "secrets: {a: {env: A, key: b}}"}, "unknown key 'key'"),
        ({"stack": "secrets: {a: {env: A}}\nconfig: {a: hunter2}"}, "under both config and secrets"),
        ({"Pulumi.dev.yaml": "config: {'kubernetes:kubeconfig': hunter2}"}, "kubernetes:kubeconfig is not supported"),
        ({"Pulumi.dev.yaml": "environment: [a]"}, "Pulumi ESC is not supported"),
    ],
)
def test_errors(load, files, message):
    with pytest.raises(KubewrightError) as caught:
        load(**files)
    assert message in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_a_bare_project(tmp_path):
    (tmp_path / "kubewright.prod.yaml").write_text("context: prod")
    assert not has_project(tmp_path)
    assert [bare_project("shop", tmp_path, stack).context for stack in ("prod", "dev")] == ["prod", None]
    with pytest.raises(KubewrightError, match="cannot be the name of a stack"):
        bare_project("shop", tmp_path, "../prod")


def test_secrets(load, monkeypatch):
    for name in ("A", "KUBEWRIGHT_SECRET_NO_ENTRY", "KUBEWRIGHT_SECRET_DB_PASSWORD", "KUBEWRIGHT_SECRET_mixedCase"):
        monkeypatch.setenv(name, f"from {name[-5:]}")
    monkeypatch.setenv("EMPTY", "")
    stack = (
        "config: {db-password: x}\nsecrets: {a: {env: A}, b: {file: b}, c: {file: c}, d: {env: EMPTY}, e: {file: e}}"
    )
    project = load(stack=stack, b="word\r\n", c="two\nlines\n")
    assert project.config == {}
    assert {name: project.read_secret(name) for name in project.secrets.keys() - {"d", "e"}} == {
        "a": "from A",
        "b": "word",
        "c": "two\nlines\n",
        "no_entry": "from ENTRY",
        "db-password": "from SWORD",
        "mixedCase": "from dCase",
    }
    for name, message in {
        "d": "dev.yaml:2: secret d: .* EMPTY is empty",
        "e": "e: no such file",
        "f": "not set",
    }.items():
        with pytest.raises(KubewrightError, match=message):
            project.read_secret(name)


@pytest.mark.parametrize("blank", ["", "\n", " \t\r\n\n"])
@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("a", "the environment variable A"),
        ("b", "the file b"),
        ("c", "stringData.x in the live secret/db"),
        ("d", "the environment variable KUBEWRIGHT_SECRET_D"),
    ],
)
def test_a_blank_secret_is_refused(load, monkeypatch, name, place, blank):
    monkeypatch.setenv("A", blank)
    monkeypatch.setenv("KUBEWRIGHT_SECRET_D", blank)
    project = load(stack="secrets: {a: {env: A}, b: {file: b}, c: {object: secret/db, key: stringData.x}}")
    (project.directory / "b").write_text(blank)
    with pytest.raises(KubewrightError, match=f"secret {name}: {place} (is empty|holds only whitespace)"):
        project.read_secret(name, lambda _: blank)


def test_a_secret_from_sops(load, tmp_path, monkeypatch):
    # The age key whose bytes are all zero, and its public half.
    identity = "age-secret-key-1".upper() + "Q" * 52 + "8H00W3"
    recipient = "age19ljhmg68e43yx9fgm2k9lwefquc0la5y4lzvlshdjzv47kxt8d6qr9vf4p"
    monkeypatch.setenv("SOPS_AGE_KEY", identity)
    stack = "secrets: {token: {sops: s.yaml}, password: {sops: s.yaml, key: db.password}, other: {sops: s.yaml}, "
    stack += "empty: {sops: s.yaml}, spaces: {sops: s.yaml}, unset: {sops: s.yaml}}"
    secrets = "token: abc\ndb: {password: 'a: b'}\nempty: ''\nspaces: ' '\nunset:\n"
    project = load(stack=stack, **{"s.yaml": secrets})
    subprocess.run([programs.find("sops"), "--encrypt", "--age", recipient, "-i", "s.yaml"], cwd=tmp_path, check=True)
    assert "abc\n" not in (tmp_path / "s.yaml").read_text()
    assert (project.read_secret("token"), project.read_secret("password")) == ("abc", "a: b")
    with pytest.raises(KubewrightError, match="sops cannot read other"):
        project.read_secret("other")
    for name, fault in {"empty": "is empty", "spaces": "holds only whitespace", "unset": "is null"}.items():
        with pytest.raises(KubewrightError, match=f"{name} in the SOPS file s.yaml {fault}"):
            project.read_secret(name)
