"""The README and the page on the command line do what they say, and the manual's links lead somewhere."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import click
import pytest
from support.charts import write_chart
from support.commands import KUBEWRIGHT
from support.programs import write_project

from kubewright.cli import COMMANDS, cli

ROOT = Path(__file__).parents[2]
README, CLI = ROOT / "README.md", ROOT / "docs/reference/cli.md"
CODE = re.compile(r"^```(\w*)[^\n]*\n(.*?)^```", re.MULTILINE | re.DOTALL)
DATABASE = """\
    apiVersion: v1
    kind: Service
    metadata: {name: "{{ .Release.Name }}"}
    spec: {ports: [{port: 5432}]}
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: "{{ .Release.Name }}"}
    stringData: {password: {{ .Values.password | quote }}}
    """


def example(page, language):
    return next(body for name, body in CODE.findall(page.read_text("utf-8")) if name == language)


def commands(page):
    lines = (shlex.split(line, comments=True) for line in example(page, "sh").splitlines())
    return [words[1:] for words in lines if words[0] != "pip"]


def test_the_first_commands_run_as_typed_at_a_terminal(tmp_path):
    keyboard, terminal = os.openpty()
    shown = ""
    for words in commands(README):
        os.write(keyboard, b"y\n")
        done = subprocess.run([*KUBEWRIGHT, *words], cwd=tmp_path, stdin=terminal, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        shown += done.stdout + done.stderr
    os.close(keyboard)
    os.close(terminal)
    assert shown.count("Go ahead?") == 2
    assert "created Deployment shop/web" in shown and "deleted Deployment shop/web" in shown
    assert not Path(os.environ["KUBEWRIGHT_SANDBOX_DIR"], "default").exists()


def test_the_readme_program_deploys(kw, kubectl, namespace, tmp_path):
    write_project(tmp_path, example(README, "python"), namespace)
    write_chart(tmp_path / "charts/postgres", {"db.yaml": DATABASE})
    result = kw("up", "--yes", cwd=tmp_path, env={"KUBEWRIGHT_SECRET_DB_PASSWORD": "open-sesame"})
    assert "revision: 1" in result.stdout and "open-sesame" not in result.stdout + result.stderr
    web, db = json.loads(kubectl("get", "-n", namespace, "deployment/web", "service/db", "-o", "json"))["items"]
    assert web["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"] == db["spec"]["clusterIP"]


def test_the_command_line_examples_and_their_json_plan(kw, kubectl, namespace):
    def run(words):
        typed = shlex.join(words).replace("-n shop --sandbox", f"-n {namespace}")
        return kw(*shlex.split(typed), cwd=ROOT)

    plan, up, status, destroy = commands(CLI)
    assert "Plan: 7 create" in run(plan).stdout
    run(up)
    assert run(status).stdout.count("ready") == 7
    kubectl("scale", "-n", namespace, "deployment/web", "--replicas", "5")
    (change,) = run([*plan, "--json"]).json["changes"]
    assert change["diff"] == [{"path": "spec.replicas", "before": 5, "after": 2, "drift": "kubectl"}]
    run(destroy)
    assert kubectl("get", "-n", namespace, "deployments,statefulsets,services,jobs", "-o", "name") == ""


def test_every_command_is_in_the_table():
    assert [name for name in COMMANDS if not re.search(f"`{name}[` ]", CLI.read_text("utf-8"))] == []


def test_help_never_shows_the_name_of_a_function_that_checks_a_value():
    def parameters(command):
        return [
            *command.params,
            *(found for inner in getattr(command, "commands", {}).values() for found in inner.params),
        ]

    every = [parameter for name in COMMANDS for parameter in parameters(cli.get_command(None, name))]
    checked = [parameter for parameter in every if isinstance(parameter.type, click.types.FuncParamType)]
    assert checked and [parameter.name for parameter in checked if not parameter.metavar] == []


def prose(page):
    return CODE.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]), ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub("`[^`\n]*`", "", prose(page))):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
