"""The Python examples of the docs type-check and deploy."""

import re
import secrets
import shlex

import pytest
from support.pages import DOCS
from support.programs import mypy, write_project
from support.waiting import eventually


def blocks(text, language):
    return re.findall(rf'^```{language}(?: title="(.+?)")?\n(.*?)^```', text, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", ["reference/python.md", "reference/options.md", "reference/crds.md"])
def test_examples(page, kw, kubectl, namespace, tmp_path):
    group = f"x{secrets.token_hex(4)}"
    text = re.sub("docs(?=.example.com)", group, (DOCS / page).read_text("utf-8"))
    for name, body in blocks(text, "yaml"):
        if name:  # Other YAML is a program of its own.
            (tmp_path / name).write_text(body)
    for _, command in blocks(text, "console"):
        kw(*shlex.split(command)[1:], cwd=tmp_path)
    files, imports = [], ""
    for number, (name, body) in enumerate(blocks(text, "python")):
        files.append(tmp_path / (name or f"example{number}.py"))
        files[-1].write_text(body)
        if name:
            module = {}
            exec(body, module)
            [test] = (function for name, function in module.items() if name.startswith("test_"))
            test()
        else:
            imports += f"import example{number}\n"
    assert imports and mypy(tmp_path, *files) == []
    write_project(tmp_path, imports, namespace)
    eventually(lambda: kubectl("get", "serviceaccount", "default", "-n", namespace, "--ignore-not-found"))
    try:
        kw("up", "--yes", cwd=tmp_path)
        assert kw("plan", "--json", cwd=tmp_path).json["changes"] == []
    finally:
        kubectl("delete", "crd", f"backups.{group}.example.com", "--wait=false", "--ignore-not-found")
