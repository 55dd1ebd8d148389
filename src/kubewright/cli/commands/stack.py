"""`kubewright stack`."""

from pathlib import Path
from typing import Any

import click

from kubewright.api import list_stacks
from kubewright.cli import options
from kubewright.cli.views.progress import open_progress
from kubewright.cli.views.stacks import stacks_json, stacks_table


@click.group()
def command() -> None:
    """List the stacks that exist."""


@command.command("list")
@click.option(
    "-C", "directory", type=click.Path(True, False, path_type=Path), default=".", help="The project's folder."
)
@click.option("--project", type=options.not_empty, metavar="NAME", help="Only this project's stacks.")
@click.option("-n", "--namespace", type=options.not_empty, metavar="NAME", help="The namespace to look in.")
@options.flag("--all-namespaces", "Look in every namespace that you may see.", "-A")
@options.cluster
@options.json
def list_command(json: bool, **given: Any) -> None:
    """List stacks, each with its number of objects and its last run.

    The count is that of `state list`, in which a Helm Release is one object.

    For a project whose state is in a file or a bucket, it lists the stacks there.
    """
    with open_progress(json=False) as progress:
        stacks = list_stacks(**given, on_event=progress.show)
    click.echo(stacks_json(stacks) if json else stacks_table(stacks).encode())
