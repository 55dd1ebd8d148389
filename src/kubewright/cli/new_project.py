"""The files of a new project."""

import os
import re
import shlex
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

import kubewright
from kubewright.graph.errors import KubewrightError, Source
from kubewright.project.files import find_project_file

_TEMPLATES = Path(kubewright.__file__).with_name("templates")
_WITH_OWN_SDK = ("go", "typescript")
_KEPT_IF_PRESENT = (".gitignore", "pyproject.toml")
LANGUAGES = ("python", *_WITH_OWN_SDK, "yaml")


def project_name(directory: Path) -> str:
    """Return the folder's name in a form that is also valid for the project's namespace."""
    return "-".join(re.findall("[a-z0-9]+", directory.resolve().name.lower()))[:40].rstrip("-") or "app"


def directory_option(directory: Path) -> str:
    """Return the -C option that finds the project, with its leading space."""
    return "" if directory == Path() else f" -C {shlex.quote(str(directory))}"


def create_project(language: str, directory: Path, overrides: Mapping[str, str]) -> None:
    """Write the language's template, with the files in `overrides` added or replaced. No file is ever overwritten."""
    files = _template(language, directory) | {directory / name: text for name, text in overrides.items()}
    if existing := find_project_file(directory) or next(filter(os.path.lexists, files), None):
        raise KubewrightError("this file exists already", remedy="Choose another folder.", source=Source(str(existing)))
    if language in _WITH_OWN_SDK:
        import_module(f"kubewright.codegen.{language}.sdk").install(directory)
    try:
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
    except OSError as error:
        raise KubewrightError(f"cannot write: {error.strerror}", source=Source(error.filename)) from None


def _template(language: str, directory: Path) -> dict[Path, str]:
    """Templates are stored under names that tools pass over: `dot-x` for `.x`, and with a `.tmpl` suffix."""
    files = {}
    for template in sorted(filter(Path.is_file, (_TEMPLATES / language).rglob("*"))):
        relative = template.relative_to(_TEMPLATES / language)
        path = directory / relative.with_name(re.sub("^dot-", ".", relative.name).removesuffix(".tmpl"))
        if not (path.name in _KEPT_IF_PRESENT and path.exists()):
            files[path] = template.read_text(encoding="utf-8").replace("__PROJECT__", project_name(directory))
    return files
