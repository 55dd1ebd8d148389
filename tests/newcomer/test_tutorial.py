"""The tutorial, typed into a terminal. Each command must show what the page says that it shows."""

import os
import re
import select
import shlex
import subprocess
import termios
from pathlib import Path

import pyte
from support.commands import KUBEWRIGHT
from support.pages import DOCS, code_blocks

ROWS, COLUMNS = 200, 120
PROMPT = b"[y/N]: "
VARYING = {
    r" \(\d+\.\ds\)": "",  # A quick step shows no time.
    r"\d+(\.\d)?s\b": "DURATION",
    r"127\.\d+\.\d+\.\d+(:\d+)?": "ADDRESS",
    r"\bweb-\w+-\w{5}\b": "POD",
    r"\d{4}-\d\d-\d\dT[\d:]+Z": "TIME",
    r"(?s)(ErrImagePull|ImagePullBackOff).*nginx:missing.*(?=\n +\| \w)": "WHAT THE KUBELET HAS SAID SO FAR",
    r" +": " ",
}


def run_at_a_terminal(arguments, folder):
    """The exit code, and the screen once the command has ended. Each question is answered with `y`."""
    keyboard, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (ROWS, COLUMNS))
    variables = {name: value for name, value in os.environ.items() if name not in ("CI", "COLUMNS", "LINES")}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    written, answers = b"", 0
    with subprocess.Popen(
        [*KUBEWRIGHT, *arguments], cwd=folder, env=variables | {"TERM": "xterm"}, **streams
    ) as process:
        while True:
            has_ended = process.poll() is not None
            if select.select([keyboard], [], [], 0.02)[0]:
                written += os.read(keyboard, 65536)
            elif has_ended:
                break
            if written.count(PROMPT) > answers:
                answers += 1
                os.write(keyboard, b"y\n")
    os.close(keyboard)
    os.close(terminal)
    screen = pyte.Screen(COLUMNS, ROWS)
    pyte.ByteStream(screen).feed(written)
    return process.returncode, "\n".join(line.rstrip() for line in screen.display).strip("\n")


def comparable(text):
    """The lines, without what differs between runs. That includes their order, since objects are written at once."""
    for pattern, replacement in VARYING.items():
        text = re.sub(pattern, replacement, text)
    return sorted(line.strip() for line in text.splitlines() if line.strip())


def apply_diff(file, diff):
    def side(mark):
        return "".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] in (" ", mark))

    text = file.read_text("utf-8")
    assert text.count(side("-")) == 1, diff
    file.write_text(text.replace(side("-"), side("+")), "utf-8")


def test_the_tutorial(tmp_path):
    folder, failed = tmp_path, []
    for block in code_blocks(DOCS / "start/tutorial.md"):
        if block.language == "diff":
            apply_diff(folder / block.title, block.text)
        elif block.language == "python":
            assert block.text == (folder / block.title).read_text("utf-8")
        elif block.language == "console":
            for line, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block.text, re.MULTILINE):
                program, *arguments = shlex.split(line)
                if program == "cd":
                    folder /= arguments[0]
                    continue
                assert program == "kubewright"
                code, shown = run_at_a_terminal(arguments, folder)
                assert comparable(shown) == comparable(expected), f"$ {line}\n{shown}"
                failed += [line] if code else []
    assert failed == ['kubewright up --sandbox -m "Try a new image"']
    assert not Path(os.environ["KUBEWRIGHT_SANDBOX_DIR"], "default").exists()
