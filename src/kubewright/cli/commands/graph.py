"""`kubewright graph`."""

from typing import Any

import click

from kubewright.cli import options
from kubewright.cli.console import open_console


@click.command()
@options.inputs
@options.stack
def command(**given: Any) -> None:
    """Print the program's objects and dependencies as a Mermaid flowchart. No cluster is asked."""
    with open_console(**given) as console:
        flowchart = console.stack.graph()
    click.echo(flowchart.encode())
