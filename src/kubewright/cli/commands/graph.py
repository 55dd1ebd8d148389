"""`kubewright graph`."""

from typing import Any

import click

from kubewright.cli import options
from kubewright.cli.console import open_console


@click.command()
@options.inputs
@options.stack
def command(**given: Any) -> None:
    """Print the objects and their dependencies as a Mermaid flowchart, without contacting a cluster."""
    with open_console(**given) as console:
        flowchart = console.stack.graph()
    click.echo(flowchart.encode())
