"""Whatever goes wrong in a Go or TypeScript program, the error names the user's own file and line."""

from importlib import import_module
from pathlib import Path

import pytest
from support.languages import PROGRAM_FILES, files_in, invocation

from kubewright.graph.errors import KubewrightError, Source

MISTAKES = files_in(Path(__file__).with_name("scenarios") / "mistakes")
LANGUAGES = ["go", "typescript"]


def run(language, directory, **config):
    """Runs the program and each exported callback."""
    with import_module(f"kubewright.hosts.{language}").run(invocation(directory, **config)) as graph:
        for value in graph.exports.values():
            if hasattr(value, "function"):
                value.function("source")
        return graph


def marked(language, marker):
    file = PROGRAM_FILES[language]
    (line,) = [number for number, text in enumerate(MISTAKES[file].split("\n"), 1) if text.endswith(f"// {marker}")]
    return Source(file, line)


@pytest.fixture(scope="module")
def mistaken(workspace):
    return {language: workspace.program(language, MISTAKES) for language in LANGUAGES}


IN_BOTH = {
    "crash": "nil map|SyntaxError",
    "callback": "no good",
    "late": "cannot be declared in a callback",
    "text": "an Output has no value",
    "list": "an Output has no value",
    "json": "an Output has no value",
    "setting": 'no setting "absent"',
    "setting type": "wrong type",
    "secret": "is secret",
    "number": "NaN",
    "binary": "base64",
    "cycle": "holds itself",
    "twice": "exported twice",
}
IN_TYPESCRIPT = {"spread": "an Output has no value", "promise": "Await it", "timer": "SyntaxError"}


@pytest.mark.parametrize(
    ("language", "mistake", "said"),
    [(language, *case) for language in LANGUAGES for case in IN_BOTH.items()]
    + [("typescript", *case) for case in IN_TYPESCRIPT.items()],
)
def test_a_mistake_names_its_line(mistaken, language, mistake, said):
    with pytest.raises(KubewrightError, match=said) as caught:
        run(language, mistaken[language], mistake=mistake)
    assert caught.value.source == marked(language, mistake)
    assert "sdk" not in str(caught.value)


@pytest.mark.parametrize(
    ("language", "mistake", "said"),
    [(language, "exit", "ended before") for language in LANGUAGES]
    + [(language, "status", "status 3") for language in LANGUAGES]
    + [("typescript", "never", "never settles")],
)
def test_a_program_that_stops_short_gives_no_graph(mistaken, language, mistake, said):
    with pytest.raises(KubewrightError, match=said):
        run(language, mistaken[language], mistake=mistake)


@pytest.mark.parametrize("language", LANGUAGES)
def test_printing_and_reading_input_are_harmless(mistaken, capfd, language):
    graph = run(language, mistaken[language], mistake="noise")
    assert graph.exports == {"input": ""}
    assert graph.nodes[0].source == marked(language, "declaration")
    assert capfd.readouterr() == ("", '{"result": null}\n')


GO = """package main
import (kw "kubewright"; corev1 "kubewright/k8s/core/v1")
func main() {{ kw.Run(func() error {{
{}
return nil }}) }}"""
TYPESCRIPT = 'import * as kw from "kubewright";\nimport * as core from "kubewright/k8s/core/v1";\n\n{}\n'


def with_line_4(workspace, language, line, **options):
    text = (GO if language == "go" else TYPESCRIPT).format(line)
    return workspace.program(language, {PROGRAM_FILES[language]: text}, **options)


@pytest.mark.parametrize(
    ("language", "line", "said"),
    [
        ("go", 'kw.New("a", corev1.Pod{Spec: &corev1.PodSpec{Hostnam: nil}})', "unknown field Hostnam"),
        ("go", 'kw.New("a", corev1.Secret{Immutable: kw.Read[corev1.Secret]("b").Type})', r"Input\[bool\]"),
        ("go", 'kw.New("a", corev1.Secret{Type: "Opaque"})', r"written as kw\.String\("),
        ("go", 'kw.New("a", corev1.ConfigMap{Data: map[string]string{}})', r"written as kw\.StringMap"),
        ("go", 'kw.New("a", corev1.Pod{}, kw.Options{Cluster: kw.Read[corev1.Pod]("b")})', "AnyCluster"),
        (
            "typescript",
            'new core.Pod("a", { spec: { containers: [{ name: "a", imagee: "b" }] } });',
            "'imagee' does not exist",
        ),
        ("typescript", 'new core.Pod("a", { spec: { containers: [{ image: "b" }] } });', "'name' is missing"),
        ("typescript", 'new core.Secret("a", { immutable: kw.read(core.Secret, "b").type });', "not assignable"),
        ("typescript", 'kw.read(core.Service, "a").spec.clusterIp;', "Did you mean 'clusterIP'"),
        ("typescript", 'new core.Pod("a", {}, { cluster: kw.read(core.Pod, "b") });', "AnyCluster"),
    ],
)
def test_a_type_error_names_its_line(workspace, language, line, said):
    with pytest.raises(KubewrightError, match=f"(?s)^{PROGRAM_FILES[language]}:4: .*{said}"):
        run(language, with_line_4(workspace, language, line))


def test_types_are_checked_again_after_an_edit(workspace):
    directory = with_line_4(workspace, "typescript", 'import "./more";')
    (directory / "more.ts").write_text("export const count: number = 1;")
    run("typescript", directory)
    (directory / "more.ts").write_text('export const count: number = "1";')
    with pytest.raises(KubewrightError, match=r"^more\.ts:1: TS2322"):
        run("typescript", directory)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("const a: number = ;", "SyntaxError"),
        ("enum Colour { Red }", "enum"),
        ('new core.Pod("a", {}, { protct: true });', "no option 'protct'\\s+Did you mean protect"),
        ('new core.Pod("a", {}, { timeouts: { creat: 1 } });', "no option 'creat'"),
        ('new core.Pod("a", {}, { protect: "yes" });', "an option is wrong"),
        ('new core.Pod("a", {}, { timeouts: "5m" });', "timeouts takes seconds"),
        ('new core.Pod("a", {}, { dependsOn: new core.Pod("b") });', "dependsOn takes a list"),
        ('new core.Pod("");', "needs a name"),
        ('import "left-pad";', "npm install"),
        ('import "./absent";', "cannot find the module"),
        ('import "kubewright/k8s/core/v2";', "cannot find the module"),
        ('import { absent } from "kubewright"; absent();', "absent"),
    ],
)
def test_without_the_compiler_the_line_is_named_too(workspace, line, said):
    with pytest.raises(KubewrightError, match=rf"^index\.ts:4: .*{said}"):
        run("typescript", with_line_4(workspace, "typescript", line, type_checked=False))


@pytest.mark.parametrize(
    ("language", "line"),
    [
        (
            "go",
            'kw.New("a", corev1.Service{Spec: &corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: kw.Int(-1)}}}})',
        ),
        ("typescript", 'new core.Service("a", { spec: { ports: [{ port: -1 }] } });'),
    ],
)
def test_the_clusters_refusal_names_the_declaring_line(workspace, kw, namespace, language, line):
    refused = kw("plan", "-C", with_line_4(workspace, language, line), "-n", namespace, code=1)
    assert f"{PROGRAM_FILES[language]}:4" in refused.stderr
    assert "65535" in refused.stderr
