"""Draws docs/run.svg from a real run: the example is deployed, edited and drifted, and then put right."""

import os
import pty
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from rich._export_format import CONSOLE_SVG_FORMAT
from rich.console import Console
from rich.text import Text

from kubewright.sandbox.control import Sandbox
from scripts import dev_programs

ROOT = Path(__file__).parent.parent
UP = ["up", "-f", "shop", "--project", "shop", "-n", "shop", "--yes"]
EDITS = {"web.yaml": ("nginx:1.27", "nginx:1.28"), "migration.yaml": ("postgres:17", "postgres:18")}


def on_terminal(command: list[str]) -> str:
    chunks = []

    def record_output(descriptor: int) -> bytes:
        chunks.append(chunk := os.read(descriptor, 4096))
        return chunk

    if pty.spawn(command, record_output):
        sys.exit("the run failed")
    return b"".join(chunks).decode().replace("\r\n", "\n")


def main() -> None:
    sandbox, kubewright = Sandbox.named("picture"), [sys.executable, "-m", "kubewright"]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        shop = Path(shutil.copytree(ROOT / "examples" / "shop", "shop"))
        try:
            os.environ.update(KUBECONFIG=str(sandbox.up()), CI="true", TERM="xterm")
            subprocess.run([*kubewright, *UP], check=True)
            subprocess.run(
                [dev_programs.find("kubectl"), "-n", "shop", "scale", "deploy/web", "--replicas=1"], check=True
            )
            for name, (old, new) in EDITS.items():
                (shop / name).write_text((shop / name).read_text().replace(old, new))
            output = on_terminal([*kubewright, *UP])
        finally:
            sandbox.down()
    console = Console(record=True, width=100)
    console.print(Text.from_ansi(f"$ kubewright {' '.join(UP)}\n{output.rstrip()}"))
    head, _, rest = CONSOLE_SVG_FORMAT.partition("@font-face")
    without_web_fonts = head + rest[rest.index(".{unique_id}-matrix") :]
    without_web_fonts = without_web_fonts.replace("Fira Code, monospace", "DejaVu Sans Mono, Menlo, monospace")
    console.save_svg(str(ROOT / "docs" / "run.svg"), title="kubewright", code_format=without_web_fonts)


if __name__ == "__main__":
    main()
