"""A setting has the type that the program asks for, from the text as it was typed."""

import json

import pytest
from click.testing import CliRunner
from support.languages import PROGRAM_FILES
from support.programs import write_project
from support.yaml_programs import write_program

from kubewright import testing
from kubewright.api import KubewrightError, Stack
from kubewright.cli import cli
from kubewright.cli.settings import given_settings
from kubewright.graph.config import readings
from kubewright.project.files import load_project

TEXTS = ["1234567", "1.10", "010", "true", "1e3", "0x1F", "1_000", "-0", "True", "12345678901234567890123", "a=b"]
SOURCES = ("given", "set", "written")
NAMES = [f"{source}{index}" for source in SOURCES for index in range(len(TEXTS))]
TYPED = {"count": "3", "ratio": "1.10", "flag": "true", "versions": "[1.10, 2, true]"}
TYPED_NAMES = [f"{source}_{name}" for source in SOURCES for name in TYPED]

PYTHON = f"""
import kubewright as kw
for name in {NAMES}:
    kw.export(name, kw.config.get(name))
for source in {SOURCES}:
    for name, type_ in dict(count=int, ratio=float, flag=bool, versions=list[str]).items():
        kw.export(f"{{source}}_{{name}}", kw.config.get(f"{{source}}_{{name}}", type_))
"""
GO = """package main

import kw "kubewright"

func main() {
	kw.Run(func() error {
		for _, name := range []string{NAMES} {
			kw.Export(name, kw.String(kw.Config[string](name)))
		}
		for _, source := range []string{"given", "set", "written"} {
			kw.Export(source+"_count", kw.Config[int](source+"_count"))
			kw.Export(source+"_ratio", kw.Config[float64](source+"_ratio"))
			kw.Export(source+"_flag", kw.Config[bool](source+"_flag"))
			kw.Export(source+"_versions", kw.Config[[]string](source+"_versions"))
		}
		return nil
	})
}
""".replace("NAMES", json.dumps(NAMES)[1:-1])
TYPESCRIPT = """import * as kw from "kubewright";
for (const name of NAMES) kw.export(name, kw.config.string(name));
for (const source of ["given", "set", "written"]) {
  kw.export(`${source}_count`, kw.config.number(`${source}_count`));
  kw.export(`${source}_ratio`, kw.config.number(`${source}_ratio`));
  kw.export(`${source}_flag`, kw.config.boolean(`${source}_flag`));
  kw.export(`${source}_versions`, kw.config.object(`${source}_versions`));
}
""".replace("NAMES", json.dumps(NAMES))
YAML_TYPES = {"count": "integer", "ratio": "number", "flag": "boolean", "versions": "List<String>"}
YAML = {
    "name": "guide",
    "runtime": "yaml",
    "config": {name: {"type": YAML_TYPES.get(name.partition("_")[2], "string")} for name in NAMES + TYPED_NAMES},
    "outputs": {name: f"${{{name}}}" for name in NAMES + TYPED_NAMES},
}
PROGRAMS = {"python": PYTHON, "go": GO, "typescript": TYPESCRIPT, "yaml": json.dumps(YAML)}


def run(*args):
    return CliRunner().invoke(cli, list(map(str, args)), catch_exceptions=False)


def set_setting(directory, *args):
    result = run("config", "set", "-C", directory, *args)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(("language", "apart"), [*((language, False) for language in PROGRAMS), ("python", True)])
def test_every_language_and_every_source_follows_one_rule(workspace, language, apart):
    typed = {str(index): text for index, text in enumerate(TEXTS)} | {f"_{name}": TYPED[name] for name in TYPED}
    written = "config:\n" + "".join(f"  written{suffix}: {text}\n" for suffix, text in typed.items())
    files = {PROGRAM_FILES[language]: PROGRAMS[language], "kubewright.default.yaml": written}
    directory = workspace.program(language, files, type_checked=False)
    directory = workspace.with_environment(directory) if apart else directory
    for suffix, text in typed.items():
        set_setting(directory, "--", f"set{suffix}", text)
    given = given_settings([f"given{suffix}={text}" for suffix, text in typed.items()], directory, "default")
    outputs = testing.render(directory, config=given).outputs

    versions = [1.1, 2, True] if language == "typescript" else ["1.10", "2", "true"]
    expected = dict(zip(NAMES, TEXTS * 3, strict=True)) | dict(
        zip(TYPED_NAMES, [3, 1.1, True, versions] * 3, strict=True)
    )
    assert json.dumps(outputs, sort_keys=True) == json.dumps(expected, sort_keys=True)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("kubewright.yaml", "name: shop\nruntime: python\nconfig: {tag: 1.10}"),
        ("kubewright.yaml", "name: shop\nruntime: python\nconfig: {tag: {default: 1.10}}"),
        ("Pulumi.default.yaml", "config: {'shop:tag': 1.10}"),
        ("kubewright.default.yaml", "config: {base: &version 1.10, tag: *version}"),
        ("kubewright.default.yaml", "config: {<<: {tag: 1.10}}"),
        ("kubewright.default.yaml", "config: {tag: !!float 1.10}"),
        ("kubewright.default.yaml", '{"config": {"tag": 1.10}}'),
    ],
)
def test_the_text_survives_wherever_it_is_written(tmp_path, file, text):
    write_project(tmp_path, 'kw.export("tag", [kw.config.get("tag"), kw.config.get("tag", float)])')
    (tmp_path / file).write_text(text)
    assert testing.render(tmp_path).outputs == {"tag": ["1.10", 1.1]}
    assert run("config", "get", "tag", "-C", tmp_path).output == "1.10\n"
    assert testing.render(tmp_path, config={"tag": 2}).outputs == {"tag": ["2", 2]}


def test_a_yaml_program_puts_an_untyped_setting_into_text_as_it_was_typed(tmp_path):
    body = """
        config: {implied: 1.10, ratio: {type: number}}
        outputs: {text: "${implied} ${undeclared} ${ratio}", alone: ["${implied}", "${undeclared}"]}
    """
    write_program(tmp_path, body)
    (tmp_path / "kubewright.default.yaml").write_text("config: {undeclared: 010, ratio: 0.50}")
    assert testing.render(tmp_path).outputs == {"text": "1.10 010 0.5", "alone": [1.1, 8]}


@pytest.mark.parametrize("text", ["NaN", "1e999", "null", '"quoted"', "010", '["\\ud800"]', "[" * 5000, ""])
def test_a_text_that_is_no_json_value_is_only_text(text):
    assert readings(text) == (text,)


@pytest.mark.parametrize(("setting", "type_"), [("010", "int"), (1.1, "str"), ("1.5", "int"), (["a"], "str")])
def test_a_setting_that_would_need_a_guess_is_refused(tmp_path, setting, type_):
    write_project(tmp_path, f'kw.config.get("a", {type_})')
    with pytest.raises(KubewrightError, match="'a' has the wrong type"):
        testing.render(tmp_path, config={"a": setting})


def test_set_keeps_the_spelling_of_its_neighbours(tmp_path):
    file = write_project(tmp_path, "") / "kubewright.default.yaml"
    file.write_text("config: {tag: 1.10, more: {modes: [010, a]}, name: x}\n")
    before = load_project(tmp_path, "default").config
    set_setting(tmp_path, "new", "y")
    assert load_project(tmp_path, "default").config == before | {"new": "y"}
    assert "tag: 1.10\n" in file.read_text()


@pytest.mark.parametrize("option", ["tag", "=x", "namespace=x", "context=x", "kubernetes:kubeconfig=x"])
def test_a_config_option_that_would_do_nothing_is_refused(tmp_path, option):
    result = run("render", "-C", write_project(tmp_path, ""), "--config", option)
    assert result.exit_code and "Error: --config" in result.output


@pytest.mark.parametrize(("name", "warns"), [("imgae", True), ("image", False), ("colour", False)])
def test_a_config_option_that_nearly_names_a_setting_warns(tmp_path, name, warns):
    set_setting(write_project(tmp_path, 'core.ConfigMap("a")'), "image", "shop:1")
    result = run("render", "-C", tmp_path, "--config", f"{name}=x")
    assert (result.exit_code, "Did you mean image?" in result.output) == (0, warns)


def test_a_secret_stays_masked_when_config_gives_it(tmp_path):
    write_project(tmp_path, 'core.ConfigMap("a", data={"pin": kw.config.secret("pin")})')
    set_setting(tmp_path, "pin", "--env", "PIN")
    render = ("render", "-C", tmp_path, "--config", "pin=90817263")
    assert "90817263" not in run(*render).output and "90817263" in run(*render, "--show-secrets").output


def test_set_pins_the_context_and_the_namespace(tmp_path):
    file = write_project(tmp_path, 'core.ConfigMap("a")') / "kubewright.default.yaml"
    file.write_text("namespace: old  # Where\nconfig:\n  a: 1\n")
    set_setting(tmp_path, "namespace", "123")
    set_setting(tmp_path, "kubernetes:context", "arn:aws:eks:x/y")
    assert file.read_text() == 'namespace: "123"  # Where\nconfig:\n  a: 1\ncontext: arn:aws:eks:x/y\n'
    assert Stack(tmp_path).render()[0]["metadata"]["namespace"] == "123"
    assert run("config", "get", "context", "-C", tmp_path).output == "arn:aws:eks:x/y\n"
    with pytest.raises(KubewrightError, match="cannot be the name of a namespace"):
        set_setting(tmp_path, "namespace", "Not_One")
    assert run("config", "set", "-C", tmp_path, "context", "").exit_code


def test_a_setting_that_is_named_namespace_needs_a_choice(tmp_path):
    set_setting(write_project(tmp_path, ""), "namespace", "mine", "--setting")
    with pytest.raises(KubewrightError, match="--pin"):
        set_setting(tmp_path, "namespace", "pinned")
    set_setting(tmp_path, "namespace", "pinned", "--pin")
    project = load_project(tmp_path, "default")
    assert (project.namespace, project.config) == ("pinned", {"namespace": "mine"})


def test_a_saved_plan_notices_other_config_that_changes_no_object(tmp_path, kubeconfig, namespace):
    write_project(tmp_path, 'core.ConfigMap("a"); kw.export("tag", kw.config.get("tag", default=""))', namespace)

    def with_config(**config):
        return Stack(tmp_path, kubeconfig=kubeconfig, config=config)

    with_config(tag="reviewed").plan(save_to=tmp_path / "plan.json")
    assert "reviewed" not in (tmp_path / "plan.json").read_text()
    for other in (with_config(tag="other"), with_config()):
        with pytest.raises(KubewrightError, match="--config is not as it was for the saved plan: tag"):
            other.up(saved_plan=tmp_path / "plan.json")
    assert with_config(tag="reviewed").up(saved_plan=tmp_path / "plan.json").outputs == {"tag": "reviewed"}
