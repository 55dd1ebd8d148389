"""`kubewright gen --lang python`, and programs that use what it writes."""

import json
import secrets
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.commands import kubectl_for, kw_for
from support.programs import AWKWARD_CRDS, mypy, pyright, write_project

from kubewright.codegen.model import STRING, Field, Kind, Model, Package, Shape
from kubewright.codegen.python.emitter import emit
from kubewright.manifest.sources import load_manifests

GEN = ("gen", "--lang", "python", "--out")
MODULE = "crds/odd_names_test/v1.pyi"


@pytest.fixture
def gen(tmp_path):
    return partial(kw_for(tmp_path / "no-cluster"), *GEN, cwd=tmp_path)


def tree(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_awkward_crds_type_check_and_keep_their_wire_names(kw, kubectl, namespace, tmp_path):
    group = f"odd-names.{secrets.token_hex(4)}.test"
    crd, *_, instance = (document.manifest for document in load_manifests([str(AWKWARD_CRDS)], Path()))
    (tmp_path / "crd.json").write_text(json.dumps(crd).replace("odd-names.test", group))
    folder = group.replace("-", "_").replace(".", "_")
    program = f"""
        from typing import assert_type
        from crds.{folder} import v1 as odd
        from vendor.more.{folder} import v1 as twin

        kw.ConfigFile("crd", file="crd.json")
        widget = odd.Widget("full", name="a", opts_="b", self_="c", patch_="d", provider="e", spec={instance["spec"]!r})
        twin.Widget("twin", spec={{"from": widget.spec.xmx, "in": widget.name}})
        spec = widget.spec
        kw.export("read", [spec.from_, spec.property, spec.apply_, spec.auto_scaler.max, spec.auto_scaler2.min])
        kw.export("deep", assert_type(spec.by_name["a_b"][0].some_key, kw.Output[float]))
    """
    write_project(tmp_path, program, namespace)
    for out in ("crds", "vendor/more"):
        kw(*GEN, out, "crd.json", cwd=tmp_path)
    kw(*GEN, "all_awkward", AWKWARD_CRDS, cwd=tmp_path)
    assert mypy(tmp_path, "__main__.py", "all_awkward") == pyright(tmp_path, ".") == []
    try:
        kw("up", "--yes", cwd=tmp_path)
        live = json.loads(kubectl("get", f"widgets.{group}", "full", "-n", namespace, "-o", "json"))
        assert live["spec"] == instance["spec"]
        assert [live[name] for name in ("name", "opts", "self", "patch", "provider")] == list("abcde")
        assert kw("output", "--json", cwd=tmp_path).json == {"read": ["here", "mine", "now", 2, 1], "deep": 1.5}
        kw(*GEN, "live", "--from-cluster", cwd=tmp_path, code=None)  # Other tests' CRDs come and go.
        assert tree(tmp_path / "live" / folder) == tree(tmp_path / "crds" / folder)
    finally:
        kubectl("delete", "crd", f"widgets.{group}", "--wait=false", "--ignore-not-found")


@pytest.mark.slow
def test_every_crd_of_the_corpus_type_checks_and_deploys(corpus, new_sandbox, tmp_path):
    kubeconfig = new_sandbox(controllers=False).kubeconfig
    kw, kubectl = kw_for(kubeconfig), kubectl_for(kubeconfig)
    sources = [str(corpus / name) for name in ("argo-cd", "gateway-api", "kube-prometheus", "made-here", "strimzi")]
    crds = [d.manifest for d in load_manifests(sources, Path()) if d.manifest["kind"] == "CustomResourceDefinition"]
    (write_project(tmp_path, "") / "crds.json").write_text(
        json.dumps({"apiVersion": "v1", "kind": "List", "items": crds})
    )
    shutil.copy(Path(__file__).with_name("corpus_program.py.txt"), tmp_path / "__main__.py")
    with (tmp_path / "__main__.py").open("a") as program:
        program.write('kw.ConfigFile("crds", file="crds.json")\n')
    kw(*GEN, "crds", *sources, cwd=tmp_path)
    assert mypy(tmp_path, "__main__.py", "crds") == []
    kw("up", "--yes", "--no-wait", cwd=tmp_path)
    live = json.loads(kubectl("get", ",".join(crd["metadata"]["name"] for crd in crds), "-o", "json"))["items"]
    by_kind = {item["kind"]: item for item in live}
    assert by_kind.keys() == {crd["spec"]["names"]["kind"] for crd in crds}
    assert by_kind["Kafka"]["spec"]["kafka"]["jvmOptions"] == {"-Xmx": "2g", "-XX": {"UseG1GC": "true"}}
    assert kw("output", "--json", cwd=tmp_path).json == {"heap": "2g"}


def test_urls_and_saved_forms_give_the_same_code(gen, tmp_path):
    gen("plain", AWKWARD_CRDS)
    (tmp_path / "saved.yaml").write_bytes(AWKWARD_CRDS.read_text("utf-8").replace("\n", "\r\n").encode("utf-16"))
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        gen("fetched", f"http://127.0.0.1:{server.server_port}/saved.yaml")
    assert tree(tmp_path / "fetched") == tree(tmp_path / "plain") != {}


def test_a_bad_crd_fails_the_command_after_the_rest_is_written(gen, tmp_path):
    (tmp_path / "bad.yaml").write_text(
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: bad}"
    )
    assert "bad.yaml:1: CRD bad: it is not a valid CRD" in gen("crds", "bad.yaml", AWKWARD_CRDS, code=1).stderr
    assert (tmp_path / MODULE).exists()


def test_only_generated_files_are_overwritten(gen, tmp_path):
    gen("crds", AWKWARD_CRDS)
    (tmp_path / "crds/mine.py").write_text("kept")
    gen("crds", AWKWARD_CRDS)
    (tmp_path / MODULE).write_text("mine now")
    (tmp_path / "crds/__init__.py").unlink()
    before = tree(tmp_path)
    assert "v1.pyi: kubewright did not generate this file" in gen("crds", AWKWARD_CRDS, code=1).stderr
    assert tree(tmp_path) == before and (tmp_path / "crds/mine.py").read_text() == "kept"


def test_an_input_with_no_crd_is_an_error(gen):
    result = gen("crds", "-", input="apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}", code=1)
    assert "has no CustomResourceDefinition" in result.stderr


TEXT = st.text(st.sampled_from("\"\\'\n\r\t\0\x85\u2028 aZ9_-#é😀"), max_size=8)


@given(st.lists(TEXT, unique=True, max_size=4), TEXT)
def test_any_text_stays_text(names, doc):
    shape = Shape("Thing", tuple(Field(name, STRING, doc=doc) for name in names), doc=doc)
    package = Package("group/v1", "group.test/v1", (shape,), (Kind("Thing", "Thing", True, "Ready."),))
    files = emit(Model((package,)), Path(), None)
    compile(files["group/v1.pyi"], "stub", "exec")
    module = {"__name__": "group.v1"}
    exec(files["group/v1.py"], module)
    assert [wire for wire, _ in module["_SHAPES"]["Thing"].values()] == names
