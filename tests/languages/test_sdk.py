"""The copy of the SDK that a project holds."""

import json
import os
import re
import shutil

import pytest
from support.languages import tool

from kubewright.codegen import components
from kubewright.graph.protocol import VERSION
from kubewright.hosts.paths import cache_path
from kubewright.sdk import public


def test_the_go_sdk_is_formatted_and_passes_vet(workspace):
    root = workspace.root("go")
    assert tool("gofmt", "-l", "main.go", "sdk", cwd=root).stdout == ""
    tool("go", "vet", ".", "kubewright/...", cwd=root)


def test_the_typescript_sdk_passes_the_strictest_checks(workspace):
    root = workspace.root("typescript")
    stricter = {"noUncheckedIndexedAccess": True, "noUnusedLocals": True}
    settings = {
        "extends": "./tsconfig.json",
        "compilerOptions": stricter,
        "include": ["sdk", "index.ts"],
        "exclude": [],
    }
    (root / "whole.json").write_text(json.dumps(settings))
    tool("npx", "--no-install", "tsc", "--project", "whole.json", cwd=root)


def code_of(folder, pattern):
    text = "".join(path.read_text(encoding="utf-8") for path in folder.rglob(pattern))
    return re.sub(r'"(?:\\.|[^"\\\n])*"|//.*|/\*(?s:.*?)\*/', "", text)


def test_nothing_is_untyped_but_free_form_json(workspace):
    go = re.findall(r".*(?:\bany\b(?![],])|interface\{\}).*", code_of(workspace.root("go") / "sdk", "*.go"))
    assert go == ["type JSON = any"]
    assert not re.search(r"\bany\b(?!\??:)", code_of(workspace.root("typescript") / "sdk", "*.ts"))


@pytest.mark.parametrize("name", ["Chart", "Release", "Cluster", "ConfigFile", "ConfigGroup", "Directory"])
def test_components_take_the_inputs_that_they_take_in_python(name):
    (shape,) = [shape for shape in components.PACKAGE.shapes if shape.name == name]
    inputs = {field.name.lower() for field in shape.fields if not field.read_only}
    assert inputs == {keyword.replace("_", "") for keyword in getattr(public, name)._keywords.__annotations__}


@pytest.mark.parametrize(("language", "file"), [("go", "program.go"), ("typescript", "launch.ts")])
def test_an_sdk_that_is_stale_or_missing_says_so_and_one_command_mends_it(workspace, tmp_path, language, file):
    project = tmp_path / "my café (2)"
    workspace.kw("new", language, project)
    path = project / "sdk" / file
    path.write_text(re.sub(rf"(?i)(const protocol = ){VERSION}", r"\g<1>0", path.read_text()))
    stale = workspace.kw("render", cwd=project, code=1).stderr
    assert "protocol 0" in stale and "kubewright sdk" in stale
    shutil.rmtree(project / "sdk")
    assert "kubewright sdk" in workspace.kw("render", cwd=project, code=1).stderr
    workspace.kw("sdk", cwd=project)
    assert "kind: Deployment" in workspace.kw("render", cwd=project).stdout


def test_builds_are_private_and_those_long_unused_are_cleared_away(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBEWRIGHT_CACHE_DIR", str(tmp_path))
    old, recent = (cache_path("program", tmp_path / name).parent for name in ("old", "recent"))
    os.utime(old, (0, 0))
    new = cache_path("program", tmp_path / "new").parent
    assert set(new.parent.iterdir()) == {recent, new}
    assert new.stat().st_mode & 0o077 == 0
