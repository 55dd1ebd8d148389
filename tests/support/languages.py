"""Programs in all four languages, laid out so that those of one language share an SDK and its builds."""

import json
import os
import re
import secrets
import shutil

from kubewright.graph.nodes import Invocation
from kubewright.tools import programs
from support.commands import kw_for, run
from support.programs import make_virtualenv

PROGRAM_FILES = {"python": "__main__.py", "go": "main.go", "typescript": "index.ts", "yaml": "kubewright.yaml"}
_TITLED_BLOCK = re.compile(r'^```\w+ title="(.+?)"\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def examples_in(page):
    """The files that each section of a Markdown page shows, by the section's heading."""
    sections = re.split(r"^## ", page.read_text(encoding="utf-8"), flags=re.MULTILINE)
    found = {section.partition("\n")[0]: dict(_TITLED_BLOCK.findall(section)) for section in sections}
    return {heading: files for heading, files in found.items() if files}


def files_in(folder):
    return {path.name: path.read_text(encoding="utf-8") for path in folder.iterdir() if path.is_file()}


def tool(name, *args, cwd, code=0):
    """Runs go, gofmt, npm or npx, from beside the go or node that kubewright uses, or else from PATH."""
    folder = programs.find("go" if name.startswith("go") else "node").resolve().parent
    path = os.pathsep.join([str(folder), os.environ["PATH"]])
    command = [*filter(None, [shutil.which("nice")]), shutil.which(name, path=path), *args]
    return run(command, None, cwd=cwd, env={"PATH": path}, code=code)


def invocation(directory, **config):
    return Invocation("guide", "default", directory, config, frozenset({"password"}))


class Workspace:
    """One project for each language, made when first needed. A program is a folder inside it."""

    def __init__(self, folder):
        self._folder = folder

    def root(self, language):
        root = self._folder / language / "guide"
        if not root.exists():
            self.kw("new", language, root)
            if language == "typescript":
                tool("npm", "install", "--no-audit", "--no-fund", "--prefer-offline", cwd=root)
        return root

    def program(self, language, files, *, type_checked=True):
        """`files` may hold the programs of other languages too, which are left out."""
        directory = self.root(language) / f"case{secrets.token_hex(4)}"
        others = set(PROGRAM_FILES.values()) - {PROGRAM_FILES[language]}
        chosen = {"kubewright.yaml": f"name: guide\nruntime: {language}\n"}
        chosen |= {name: text for name, text in files.items() if name not in others}
        if language == "typescript" and type_checked:
            chosen["tsconfig.json"] = json.dumps({"extends": "../tsconfig.json", "files": ["index.ts"]})
        for name, text in chosen.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(text, encoding="utf-8")
        return directory

    def with_environment(self, directory):
        """A copy of a Python program, which runs in an environment that has no package."""
        copy = shutil.copytree(directory, directory.with_name(f"{directory.name}-apart"))
        make_virtualenv(copy / ".venv")
        return copy

    def generate(self, language, directory, *sources):
        """Go imports `crds` from the root of its module, and the others from beside the program."""
        out = (self.root(language) if language == "go" else directory) / "crds"
        self.kw("gen", "--lang", language, "--out", out, *sources)
        return out

    @staticmethod
    def kw(*args, **options):
        """The command, with no cluster."""
        return kw_for(None)(*args, **options)
