"""The README does what it says, and `--help` reads well."""

import json
import re
import shlex

import click
from support.charts import write_chart
from support.pages import DOCS, ROOT, code_blocks, first_block
from support.programs import write_project

from kubewright.cli import COMMANDS, cli

README = ROOT / "README.md"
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


def test_the_readme_starts_as_the_tutorial_does():
    def commands(page, language):
        text = "".join(block.text for block in code_blocks(page) if block.language == language)
        return [shlex.split(line, comments=True) for line in re.findall(r"^(?:\$ )?((?:kubewright|cd) .*)", text, re.M)]

    first = commands(README, "sh")
    assert first and first == commands(DOCS / "start/tutorial.md", "console")[: len(first)]


def test_the_readme_program_deploys(kw, kubectl, namespace, tmp_path):
    write_project(tmp_path, first_block(README, "python"), namespace)
    write_chart(tmp_path / "charts/postgres", {"db.yaml": DATABASE})
    result = kw("up", "--yes", cwd=tmp_path, env={"KUBEWRIGHT_SECRET_DB_PASSWORD": "open-sesame"})
    assert "revision: 1" in result.stdout and "open-sesame" not in result.stdout + result.stderr
    web, db = json.loads(kubectl("get", "-n", namespace, "deployment/web", "service/db", "-o", "json"))["items"]
    assert web["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"] == db["spec"]["clusterIP"]


def test_the_demo_deploys(kw, namespace):
    (command,) = re.findall(r"^demo:.*\n\t\S+ (.*)", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)
    deployed = kw(*shlex.split(command.replace("-n demo --sandbox", f"-n {namespace}")), cwd=ROOT)
    assert "Plan: 7 create" in deployed.stdout


def test_help_never_shows_the_name_of_a_function_that_checks_a_value():
    def parameters(command):
        return [
            *command.params,
            *(found for inner in getattr(command, "commands", {}).values() for found in inner.params),
        ]

    every = [parameter for name in COMMANDS for parameter in parameters(cli.get_command(None, name))]
    checked = [parameter for parameter in every if isinstance(parameter.type, click.types.FuncParamType)]
    assert checked and [parameter.name for parameter in checked if not parameter.metavar] == []
