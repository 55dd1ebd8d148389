"""`kubewright sdk`: give a project, or a library of components, the SDK of this kubewright."""

from importlib import import_module
from pathlib import Path

import click

from kubewright.cli import options
from kubewright.graph.errors import KubewrightError
from kubewright.graph.protocol import SDK_FOLDER
from kubewright.hosts.paths import nearest
from kubewright.project.files import has_project, load_project
from kubewright.project.virtualenv import DEFAULT_VIRTUALENV

_ROOT_FILES = {"go": "go.mod", "typescript": "package.json"}
_LANGUAGES = ("python", *_ROOT_FILES)


@click.command("sdk")
@options.directory
@click.option("--lang", type=click.Choice(_LANGUAGES), help="The language of a library, which has no kubewright.yaml.")
def command(directory: Path, lang: str | None) -> None:
    """Install or update the SDK of a project or a library, so that it matches this kubewright.

    For Go and TypeScript it writes the folder `sdk`. For Python it links the SDK into the project's virtual
    environment, for editors, type checkers and tests.
    """
    folder, virtualenv = directory.resolve(), None
    if has_project(directory):
        project = load_project(directory, "default")
        if lang not in (None, project.runtime):
            raise click.UsageError(f"This project's runtime is {project.runtime}, so leave out --lang.")
        lang, folder, virtualenv = project.runtime, project.invocation().directory.resolve(), project.virtualenv
    elif lang is None:
        raise KubewrightError(
            f"there is no kubewright.yaml or Pulumi.yaml in {folder}",
            remedy="Name the project's folder with -C. For a library of components, give --lang.",
        )
    if lang == "python":
        _link(virtualenv or folder / DEFAULT_VIRTUALENV)
    elif lang in _ROOT_FILES:
        root = nearest(_ROOT_FILES[lang], folder) or folder
        import_module(f"kubewright.codegen.{lang}.sdk").install(root)
        click.echo(f"Wrote {root / SDK_FOLDER}", err=True)
    else:
        raise KubewrightError("only a Python, Go or TypeScript project has an SDK")


def _link(virtualenv: Path) -> None:
    from kubewright.hosts.python_link import link_sdk

    if link := link_sdk(virtualenv):
        click.echo(f"Linked {link}", err=True)
    else:
        click.echo(f"kubewright is installed in {virtualenv}, so its tools find the SDK already.", err=True)
