"""A project's own environment: which one is used, what it needs, and what its tools see."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from support.commands import kw_for, run
from support.programs import make_virtualenv, mypy, other_python, pyright, write_project

from kubewright import testing
from kubewright.graph.errors import KubewrightError
from kubewright.project.files import load_project

kw = kw_for(None)
WHERE = 'import os, sys\nkw.export("prefix", sys.prefix)\nkw.export("pid", os.getpid())\n'


def site_packages(virtualenv):
    return next(virtualenv.glob("lib/*/site-packages"))


def with_runtime(project, runtime):
    (project / "kubewright.yaml").write_text(f"name: shop\nruntime: {runtime}\n")
    return project


def files_in(folder):
    return sorted(folder.rglob("*"))


def test_a_program_has_its_environments_packages_and_commands_and_none_of_the_engines(tmp_path):
    virtualenv = make_virtualenv(tmp_path / "my café/.venv")
    (tmp_path / "parts.py").write_text("from kubewright.k8s.core import v1\ndef add(): v1.ConfigMap('from-parts')\n")
    (site_packages(virtualenv) / "editable.pth").write_text(f"{tmp_path}\n")
    program = """
        import importlib.util, parts, shutil, sys
        parts.add()
        kw.export("found", [bool(importlib.util.find_spec(name)) for name in ("msgspec", "click", "channel")])
        kw.export("python", shutil.which("python"))
        kw.export("input", sys.stdin.read())
    """
    before = files_in(virtualenv)
    rendered = testing.render(write_project(virtualenv.parent, program))
    assert rendered.outputs == {"found": [False] * 3, "python": str(virtualenv / "bin/python"), "input": ""}
    assert rendered.get("ConfigMap", "from-parts")
    assert files_in(virtualenv) == before


def test_the_project_file_names_another_and_a_program_in_main_has_its_own(tmp_path):
    for folder in (".venv", "named", "program/.venv"):
        (tmp_path / folder).mkdir(parents=True)
    for runtime, expected in (
        ("python", ".venv"),
        ("python\nmain: program", "program/.venv"),
        ("{name: python, options: {virtualenv: named, toolchain: pip}}\nmain: program", "named"),
    ):
        assert load_project(with_runtime(tmp_path, runtime), "default").virtualenv == tmp_path / expected


@pytest.mark.parametrize("has_link", [False, True])
def test_with_no_environment_or_kubewrights_own_it_runs_in_this_process(tmp_path, has_link):
    if has_link:
        (tmp_path / ".venv").symlink_to(sys.prefix)
    assert testing.render(write_project(tmp_path, WHERE)).outputs == {"prefix": sys.prefix, "pid": os.getpid()}


def test_another_kubewright_in_the_environment_is_neither_used_nor_replaced(tmp_path):
    package = site_packages(make_virtualenv(tmp_path / ".venv")) / "kubewright"
    package.mkdir()
    (package / "__init__.py").write_text("raise ImportError('another version')")
    before = files_in(package.parent)
    assert testing.render(write_project(tmp_path, WHERE)).outputs["prefix"] == str(tmp_path / ".venv")
    assert "is installed in" in kw("sdk", cwd=tmp_path).stderr and files_in(package.parent) == before


@pytest.mark.parametrize(
    ("runtime", "damage", "said"),
    [
        ("{name: python, options: {virtualenv: venv}}", None, "/venv: the project's environment does not exist"),
        ("{name: python, options: {toolchain: poetry}}", ".venv", "does not exist"),
        ("{name: python, options: {virtualEnv: venv}}", None, "kubewright.yaml:2: .* Did you mean virtualenv"),
        ("{name: python, virtualenv: venv}", None, "kubewright.yaml:2: unknown key 'virtualenv'"),
        ("{name: python, options: {virtualenv: 3}}", None, "virtualenv must be text"),
        ("python", ".venv/pyvenv.cfg", "not a virtual environment"),
        ("python", ".venv/bin", "its bin/python is missing"),
    ],
)
def test_a_missing_or_broken_environment_is_an_error(tmp_path, runtime, damage, said):
    make_virtualenv(write_project(tmp_path, WHERE) / ".venv")
    if damage:
        shutil.move(tmp_path / damage, tmp_path / "away")
    with pytest.raises(KubewrightError, match=f"(?s){said}"):
        testing.render(with_runtime(tmp_path, runtime))


def test_another_version_of_python_runs_it(tmp_path):
    make_virtualenv(tmp_path / ".venv", other_python(lambda version: (3, 11) <= version != sys.version_info[:2]))
    program = 'import sys\nkw.export("version", kw.secret(0).apply(lambda _: sys.version_info[:2]))'
    assert tuple(testing.render(write_project(tmp_path, program)).outputs["version"]) != sys.version_info[:2]


def test_a_python_that_is_too_old_is_named(tmp_path):
    make_virtualenv(write_project(tmp_path, WHERE) / ".venv", other_python(lambda version: (3, 6) <= version < (3, 11)))
    for command in ("render", "sdk"):
        assert ".venv has Python 3." in kw(command, cwd=tmp_path, code=1).stderr


def test_a_program_that_dies_gives_no_graph(tmp_path):
    make_virtualenv(tmp_path / ".venv")
    with pytest.raises(KubewrightError, match="ended before"):
        testing.render(write_project(tmp_path, 'import os\ncore.ConfigMap("early")\nos._exit(0)'))


@pytest.mark.parametrize("check", [mypy, pytest.param(pyright, marks=pytest.mark.slow)])
def test_type_checkers_find_the_linked_sdk(tmp_path, check):
    kw("new", "python", tmp_path)
    python = make_virtualenv(tmp_path / ".venv") / "bin/python"
    (tmp_path / "bad.py").write_text(
        'import kubewright as kw\nkw.Options(protectt=True)\nkw.config.get("a", int).upper\n'
    )
    kw("sdk", cwd=tmp_path)
    complaints = check(tmp_path, "__main__.py", "bad.py", python=python)
    assert [line.split(":")[:2] for line in complaints if "note:" not in line] == [["bad.py", "2"], ["bad.py", "3"]]
    assert "protectt" in complaints[0] and "upper" in complaints[-1]


def test_unit_tests_run_in_the_environment_and_the_engine_apart(tmp_path):
    write_project(tmp_path, 'core.ConfigMap("folder", data={"size": kw.config.get("size")})')
    python = make_virtualenv(tmp_path / ".venv") / "bin/python"
    shutil.copy(Path(__file__).with_name("linked_unit_tests.py"), tmp_path)
    kw("sdk", cwd=tmp_path)
    done = run([python, "linked_unit_tests.py"], None, cwd=tmp_path)
    assert (done.stdout, done.stderr) == ("passed\n", "")
    [record] = tmp_path.glob(".venv/**/engine-python.txt")
    record.write_text(str(tmp_path / "gone"))
    assert "run `kubewright sdk` again" in run([python, "linked_unit_tests.py"], None, cwd=tmp_path, code=1).stderr


def test_new_keeps_a_pyproject_that_is_there(tmp_path):
    (tmp_path / "pyproject.toml").write_text("# Mine.")
    kw("new", "python", tmp_path)
    assert (tmp_path / "pyproject.toml").read_text() == "# Mine."
