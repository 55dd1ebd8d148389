"""`kubewright destroy`."""

from typing import Any

import click

from kubewright.cli import options
from kubewright.cli.console import open_console


@click.command()
@options.unused_inputs
@options.stack
@options.yes
@options.waiting
@options.target
@options.allow_data_loss
@options.no_hooks
@options.review
@options.json_events
def command(**given: Any) -> None:
    """Delete every object that the stack owns, and then its state.

    It shows the plan and asks first. It does not need the program or the manifests.
    """
    with open_console(events=True, **given) as console:
        arguments = console.arguments
        console.stack.destroy(
            approve=console.approve,
            targets=arguments.targets,
            allow_data_loss=arguments.allow_data_loss,
            hooks=not arguments.no_hooks,
            wait=not arguments.no_wait,
            timeout=arguments.timeout,
        )
