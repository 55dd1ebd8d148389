"""Generated types compile in all three languages, and what they declare comes back from the API server unchanged."""

import json
import re
from pathlib import Path

import pytest
from support.commands import kubectl_for, kw_for
from support.languages import tool
from support.literals import Literals
from support.programs import AWKWARD_CRDS
from support.waiting import eventually

from kubewright.codegen.crds import read_crds
from kubewright.codegen.model import OBJECT_META
from kubewright.manifest.sources import load_manifests
from kubewright.sandbox.control import Sandbox
from kubewright.sandbox.settings import SandboxOptions

LANGUAGES = ["python", "go", "typescript"]
HOSTILE_CRDS = Path(__file__).with_name("hostile-crds.yaml")
CORPUS_CRDS = ["kube-prometheus/manifests/setup", "argo-cd", "gateway-api", "strimzi", "made-here"]
STRUCTURE = {"type", "nullable", "x-kubernetes-int-or-string", "x-kubernetes-preserve-unknown-fields"}


@pytest.fixture(scope="module")
def cluster():
    """CRDs are cluster-wide, so these get a cluster of their own."""
    sandbox = Sandbox.named("crd-types")
    yield sandbox.up(SandboxOptions(controllers=False))
    sandbox.down()


def is_crd(manifest):
    return manifest["kind"] == "CustomResourceDefinition"


def as_list(manifests):
    return {"apiVersion": "v1", "kind": "List", "items": manifests}


def install(cluster, crds):
    kubectl = kubectl_for(cluster)
    kubectl("create", "--validate=false", "-f", "-", input=as_list(crds))
    names = {crd["metadata"]["name"] for crd in crds}
    eventually(lambda: names <= set(kubectl("api-resources", "-o", "name").split()))


def round_trip(workspace, cluster, language, sources, literals, instances):
    named = [document | {"metadata": {"name": f"{language}-{number}"}} for number, document in enumerate(instances)]
    directory = workspace.program(language, literals.program(language, named))
    out = workspace.generate(language, directory, *sources)
    if language == "go":
        assert tool("gofmt", "-l", ".", cwd=out).stdout == ""
        tool("go", "vet", "./...", cwd=out)
    kw_for(cluster)("up", "--yes", "-C", directory, "--stack", directory.name)
    live = json.loads(kubectl_for(cluster)("get", "-f", "-", "-o", "json", input=as_list(named)))["items"]
    for sent, found in zip(named, live, strict=True):
        assert found | {"metadata": sent["metadata"]} == sent


@pytest.fixture(scope="module")
def awkward(cluster):
    sources = [AWKWARD_CRDS, HOSTILE_CRDS]
    documents = load_manifests(list(map(str, sources)), Path())
    install(cluster, [document.manifest for document in documents if is_crd(document.manifest)])
    return (
        sources,
        Literals(read_crds(documents)[0]),
        [document.manifest for document in documents if not is_crd(document.manifest)],
    )


@pytest.mark.parametrize("language", LANGUAGES)
def test_awkward_crds_round_trip(workspace, cluster, awkward, language):
    round_trip(workspace, cluster, language, *awkward)


def structure_of(schema):
    """The names and types alone, without the rules on values that no made-up value would pass."""
    kept = {key: value for key, value in schema.items() if key in STRUCTURE}
    kept |= {key: structure_of(schema[key]) for key in ("items", "additionalProperties") if schema.get(key)}
    if "properties" in schema:
        kept["properties"] = {name: structure_of(inner) for name, inner in schema["properties"].items()}
    return kept


@pytest.fixture(scope="module")
def public(cluster, corpus):
    """An instance of each kind at each version. Together they set every field below `spec`."""
    documents = [document for document in load_manifests(CORPUS_CRDS, corpus) if is_crd(document.manifest)]
    model, errors = read_crds(documents)
    assert not errors
    literals, seen, instances = Literals(model), {OBJECT_META}, []
    for (api_version, kind), type_ in literals.kinds.items():
        instances.append({"apiVersion": api_version, "kind": kind, "spec": literals.sample(type_, seen)["spec"]})
    for document in documents:
        for version in document.manifest["spec"]["versions"]:
            version["schema"]["openAPIV3Schema"] = structure_of(version["schema"]["openAPIV3Schema"])
    install(cluster, [document.manifest for document in documents])
    return [corpus / folder for folder in CORPUS_CRDS], literals, instances


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.slow
def test_every_field_of_the_corpus_round_trips(workspace, cluster, public, language):
    round_trip(workspace, cluster, language, *public)


ACCESSORS = {
    "main.go": """package main

import (
	cloud "example.com/guide/crds/cloud_google_com/v1"
	kw "kubewright"
)

func main() {
	kw.Run(func() error {
		cfg := kw.New("cfg", cloud.BackendConfig{Spec: &cloud.BackendConfigSpec{TimeoutSec: kw.Int(40)}})
		var _ = []kw.Output[string]{cfg.APIVersion, cfg.Kind, cfg.Metadata.Name}
		var _ kw.Output[int] = cfg.Spec.TimeoutSec
		kw.Export("status", cfg.Status)
		return nil
	})
}
""",
    "index.ts": """import * as kw from "kubewright";
import * as cloud from "./crds/cloud_google_com/v1";

const cfg = new cloud.BackendConfig("cfg", { spec: { timeoutSec: 40 } });
const texts: kw.Output<string>[] = [cfg.apiVersion, cfg.kind, cfg.metadata.name];
const timeout: kw.Output<number> = cfg.spec.timeoutSec;
const status: kw.Output<object> = cfg.status;
""",
}


@pytest.mark.parametrize("language", ["go", "typescript"])
def test_the_parts_of_a_custom_resource_are_never_optional(workspace, corpus, language):
    directory = workspace.program(language, ACCESSORS)
    workspace.generate(language, directory, corpus / "made-here")
    assert "timeoutSec: 40" in workspace.kw("render", "-C", directory).stdout


@pytest.mark.parametrize("language", ["go", "typescript"])
def test_output_does_not_depend_on_the_order_of_the_input(workspace, tmp_path, language):
    def generated(name, seed, *sources):
        workspace.kw("gen", "--lang", language, "--out", tmp_path / name, *sources, env={"PYTHONHASHSEED": seed})
        return {path.relative_to(tmp_path / name): path.read_bytes() for path in (tmp_path / name).rglob("*.*")}

    assert generated("a", 1, AWKWARD_CRDS, HOSTILE_CRDS) == generated("b", 2, HOSTILE_CRDS, AWKWARD_CRDS) != {}


def test_two_go_modules_of_one_group_coexist(workspace, tmp_path):
    for name in ("a", "b"):
        workspace.kw("gen", "--lang", "go", "--out", tmp_path / name, "--import-path", f"x.test/{name}", HOSTILE_CRDS)
    sdk = json.dumps(str(workspace.root("go") / "sdk"))
    (tmp_path / "go.mod").write_text(
        "module user\ngo 1.24\nrequire (\nkubewright v0.0.0\nx.test/a v0.0.0\nx.test/b v0.0.0\n)\n"
        f"replace (\nkubewright => {sdk}\nx.test/a => ./a\nx.test/b => ./b\n)\n"
    )
    (tmp_path / "kubewright.yaml").write_text("name: user\nruntime: go\n")
    (tmp_path / "main.go").write_text(
        'package main\nimport (kw "kubewright"; a "x.test/a/hostile_test/v1"; b "x.test/b/hostile_test/v1")\n'
        'func main() { kw.Run(func() error { kw.New("a", a.Record{}); kw.New("b", b.Record{}); return nil }) }\n'
    )
    assert re.findall(r"name: (\w+)", workspace.kw("render", "-C", tmp_path).stdout) == ["a", "b"]


@pytest.mark.slow
def test_two_typescript_packages_of_one_group_coexist(workspace, tmp_path):
    workspace.kw("new", "typescript", tmp_path)
    for name in ("a", "b"):
        out = tmp_path / name
        workspace.kw("gen", "--lang", "typescript", "--out", out, "--import-path", f"@crds/{name}", HOSTILE_CRDS)
    tool("npm", "install", "--prefer-offline", "--no-audit", "./a", "./b", cwd=tmp_path)
    (tmp_path / "index.ts").write_text(
        'import * as a from "@crds/a/hostile_test/v1";\nimport * as b from "@crds/b/hostile_test/v1";\n'
        'new a.Record("a");\nnew b.Record("b");\n'
    )
    tool("npx", "--no-install", "tsc", "--noEmit", cwd=tmp_path)
    assert re.findall(r"name: (\w+)", workspace.kw("render", "-C", tmp_path).stdout) == ["a", "b"]


@pytest.mark.parametrize("language", ["go", "typescript"])
def test_an_import_path_cannot_be_other_text(workspace, tmp_path, language):
    refused = workspace.kw("gen", "--lang", language, "--out", tmp_path, "--import-path", 'a"\nb', HOSTILE_CRDS, code=1)
    assert "not an import path" in refused.stderr
    assert not any(tmp_path.iterdir())
