"""`kubewright stack`."""

from typing import Any

import click

from kubewright.api import list_stacks
from kubewright.cli import options
from kubewright.cli.views.progress import open_progress
from kubewright.cli.views.stacks import stacks_json, stacks_table


@click.group()
def command() -> None:
    """List the stacks that have been deployed."""


@command.command("list")
@options.directory
@click.option("--project", type=options.not_empty, metavar="NAME", help="List only the stacks of this project.")
@click.option("-n", "--namespace", type=options.not_empty, metavar="NAME", help="The namespace to look in.")
@options.flag("--all-namespaces", "Look in every namespace that you have access to.", "-A")
@options.cluster
@options.json
def list_command(json: bool, **given: Any) -> None:
    """List stacks, each with its number of objects and its last run.

    The count is that of `state list`, in which a Helm Release is one object.

    It looks in the cluster, unless the project keeps its state in a file or a bucket.
    """
    with open_progress(json=False) as progress:
        stacks = list_stacks(**given, on_event=progress.show)
    click.echo(stacks_json(stacks) if json else stacks_table(stacks).encode())
