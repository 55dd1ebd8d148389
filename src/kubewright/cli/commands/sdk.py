"""`kubewright sdk`: bring a project's copy of the SDK up to this kubewright's."""

from importlib import import_module
from pathlib import Path

import click

from kubewright.graph.errors import KubewrightError
from kubewright.graph.protocol import SDK_FOLDER
from kubewright.hosts.paths import nearest
from kubewright.project.files import load_project

_ROOT_FILES = {"go": "go.mod", "typescript": "package.json"}


@click.command("sdk")
@click.option("-C", "directory", type=click.Path(path_type=Path), default=Path(), help="The project's folder.")
def command(directory: Path) -> None:
    """Write the Go or TypeScript SDK of this kubewright into the project's folder `sdk`."""
    project = load_project(directory, "default")
    if project.runtime not in _ROOT_FILES:
        raise KubewrightError(f"a {project.runtime} project has no copy of an SDK to refresh")
    program = project.invocation().directory.resolve()
    root = nearest(_ROOT_FILES[project.runtime], program) or program
    import_module(f"kubewright.codegen.{project.runtime}.sdk").install(root)
    click.echo(f"Wrote {root / SDK_FOLDER}", err=True)
