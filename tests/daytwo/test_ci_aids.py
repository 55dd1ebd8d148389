import json
import subprocess

import pytest
from support.commands import kw_for
from support.stacks import config_map
from support.yaml_programs import write_program, yaml_examples

from scripts import dev_programs


@pytest.fixture
def offline(tmp_path):
    return lambda *args, **options: kw_for(tmp_path / "no-kubeconfig")(*args, cwd=tmp_path, **options)


def test_the_graph_shows_components_and_both_kinds_of_edge(offline, tmp_path):
    body = """
        resources:
          base:
            type: kubernetes:yaml/v2:ConfigGroup
            properties:
              objs: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner}}]
          api: {type: "kubernetes:core/v1:Service", options: {dependsOn: ["${base}"]}}
          job:
            type: kubernetes:core/v1:Pod
            properties:
              spec: {serviceAccountName: runner, hostname: "${api.spec.clusterIP}"}
    """
    write_program(tmp_path, body)
    lines = [line.strip() for line in offline("graph").stdout.splitlines()]
    ids = {line.split('"')[1]: line.partition("[")[0].split()[-1] for line in lines if '"' in line}
    account, base, api, job = map(ids.get, ("ServiceAccount runner", "ConfigGroup base", "Service api", "Pod job"))
    assert lines[:4] == [
        "flowchart LR",
        f'subgraph {base}["ConfigGroup base"]',
        f'{account}["ServiceAccount runner"]',
        "end",
    ]
    assert {line for line in lines if "->" in line} == {
        f"{api} --> {base}",
        f"{job} --> {api}",
        f"{job} -.-> {account}",
    }


def test_a_name_stays_text_in_the_graph(offline):
    manifest = config_map('a"] --> b["<img>`c`{init}#1;\x1b')
    drawn = offline("graph", "--project", "p", "-f", "-", input=json.dumps(manifest)).stdout
    label = drawn.splitlines()[2].strip().removeprefix('o0["').removesuffix('"]')
    assert label.startswith("ConfigMap a#34;#93;") and not set(label) & set('"[]<>`%{}\x1b')


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_each_shell_gets_a_completion_script(offline, shell):
    assert f"_KUBEWRIGHT_COMPLETE={shell}_complete" in offline(env={"_KUBEWRIGHT_COMPLETE": f"{shell}_source"}).stdout


@pytest.mark.parametrize(
    ("typed", "offered"), [("de", "destroy"), ("state un", "unlock"), ("up --roll", "--rollback-on-failure")]
)
def test_commands_and_options_complete(offline, typed, offered):
    words = {"COMP_WORDS": f"kubewright {typed}", "COMP_CWORD": len(typed.split())}
    assert offline(env={"_KUBEWRIGHT_COMPLETE": "bash_complete", **words}).stdout == f"plain,{offered}\n"


@pytest.mark.parametrize("page", ["how-to/ci.md", "how-to/environments.md"])
def test_the_documented_workflows_pass_actionlint(page):
    (workflow,) = (example for example in yaml_examples(page) if "jobs:" in example)
    linted = subprocess.run([dev_programs.find("actionlint"), "-"], input=workflow, capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")
