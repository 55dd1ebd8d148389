"""`kubewright graph`."""

from typing import Any

import click

from kubewright.cli import options
from kubewright.cli.running import session
from kubewright.engine.diagram import mermaid
from kubewright.engine.render import expand_offline
from kubewright.tools.loop import run_to_end


@click.command()
@options.inputs
@options.stack
def command(**given: Any) -> None:
    """Print the program's objects and dependencies as a Mermaid flowchart. No cluster is asked."""
    with session(**given) as run, run.program() as program:
        place = run.arguments.place(run.project)
        catalog = run_to_end(expand_offline(program, place.directory, place.namespace or "", run.secrets))
    click.echo(mermaid(catalog, run.redact).encode())
