"""The same programs in Python, Go, TypeScript and YAML: the guides, and scenarios at the edges."""

import json
from base64 import b64decode
from dataclasses import replace
from pathlib import Path

import pytest
from support.languages import PROGRAM_FILES, examples_in, files_in
from support.lasting import Project
from support.pages import DOCS, example_files

from kubewright import hosts
from kubewright.graph.nodes import Options, Timeouts
from kubewright.manifest.documents import read_manifests
from kubewright.project.files import load_project

SCENARIOS = Path(__file__).with_name("scenarios")
APART = "python in its own environment"
ENVIRONMENT = {"DB_PASSWORD": "canary-0f3a"}


def programs_of(workspace, files):
    directories = {language: workspace.program(language, files) for language in PROGRAM_FILES}
    if "crd.yaml" in files:
        for language in ("python", "go", "typescript"):
            workspace.generate(language, directories[language], directories[language] / "crd.yaml")
    return directories | {APART: workspace.with_environment(directories["python"])}


def deploy_and_compare(kw, namespace, directories, first):
    """Deploys from one language, finds nothing to do from each other one, and returns the outputs."""
    shown = kw("up", "--yes", "-C", directories[first], "-n", namespace, env=ENVIRONMENT)
    assert ENVIRONMENT["DB_PASSWORD"] not in shown.stdout + shown.stderr
    outputs = kw("output", "--json", "-C", directories[first], "-n", namespace).json
    for language in directories.keys() - {first}:
        events = kw("up", "--yes", "--json", "-C", directories[language], "-n", namespace, env=ENVIRONMENT).stdout
        planned, *_, finished = map(json.loads, events.splitlines())
        assert (planned["changes"], finished["outputs"]) == ([], outputs), language
    return outputs


def address(get, name):
    return get("service", name)["spec"]["clusterIP"]


# What each folder of examples/languages must leave: its first language, and pairs that must be equal.
OUTCOMES = {
    "outputs": (
        "go",
        lambda get, outputs: [
            (get("configmap", "web")["data"], {"DB_URL": f"postgres://{address(get, 'db')}:5432"}),
            (outputs, {"url": f"postgres://{address(get, 'db')}:5432"}),
        ],
    ),
    "manifests": (
        "typescript",
        lambda get, _: [(get("configmap", "web")["data"], {"CACHE_HOST": address(get, "cache")})],
    ),
    "chart": (
        "python",
        lambda get, outputs: [
            (get("service", "jobs")["spec"]["ports"][0]["port"], 5672),
            (outputs, {"address": address(get, "jobs")}),
        ],
    ),
    "crd": (
        "yaml",
        lambda get, outputs: [
            (get("backups.guide.example.com", "nightly")["spec"], {"schedule": "0 3 * * *", "keep": 7}),
            (outputs, {"name": "nightly"}),
        ],
    ),
    "settings": (
        "go",
        lambda get, _: [(get("secret", "db")["data"], {"url": "cG9zdGdyZXM6Ly9zaG9wOmNhbmFyeS0wZjNhQGRi"})],
    ),
}


@pytest.fixture
def get(kubectl, namespace):
    return lambda kind, name: json.loads(kubectl("get", kind, name, "-n", namespace, "-o", "json"))


@pytest.fixture(scope="module")
def without_the_guides_crd(kubectl):
    yield
    kubectl("delete", "crd", "backups.guide.example.com", "--ignore-not-found")


@pytest.mark.usefixtures("without_the_guides_crd")
@pytest.mark.parametrize("name", OUTCOMES)
def test_an_example_is_the_same_in_every_language(workspace, kw, namespace, get, name):
    first, pairs = OUTCOMES[name]
    outputs = deploy_and_compare(kw, namespace, programs_of(workspace, example_files(name)), first)
    for found, expected in pairs(get, outputs):
        assert found == expected


def test_the_tours_of_go_and_typescript_agree(workspace, kw, namespace, get):
    tours = {language: examples_in(DOCS / f"reference/{language}.md")["A tour"] for language in ("go", "typescript")}
    directories = {language: workspace.program(language, files) for language, files in tours.items()}
    deploy_and_compare(kw, namespace, directories, "go")
    assert get("service", "api")["metadata"]["labels"]["team"] == "shop"
    assert get("configmap", "web")["data"]["API"] == address(get, "api").replace(".", "-")


def test_generated_values_last_from_one_language_to_the_next(workspace, kw, namespace, get):
    files = example_files("generated-values")
    directories = programs_of(workspace, files)
    assert deploy_and_compare(kw, namespace, directories, "go") == {"password": "(hidden)"}
    password = kw("output", "password", "--show-secrets", "--json", "-C", directories["yaml"], "-n", namespace).json
    assert b64decode(get("secret", "db")["data"]["url"]).decode() == f"postgres://shop:{password}@db"
    assert len(password) == 24 and get("secret", "tls")["data"].keys() == {"tls.crt", "tls.key", "ca.crt"}


def test_a_stack_reference_is_the_same_in_every_language(workspace, kw, kubeconfig, namespace, get, tmp_path):
    exports = 'kw.export("domain", "example.com"); kw.export("token", kw.Password("token", initial="sesame").value)'
    Project(tmp_path, kubeconfig, namespace, "platform").write(exports, stack="prod").up()
    files = example_files("stack-reference")
    assert deploy_and_compare(kw, namespace, programs_of(workspace, files), "typescript") == {"replicas": 2}
    assert get("configmap", "web")["data"] == {"host": "shop.example.com"}
    assert b64decode(get("secret", "registry")["data"]["token"]) == b"sesame"


def test_new_projects_are_the_same_in_every_language(workspace, kw, namespace, get):
    files = {file: (workspace.root(language) / file).read_text() for language, file in PROGRAM_FILES.items()}
    directories = programs_of(workspace, files)
    assert deploy_and_compare(kw, namespace, directories, "typescript") == {"url": f"http://{address(get, 'web')}"}


def by_name(text):
    manifests = [document.manifest for document in read_manifests(text, "objects")]
    for manifest in manifests:
        manifest["metadata"].pop("namespace", None)
    return {manifest["metadata"]["name"]: json.dumps(manifest, sort_keys=True) for manifest in manifests}


def test_values_at_the_edges_stay_as_they_were_written(workspace, kw, namespace):
    files = files_in(SCENARIOS / "values")
    directories = programs_of(workspace, files)
    for language, directory in directories.items():
        assert by_name(workspace.kw("render", "-C", directory).stdout) == by_name(files["expected.yaml"]), language
    deploy_and_compare(kw, namespace, directories, "go")


def test_callbacks_and_transforms_agree(workspace, kw, kubectl, namespace, get):
    directories = programs_of(workspace, files_in(SCENARIOS / "callbacks"))
    deploy_and_compare(kw, namespace, directories, APART)
    assert get("configmap", "facts")["data"] == {"names": "http,admin", "sum": "161", "target": "web"}
    assert "dropped" not in kubectl("get", "configmaps", "-n", namespace)
    kw("destroy", "--yes", "-C", directories["go"], "-n", namespace)
    assert get("service", "api")["metadata"]["labels"]["team"] == "shop"


def test_every_kind_of_node_and_every_option_reaches_the_engine(workspace):
    nodes = {}
    for language, directory in programs_of(workspace, files_in(SCENARIOS / "options")).items():
        project = load_project(directory, "default")
        with hosts.run(project.runtime, project.invocation()) as graph:
            assert {node.source.file for node in graph.nodes} == {PROGRAM_FILES[project.runtime]}
            nodes[language] = [replace(node, name="", source=None) for node in graph.nodes]
    assert nodes["go"] == nodes["typescript"] == nodes["python"] == nodes[APART] == nodes["yaml"]
    options = nodes["go"][-1].options
    assert (options.depends_on, options.cluster, options.timeouts) == ((2, 3), 0, Timeouts(create=90, delete=0.5))
    unset = [name for name, value in vars(options).items() if value == getattr(Options(), name)]
    assert unset == ["transforms"]
