"""Pulumi's own SDKs, installed once into the cache, and projects that use them.

`python -m support.pulumi LANGUAGE...` installs them ahead of the tests.
"""

import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path
from textwrap import dedent

from filelock import FileLock

from kubewright.api import Stack
from kubewright.tools import programs

PROGRAMS = Path(__file__).parents[1] / "pulumi/programs"
INSTALLS = {
    "python": (
        "requirements.txt",
        [[sys.executable, "-m", "venv", ".venv"], [".venv/bin/pip", "install", "-qr", "requirements.txt"]],
    ),
    "nodejs": (
        "package.json",
        [["npm", "install", "--no-audit", "--no-fund", "--no-package-lock", "--ignore-scripts"]],
    ),
    "go": ("go.mod", [["go", "mod", "tidy"], ["go", "build", "-buildvcs=false", "-o", "/dev/null", "."]]),
    "java": ("pom.xml", [["mvn", "--quiet", "--batch-mode", "compile"]]),
}
"""For each language: the file that lists its libraries, and the commands that install them."""
PRELUDE = """\
import pulumi
import pulumi_kubernetes as k8s
from pulumi_kubernetes.core.v1 import ConfigMap, Secret, Service
config = pulumi.Config()
"""


def installed(language):
    """A copy of the language's program, with its libraries."""
    listing, commands = INSTALLS[language]
    digest = sha256((PROGRAMS / language / listing).read_bytes() + sys.version.encode()).hexdigest()[:12]
    folder = programs.cache_dir() / "pulumi-sdks" / f"{language}-{digest}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / "installed").exists():
            shutil.copytree(PROGRAMS / language, folder, dirs_exist_ok=True)
            for command in commands:
                subprocess.run(command, cwd=folder, check=True)
            (folder / "installed").touch()
    return folder


class PulumiProject:
    def __init__(self, folder, language, namespace, kubeconfig):
        self.folder, self.namespace, self.kubeconfig = folder, namespace, kubeconfig
        shutil.copytree(PROGRAMS / language, folder, dirs_exist_ok=True)
        (folder / "Pulumi.yaml").write_text(f"name: shop\nruntime: {language}\n")
        libraries = installed(language)
        for name in (".venv", "node_modules"):
            if (libraries / name).exists():
                (folder / name).symlink_to(libraries / name)
        if language == "go":
            for name in ("go.mod", "go.sum"):
                shutil.copy(libraries / name, folder)

    def write(self, text):
        (self.folder / "__main__.py").write_text(PRELUDE + dedent(text))
        return self

    def stack(self, on_event=None, stack="default", **config):
        return Stack(
            self.folder,
            stack=stack,
            namespace=self.namespace,
            kubeconfig=self.kubeconfig,
            config=config,
            on_event=on_event,
        )


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        installed(argument)
