"""`kubewright new`: start a project."""

import os
import re
import shlex
from importlib import import_module
from pathlib import Path

import click

import kubewright
from kubewright.graph.errors import KubewrightError, Source
from kubewright.project.files import find_project_file

_TEMPLATES = Path(kubewright.__file__).with_name("templates")
_WITH_OWN_SDK = ("go", "typescript")
_IGNORE_FILE = ".gitignore"


@click.command()
@click.argument("language", type=click.Choice(["python", *_WITH_OWN_SDK, "yaml"]))
@click.argument("directory", default=".", type=click.Path(file_okay=False, path_type=Path))
def command(language: str, directory: Path) -> None:
    """Start a project in DIRECTORY, which names it. No file is ever overwritten."""
    name = _project_name(directory)
    files = _files(language, directory, name)
    if existing := find_project_file(directory) or next(filter(os.path.lexists, files), None):
        raise KubewrightError("this file exists already", remedy="Choose another folder.", source=Source(str(existing)))
    try:
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
    except OSError as error:
        raise KubewrightError(f"cannot write: {error.strerror}", source=Source(error.filename)) from None
    if language in _WITH_OWN_SDK:
        import_module(f"kubewright.codegen.{language}.sdk").install(directory)
    where = "" if directory == Path() else f" -C {shlex.quote(str(directory))}"
    click.echo(f"Created the project {name}. Try it on a local control plane:\n\n    kubewright up{where} --sandbox")


def _project_name(directory: Path) -> str:
    """A name that also serves for the project's namespace."""
    return "-".join(re.findall("[a-z0-9]+", directory.resolve().name.lower()))[:40].rstrip("-") or "app"


def _files(language: str, directory: Path, name: str) -> dict[Path, str]:
    """Templates are stored under names that tools pass over: `dot-x` for `.x`, and with a `.tmpl` suffix."""
    files = {}
    for template in sorted(filter(Path.is_file, (_TEMPLATES / language).rglob("*"))):
        relative = template.relative_to(_TEMPLATES / language)
        path = directory / relative.with_name(re.sub("^dot-", ".", relative.name).removesuffix(".tmpl"))
        if not (path.name == _IGNORE_FILE and path.exists()):
            files[path] = template.read_text(encoding="utf-8").replace("__PROJECT__", name)
    return files
