"""Running a Python program, in the engine's own process and in another."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest
from support.programs import write_project

from kubewright import testing
from kubewright.graph.errors import KubewrightError
from kubewright.graph.nodes import Invocation, Options, Timeouts
from kubewright.hosts.python import run


def test_an_exception_shows_only_the_users_frames(error_of, tmp_path):
    (tmp_path / "parts.py").write_text("import json\ndef load():\n    return json.loads('{')\n")
    first, *frames = error_of("import parts\nparts.load()").splitlines()
    assert first.startswith("parts.py:3: json.decoder.JSONDecodeError: Expecting property name")
    assert frames == ["  at parts.py:3: return json.loads('{')", "  at __main__.py:5: parts.load()"]


def test_the_cause_of_an_exception_is_shown(error_of):
    error = error_of("try:\n    {}['a']\nexcept KeyError as e:\n    raise ValueError('bad') from e")
    assert "ValueError: bad" in error and "caused by KeyError: 'a'" in error


@pytest.mark.parametrize(
    ("program", "said"),
    [
        ("def broken(:", "__main__.py:4: SyntaxError"),
        ("raise SystemExit(0)", "__main__.py:4: the program exited early"),
        ("def f(): f()\nf()", "__main__.py:4: RecursionError"),
    ],
)
def test_a_program_that_does_not_reach_its_end_fails(error_of, program, said):
    error = error_of(program)
    assert error.startswith(said) and len(error.splitlines()) < 25


def test_a_missing_program_is_named(tmp_path, virtualenv):
    invocation = Invocation("p", "s", tmp_path, virtualenv=virtualenv)
    with pytest.raises(KubewrightError, match=r"__main__\.py: cannot read"), run(invocation):
        pass


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero\n  at __main__.py:5: return 1 / 0"),
        ('core.ConfigMap("late")', "cannot declare 'late' inside a callback"),
        ('kw.export("late", 1)', "cannot export 'late' inside a callback"),
    ],
)
def test_a_failing_callback_is_explained_at_its_line(graph_of, body, said):
    program = f'def late(ip):\n    return {body}\nkw.export("x", core.Service("s").spec.cluster_ip.apply(late))'
    with pytest.raises(KubewrightError) as caught:
        graph_of(program).exports["x"].function("10.0.0.1")
    assert str(caught.value).startswith("__main__.py:5: ") and said in str(caught.value)


def test_a_callback_cannot_change_the_engines_value(graph_of):
    call = graph_of('kw.export("x", core.Service("s").spec.apply(lambda spec: spec["ports"].pop()))').exports["x"]
    live = {"ports": [80]}
    assert call.function(live) == 80 and live == {"ports": [80]}


def test_prints_go_to_stderr(graph_of, capfd):
    graph = graph_of("""
        import subprocess, sys
        print("program")
        subprocess.run([sys.executable, "-c", "print('child')"])
        kw.export("x", kw.secret(1).apply(lambda _: print("callback")))
    """)
    graph.exports["x"].function(1)
    print("engine")
    assert tuple(capfd.readouterr()) == ("engine\n", "program\nchild\ncallback\n")


def test_the_program_runs_as_a_script_in_its_folder_and_leaves_no_trace(tmp_path, virtualenv):
    import secrets

    (tmp_path / "secrets.py").write_text("import kubewright as kw\nkw.export('sibling', open('note').read())\n")
    (tmp_path / "note").write_text("read")
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "web.py").write_text("import kubewright as kw\nkw.export('nested', 1)\n")
    program = "if __name__ == '__main__':\r\n    import secrets\r\n    from parts import web\r\n"
    (tmp_path / "__main__.py").write_bytes(program.encode("utf-8-sig"))
    before = os.getcwd(), list(sys.path), sys.modules["__main__"]
    for _ in range(2):
        with run(Invocation("p", "s", tmp_path, virtualenv=virtualenv)) as graph:
            assert graph.exports == {"sibling": "read", "nested": 1}
            assert (os.getcwd(), sys.path, sys.modules["__main__"]) == before
            assert sys.modules["secrets"] is secrets


def test_declaring_outside_a_run_says_how_to_run():
    from kubewright.k8s.core import v1 as core

    with pytest.raises(KubewrightError, match="kubewright plan"):
        core.ConfigMap("alone")


@pytest.mark.parametrize(
    ("imports", "unwanted"),
    [
        ("kubewright", ("kubewright.", "msgspec")),
        ("kubewright.cli", ("kubewright.engine", "kubewright.kube.", "asyncio")),
        (
            "kubewright.cli.commands.up",
            ("kubewright.sdk", "kubewright.helm", "rich", "yaml", "cryptography", "rattler"),
        ),
        (
            "kubewright.k8s.apps.v1, kubewright.k8s.core.v1; kubewright.Chart",
            ("kubewright.codegen", "kubewright.engine", "kubewright.kube.", "asyncio", "yaml", "click"),
        ),
    ],
)
def test_importing_loads_little(imports, unwanted):
    code = f"import sys, {imports}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert [name for name in loaded if name.startswith(unwanted)] == []


def test_long_chains_and_values_that_are_used_twice_cost_little(tmp_path, virtualenv):
    program = """
        chain = twice = kw.unsecret(kw.secret(1))
        for _ in range(1500):
            chain = chain.apply(lambda number: number + 1)
        for _ in range(40):
            twice = kw.Output.all(twice, twice).apply(sum)
        kw.export("all", [chain, twice, twice.apply(lambda _: {"$kw": ["ref", 0], "chain": chain})])
    """
    write_project(tmp_path, program)
    if virtualenv:
        (tmp_path / ".venv").symlink_to(virtualenv)
    assert testing.render(tmp_path).outputs == {"all": [1501, 2**40, {"$kw": ["ref", 0], "chain": 1501}]}


def test_a_transform_keeps_the_options_that_it_does_not_set(graph_of):
    [node] = graph_of("""
        def protect(child):
            child.opts = kw.Options(protect=True, timeouts=kw.Timeouts(delete=5), wait_for=["b"])
        core.ConfigMap("a", opts=kw.Options(transforms=[protect]))
    """).nodes
    given = Options(depends_on=(0,), cluster=0, skip_await=False, timeouts=Timeouts(create=1), wait_for=("a",))
    _, options = node.options.transforms[0]({"kind": "ConfigMap"}, given)
    assert options == replace(given, protect=True, timeouts=Timeouts(create=1, delete=5), wait_for=("b", "a"))
