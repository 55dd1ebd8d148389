"""`kubewright new`: start a project."""

from pathlib import Path

import click

from kubewright.cli.new_project import LANGUAGES, create_project, directory_option, project_name


@click.command()
@click.argument("language", type=click.Choice(LANGUAGES))
@click.argument("directory", default=".", type=click.Path(file_okay=False, path_type=Path))
def command(language: str, directory: Path) -> None:
    """Create a project with a small example program in DIRECTORY, by default the current folder.

    The project is named after the folder. Existing files are never overwritten.
    """
    create_project(language, directory, {})
    click.echo(f"Created the project {project_name(directory)}. Try it on a local control plane:\n")
    click.echo(f"    kubewright up{directory_option(directory)} --sandbox")
