"""`kubewright up`."""

from typing import Any

import click

from kubewright.cli import options
from kubewright.cli.running import session
from kubewright.engine.up import up


@click.command()
@options.inputs
@options.stack
@options.yes
@options.waiting
@options.planning
def command(**given: Any) -> int:
    """Show the plan, apply it, wait until everything is ready, and prune."""
    with session(events=True, **given) as run, run.program() as program:
        return 0 if run.on_stack(lambda context: up(context, program, run.approve), writing=True) else 1
