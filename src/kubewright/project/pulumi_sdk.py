"""Whether the program of a Pulumi.yaml is written with Pulumi's SDK or with ours. Its own files say which."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from kubewright.graph.values import Json, dig
from kubewright.manifest.lines import Located

ONLY_PULUMIS = ("java", "dotnet")
"""The runtimes for which we have no SDK."""
_DEEPEST = 4


class _Language(NamedTuple):
    sources: str
    imports_ours: str
    dependency_lists: tuple[str, ...]
    names_pulumi: str
    """It is looked for in the sources and in the lists."""


_LANGUAGES = {
    "python": _Language(
        "*.py",
        r"^\s*(import|from) kubewright\b(?!\.api\b)",
        ("requirements.txt", "pyproject.toml"),
        r"""^\s*(import (.*, *)?|from |["'])?pulumi""",
    ),
    "go": _Language("*.go", r'"kubewright["/]', ("go.mod",), r"github\.com/pulumi/"),
    "typescript": _Language(
        "*.*[jt]s", r"""(from|import) ["']kubewright["'/]""", ("package.json",), r"""["']@pulumi/"""
    ),
}


class PulumiSdk(Struct, frozen=True):
    options: dict[str, Json]
    """Those of the project file's `runtime`."""


def find_pulumi_sdk(file: Located, runtime: str | None, directory: Path, main: Path) -> PulumiSdk | None:
    options = dig(file.value, "runtime", "options")
    found = PulumiSdk(options if isinstance(options, dict) else {})
    if runtime in ONLY_PULUMIS or found.options.get("binary"):
        return found
    if (language := _LANGUAGES.get(runtime or "")) is None:
        return None
    folders = [main if main.is_dir() else main.parent]
    lists = _text_of(directory / name for name in language.dependency_lists)
    for _ in range(_DEEPEST):  # The files that are nearest to the program's start decide.
        sources = _text_of(file for folder in folders for file in folder.glob(language.sources))
        if re.search(language.imports_ours, sources, re.MULTILINE):
            return None
        if re.search(language.names_pulumi, sources, re.MULTILINE):
            return found
        folders = [inner for folder in folders for inner in folder.glob("[!.]*/") if _holds_own_sources(inner)]
    return found if re.search(language.names_pulumi, lists, re.MULTILINE) else None


def _holds_own_sources(folder: Path) -> bool:
    marks = ("pyvenv.cfg", "go.mod", "package.json", "Pulumi.yaml", "kubewright.yaml")
    return folder.name not in ("node_modules", "vendor") and not any(os.path.exists(folder / mark) for mark in marks)


def _text_of(files: Iterable[Path]) -> str:
    texts = []
    for file in files:
        with suppress(OSError):
            texts.append(file.read_text("utf-8-sig", "replace"))
    return "\n".join(texts)
