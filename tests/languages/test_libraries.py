"""A library of components serves any project, as the docs of Go and TypeScript describe it."""

import shlex

import pytest
from support.languages import examples_in, tool
from support.pages import DOCS

GO_PROGRAM = """package main
import (kw "kubewright"; "example.com/parts")
func main() { kw.Run(func() error { parts.NewSettings("web"); return nil }) }
"""
TYPESCRIPT_PROGRAM = """import * as core from "kubewright/k8s/core/v1";
import { Settings } from "@platform/parts";
new core.Secret("web", {}, { dependsOn: [new Settings("web")] });
"""
NPM_INSTALL = ("npm", "install", "--no-audit", "--no-fund", "--prefer-offline")


def library_of(language, workspace, folder):
    """Writes the files of the docs, and runs their commands."""
    files = examples_in(DOCS / f"reference/{language}.md")["Sharing components"]
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    for program, *words in map(shlex.split, files["in the library"].splitlines()):
        if program == "kubewright":
            workspace.kw(*words, cwd=folder)
        else:
            tool(program, *words, cwd=folder)
    return folder


def test_a_go_library_needs_no_replace_line(workspace, tmp_path):
    library = library_of("go", workspace, tmp_path / "parts")
    assert "replace" not in (library / "go.mod").read_text()
    project = workspace.program("go", {"main.go": GO_PROGRAM})
    (project / "go.mod").write_text(
        "module example.com/shop\ngo 1.24\nrequire (\nkubewright v0.0.0\nexample.com/parts v0.0.0\n)\n"
        f"replace kubewright => ../sdk\nreplace example.com/parts => {library}\n"
    )
    assert "kind: ConfigMap" in workspace.kw("render", "--target", "Settings/web", cwd=project).stdout


@pytest.mark.parametrize("form", ["archive", pytest.param("folder", marks=pytest.mark.slow)])
def test_a_typescript_library_uses_the_projects_sdk(workspace, tmp_path, form):
    library, project = library_of("typescript", workspace, tmp_path / "parts"), tmp_path / "shop"
    workspace.kw("new", "typescript", project)
    (project / "index.ts").write_text(TYPESCRIPT_PROGRAM)
    if form == "archive":
        library /= tool("npm", "pack", cwd=library).stdout.strip()
    tool(*NPM_INSTALL, library, cwd=project)
    rendered = workspace.kw("render", "--target", "Settings/web", cwd=project)
    assert "kind: ConfigMap" in rendered.stdout and "kind: Secret" not in rendered.stdout and not rendered.stderr
