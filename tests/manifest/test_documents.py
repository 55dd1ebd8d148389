import json
import random

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from kubewright.graph.errors import KubewrightError, Source
from kubewright.manifest.documents import read_manifests, read_program_yaml, read_yaml
from kubewright.manifest.limits import MAX_BYTES
from kubewright.manifest.serializer import to_json, to_yaml, to_yaml_all

HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"
TWO = f"# note\n\n{HEAD}data:\n  é: |\n    😀\n    b\n---\n---\n{HEAD}list:\n- x\n- y: [1]\n  z: 2\n"


def error_of(data):
    with pytest.raises(KubewrightError) as caught:
        read_manifests(data, "f.yaml")
    return str(caught.value)


def test_lines():
    first, second = read_manifests(TWO, "f.yaml")
    assert (first.source, second.source) == (Source("f.yaml", 3), Source("f.yaml", 13))
    assert second.line_of(("list", 1, "z")) == 20
    assert second.line_of(("metadata", "absent", "deeper")) == 15


def test_lines_of_items():
    item = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}}
    text = json.dumps({"kind": "List", "items": [item, item]}, indent=2)
    first, second = read_manifests(text, "f.json")
    assert (first.source.line, second.source.line, second.line_of(("metadata", "name"))) == (4, 11, 15)


def test_lists_within_lists():
    text = "items:\n- apiVersion: v1\n  kind: PodList\n  items:\n  - metadata: {name: a}\n- {kind: List, items: null}"
    (pod,) = read_manifests(text, "f")
    assert (pod.manifest["kind"], pod.source.line) == ("Pod", 5)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_however_a_file_was_saved(encoding, line_end):
    saved = read_manifests(TWO.replace("\n", line_end).encode(encoding), "f.yaml")
    assert saved == read_manifests(TWO, "f.yaml")
    assert saved[0].manifest["data"] == {"é": "😀\nb\n"}


def test_no_two_parts_are_the_same_object():
    aliased = read_yaml("a: &x [[1]]\nb: *x\n", "f")
    assert aliased["a"][0] is not aliased["b"][0]
    first, second = read_yaml("- a: []\n- a: []\n", "f")
    assert first["a"] is not second["a"]


def test_exported_objects_lose_what_the_server_added():
    added = {"uid": "u", "resourceVersion": "1", "generation": 2, "creationTimestamp": None, "managedFields": []}
    added |= {
        "ownerReferences": [{"uid": "o"}],
        "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "{}"},
    }
    clean = {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "a"}}
    exported = clean | {"metadata": {"name": "a"} | added, "status": {"ready": True}}
    written = clean | {"status": {"note": "mine"}}
    assert [document.manifest for document in read_manifests(to_yaml_all([exported, written]), "f")] == [clean, written]


@pytest.mark.parametrize(
    ("api_version", "is_kept"),
    [
        ("v1", False),
        ("apps/v1", False),
        ("networking.k8s.io/v1", False),
        ("gateway.networking.k8s.io/v1", True),
        ("app.k8s.io/v1beta1", True),
    ],
)
def test_a_written_status_stays_on_custom_resources_even_under_k8s_io(api_version, is_kept):
    manifest = {"apiVersion": api_version, "kind": "Thing", "metadata": {"name": "a"}, "status": {"note": "mine"}}
    (document,) = read_manifests(to_yaml_all([manifest]), "f")
    assert ("status" in document.manifest) is is_kept


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "data:\n\tpassword: hunter2", "f.yaml:6: a tab is used"),
        ('// note\n{\n  "kind": "Pod"\n}', "f.yaml:1: JSON and YAML have no such comments"),
        (HEAD + "data:\n  a: b\n\tpassword: hunter2", "f.yaml:7: a tab is used"),
        (HEAD + "data:\n  a: {{ .Values.hunter2 }}", "f.yaml:6: this is a Helm template"),
        ("{{- if .Values.enabled }}\n" + HEAD, "f.yaml:1: this is a Helm template"),
        (HEAD + '  labels:\n    {{- include "labels" . | nindent 4 }}', "f.yaml:6: this is a Helm template"),
        ("\n<!DOCTYPE html>\n<p>hunter2", "f.yaml: is an HTML or XML page"),
        (HEAD + "password: *hunter2", "f.yaml:5: an alias names no anchor"),
        (HEAD + "password: 'hunter2\nmore: 1", "f.yaml:5: invalid YAML"),
        (HEAD + "password: hunter2: x", "f.yaml:5: invalid YAML"),
        (HEAD + "password: !!int hunter2", "f.yaml:5: the value is not what its tag"),
        (HEAD + "password: hunter2\x1b", "f.yaml:5: invalid YAML: control characters"),
        (HEAD.encode() + b"password: hunter2\xe9", "f.yaml:5: is not UTF-8"),
        (HEAD + "--- hunter2", "f.yaml:5: only a comment may follow"),
        (HEAD + "...\n" + HEAD, "f.yaml:6: "),
        (HEAD + HEAD, "f.yaml:6: a second object starts in the same document"),
        ("kind: Pod\nmetadata: {name: a}", "f.yaml:1: apiVersion is missing"),
        (HEAD.replace("kind: ", "kind:\xa0"), "f.yaml:2: a no-break space"),
        (f"```yaml\n{HEAD}```", "f.yaml:1: this is a Markdown code fence"),
        (f"{HEAD}<<<<<<< HEAD\na: 1\n=======\n", "f.yaml:5: this is the mark of an unresolved merge"),
        ('// note\n{"kind": "Pod"}', "f.yaml:1: JSON and YAML have no such comments"),
        ('{\n\t"a": 1\n\t"b": 2\n}', "f.yaml:3: invalid YAML: did not find expected ','"),
        ("hunter2", "f.yaml:1: is not a Kubernetes object"),
        ("apiVersion: v1\nkind: Pod\nmetadata: {generateName: a}", "could never be found again"),
        (HEAD.replace("name: a", "name: no"), "f.yaml:4: metadata.name must be text"),
        (HEAD + "  labels:\n    version: 1.2", "f.yaml:6: metadata.labels.version must be text"),
        (HEAD + "  labels: [a]", "f.yaml:5: metadata.labels must be a mapping"),
        ("apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization", "Give its folder to -k"),
    ],
)
def test_errors_name_cause_and_place_and_quote_nothing(text, message):
    assert message in error_of(text)
    assert "hunter2" not in error_of(text)


@pytest.mark.parametrize(
    "text",
    [
        "[" * 1_000_000,
        '{"a":' * 100_000 + "1" + "}" * 100_000,
        '{"a":' * 200 + "1" + "}" * 200,
        "- " * 100_000,
        "".join(" " * n + "a:\n" for n in range(2_000)),
        "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(500)),
    ],
    ids=range(6),
)
def test_nesting_is_limited(text):
    assert "more than 128 levels" in error_of(text)


def test_aliases_and_size_are_limited():
    bomb = "a0: &a0 lol\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20))
    assert "more than 8 MiB" in error_of(bomb)
    assert "larger than 64 MiB" in error_of(bytes(MAX_BYTES + 1))


def test_damaged_files_are_read_or_refused():
    rng, refused = random.Random(1), 0
    for _ in range(3_000):
        data = bytearray(TWO.encode())
        for _ in range(rng.randint(1, 4)):
            data[rng.randrange(len(data))] = rng.choice(b"\x00\xff\n\t :-[]{}&*!|>'\"%#?,1")
        try:
            to_json([document.manifest for document in read_manifests(bytes(data), "f")])
        except KubewrightError as error:
            refused += 1
            assert str(error).startswith("f:")
    assert 0 < refused < 3_000


def test_a_single_document():
    assert read_yaml("# a\n---\na: no\n---\n# b\n", "f") == {"a": False}
    assert read_program_yaml("a: no", "f").value == {"a": "no"}
    assert read_yaml(b"", "f") is None
    with pytest.raises(KubewrightError, match="f:3: a second YAML document"):
        read_yaml("a: 1\n---\nb: 2", "f")


TEXT = st.text() | st.text("a1 \n:#-_.e'é")
SCALARS = st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(-1e300, 1e300) | TEXT


@given(st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=8))
@example(1.0542828293575347e17)
def test_what_is_written_reads_back_the_same(inner):
    value = {"value": inner}
    assert read_yaml(to_yaml(value), "f") == value
    assert yaml.load(to_yaml(value), yaml.CSafeLoader) == value
    assert read_yaml(b"# So that it is read as YAML.\n" + to_json(value), "f") == value
