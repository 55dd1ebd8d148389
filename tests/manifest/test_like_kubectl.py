"""Each input is read by kubectl too, and must give the same objects or be refused by both."""

import json
import random
import subprocess

import pytest
import yaml

from kubewright.graph.errors import KubewrightError
from kubewright.manifest.documents import read_manifests
from kubewright.manifest.exported import drop_server_fields
from kubewright.manifest.serializer import to_yaml
from scripts import dev_programs

HEAD = "apiVersion: example.com/v1\nkind: Thing\nmetadata:\n  name: a\n"
TABLE = {
    **dict.fromkeys(["yes", "Yes", "YES", "on", "y", "Y", "True"], True),
    **dict.fromkeys(["no", "off", "OFF", "n", "N"], False),
    **dict.fromkeys(["", "~", "Null"]),
    "0644": 420,
    "0o644": 420,
    "0x1F": 31,
    "0b11": 3,
    "1_000": 1000,
    "08": 8,
    "1e3": 1000,
    "1.0": 1,
    "-.5": -0.5,
    **{text: text for text in ["1:30", "2024-01-02", "2024-01-02T03:04:05Z", "=", "yEs", "1e999", "1.2.3", "<<"]},
    "!!str 1": "1",
    '!!int "1"': 1,
    "!!float 1": 1,
    "!!binary aGk=": "hi",
    "!custom 1": "1",
    "! 1": "1",
}
ACCEPTED = [
    HEAD + "spec: {on: 1, 0x10: 2, 1.10: 3, 1e6: 4, 0.1234567891: 5, 100000.0: 6, 'y': 7, 2024-01-02: 8}",
    HEAD + "spec: {a: 1, a: 2}",
    HEAD + "base: &b {a: 1, c: 1}\nspec: {a: 2, <<: *b, c: 2}\nlist: {<<: [{a: 1}, {a: 2, b: 2}], '<<': x}",
    HEAD + "a: &k key\nb: {*k : 1}\n? c\n: - - 1",
    HEAD + "text: |\n  no final break",
    HEAD + "text: |+\n  kept\n\n\n--- # note\n\n---\nnull\n---\n# only a comment\n---\n" + HEAD,
    HEAD + 'text: "a\\\n  b\\x41\\U0001F600\\_"\nfolded: >2\n   a\n  b\n  c\n...\n',
    HEAD + "big: [9223372036854775807, 9223372036854775808, 123456789012345678901234567890]",
    "apiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: a}\n"
    "- {apiVersion: v1, kind: Pod, metadata: {name: b}}",
    "apiVersion: v1\nkind: List\nitems: []\n---\n" + HEAD.replace("Thing", "AllowList"),
    '{\n\t"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "a": [1.0, "\\ud83d\\ude00\\/"]\n}\n' * 2,
]
REFUSED = [
    *(HEAD + f"spec: {value}" for value in [".inf", "-.INF", ".nan", "{~: 1}", "{[a]: 1}", "*none", "&a [*a]", "a: b"]),
    *(HEAD + f"spec: {value}" for value in ["!!int a", "{<<: 1}", "'open", "[a", "@a", '"\\q"', "a\x00", "\n\tb: 1"]),
    HEAD + "--- text\n",
    "- a\n- b",
]


def by_kubectl(text):
    command = [dev_programs.find("kubectl"), "annotate", "--local", "-f", "-", "-o", "json", "absent-"]
    done = subprocess.run(command, input=text.encode(), capture_output=True, check=False)
    if done.returncode:
        return None
    objects = json.loads("[" + done.stdout.decode().replace("\n}\n{", "\n},{") + "]", parse_int=as_go_does)
    for item in objects:
        if item["metadata"].get("annotations") == {}:
            del item["metadata"]["annotations"]
        drop_server_fields(item)
    return objects


def as_go_does(digits):
    return int(digits) if -(2**63) <= int(digits) < 2**63 else float(digits)


def by_us(text):
    return [document.manifest for document in read_manifests(text.encode(), "test")]


def exact(value):
    """Tells 1 from 1.0 and from true."""
    return json.dumps(value, sort_keys=True, indent=0).split("\n")


def test_the_table_of_scalars():
    text = HEAD + "values:\n" + "".join(f"- {written}\n" for written in TABLE)
    assert exact(by_us(text)[0]["values"]) == exact(list(TABLE.values())) == exact(by_kubectl(text)[0]["values"])


@pytest.mark.parametrize("text", ACCEPTED)
def test_accepted(text):
    assert exact(by_us(text)) == exact(by_kubectl(text))


@pytest.mark.parametrize("text", REFUSED)
def test_refused(text):
    assert by_kubectl(text) is None
    with pytest.raises(KubewrightError):
        by_us(text)


def random_words(count):
    rng = random.Random(1)
    words = {"".join(rng.choices("0001789_.+-exobEX:n", k=rng.randint(1, 6))) for _ in range(count)}
    return sorted(word for word in words if word[-1] != ":" and word != "-")


def test_words_that_look_like_numbers():
    words = random_words(20_000)
    text = HEAD + "values:\n" + "".join(f"  k{word}: {word}\n" for word in words)
    assert by_us(text) == by_kubectl(text)


def test_keys_that_look_like_numbers():
    words = [word for word in random_words(5_000) if "e" not in word[:-2].lower()]
    text = HEAD + "keys:\n" + "".join(f"- {word}: {word}\n" for word in words)
    assert by_us(text) == by_kubectl(text)


def test_kubectl_reads_back_what_we_write():
    words = [*random_words(3_000), *TABLE, "a\n b\n", " a\nb", "\x7f\x85\u2028\ufeff", "---\n...\n", "a #b", "1Gi"]
    manifest = by_us(HEAD)[0] | {"values": {word: [word] for word in words}, "k" * 2000: {"a": [1e-7, 1e22]}}
    assert by_kubectl(to_yaml(manifest)) == [manifest]


def test_text_that_a_yaml_library_wrote_in_any_style_and_width():
    rng = random.Random(2)

    def random_text():
        return "".join(rng.choices(["word", " ", " ", "\n", "'", '"', ": ", "#", "é", "-"], k=rng.randint(0, 9)))

    def random_document():
        value = {"a": random_text(), "b": [random_text(), {"c": random_text()}]}
        style, width = rng.choice([None, None, "|", ">"]), rng.randint(5, 30)
        return HEAD + yaml.dump(value, Dumper=yaml.CDumper, width=width, allow_unicode=True, default_style=style)

    text = "---\n".join(random_document() for _ in range(500))
    ours = by_us(text)
    assert len(ours) == 500
    assert ours == by_kubectl(text)


def test_the_corpus(corpus):
    folders = ["argo-cd", "gateway-api", "ingress-nginx", "kube-prometheus", "strimzi"]
    files = [file for folder in folders for file in sorted((corpus / folder).rglob("*.yaml"))]
    text = "\n---\n".join(file.read_text(encoding="utf-8") for file in files)
    ours = by_us(text)
    assert len(ours) > 200
    assert ours == by_kubectl(text)
