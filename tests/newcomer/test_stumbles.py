"""Slips on the command line, and the odd places that it is run from."""

import os
import shlex
import signal
import subprocess

import pytest
from support.commands import KUBEWRIGHT, run
from support.programs import write_project
from support.stacks import config_map
from support.waiting import eventually

ASCII = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


@pytest.fixture
def shell(stack, kubeconfig):
    """Runs a line in which `KW` stands for the command and `STACK` for a stack of one object."""
    stack.write(config_map("a"))

    def shell(line, code):
        line = line.replace("STACK", f"-f app.yaml --project shop -n {stack.namespace}")
        command = ["bash", "-o", "pipefail", "-c", line.replace("KW", shlex.join(KUBEWRIGHT))]
        return run(command, kubeconfig, cwd=stack.folder, code=code)

    return shell


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("KW stauts", "Did you mean status"),
        ("KW apply", "Did you mean up?"),
        ("KW destroy STACK -n ''", "it is empty"),
        ("KW up STACK --context ''", "it is empty"),
        ("KW plan STACK -n My_Team", "'My_Team' cannot be the name of a namespace"),
        ("KW up STACK <&-", "no terminal to ask"),
        ("KW render -f - --project shop <&-", "<stdin>: holds no objects"),
        ("KW new yaml p && KW up -C p -f ../app.yaml --yes", "would take the place of the yaml program"),
        ("KW new yaml p && KW config set -C p name $'\\xff'", "not valid text in this locale"),
        ("KW plan STACK --kubeconfig /dev/zero", "is larger than 64 MiB"),
        ("KW up STACK --plan /dev/zero", "is larger than 64 MiB"),
        ("KW state import /dev/zero --project shop", "is larger than 64 MiB"),
    ],
)
def test_a_slip_is_explained(shell, line, message):
    errors = shell(f"ulimit -d 2000000; {line}", code=1).stderr
    assert message in errors and "Traceback" not in errors


def test_a_closed_output_is_no_failure(shell):
    assert shell("KW plan STACK >&-", code=0).stderr == ""


def test_a_run_ends_well_when_its_reader_has_left(stack, shell):
    shell("KW up STACK --yes 2>&1 | true", code=0)
    assert stack.actions() == {}


def test_one_command_line_serves_the_commands_that_work_from_state(shell):
    shell("KW up STACK --yes && KW output STACK && KW refresh STACK --timeout 5s", code=0)


@pytest.mark.parametrize("locale", [ASCII, {"PYTHONIOENCODING": "latin-1"}], ids=["ascii", "latin-1"])
def test_a_folder_that_the_locale_cannot_spell(kw, namespace, tmp_path, locale):
    assert "-C '日本'" in kw("new", "python", "日本", cwd=tmp_path, env=locale).stdout
    assert "2 created" in kw("up", "-C", "日本", "-n", namespace, "--yes", cwd=tmp_path, env=locale).stdout


def test_ctrl_c_ends_a_wait_for_standard_input(kubeconfig):
    command = [*KUBEWRIGHT, "plan", "-f", "-", "--project", "shop", "--kubeconfig", kubeconfig]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(b"\n" * 2**20)  # More than a pipe holds, so it is reading by now.
        process.stdin.flush()
        eventually(lambda: process.send_signal(signal.SIGINT) or process.poll() is not None, timeout=20)


def test_a_second_ctrl_c_ends_a_callback_that_hangs(kubeconfig, namespace, tmp_path):
    program = """
        import pathlib, time
        import kubewright as kw

        def hang(child):
            pathlib.Path(__file__).with_name("hanging").touch()
            time.sleep(60)

        kw.CustomResource("a", api_version="v1", kind="ConfigMap", opts=kw.Options(transforms=[hang]))
        """
    write_project(tmp_path, program, namespace)
    with subprocess.Popen([*KUBEWRIGHT, "plan"], cwd=tmp_path, env={**os.environ, "KUBECONFIG": kubeconfig}) as process:
        eventually((tmp_path / "hanging").exists)
        eventually(lambda: process.send_signal(signal.SIGINT) or process.poll() is not None, timeout=20)
    assert process.returncode == -signal.SIGINT
