"""`kubewright rollback`."""

from typing import Any

import click

from kubewright.cli import options
from kubewright.cli.console import open_console


@click.command()
@click.argument("revision", type=click.IntRange(min=1), required=False)
@options.unused_inputs
@options.stack
@options.yes
@options.waiting
@options.planning
@options.message
@options.logs
def command(revision: int | None, message: str, logs: bool, **given: Any) -> None:
    """Go back to an earlier revision that succeeded, by default the one before. It needs no program."""
    with open_console(events=True, **given) as console:
        arguments = console.arguments
        console.stack.rollback(
            revision,
            approve=console.approve,
            targets=arguments.targets,
            adopt=arguments.adopt,
            force_conflicts=arguments.force_conflicts,
            allow_data_loss=arguments.allow_data_loss,
            hooks=not arguments.no_hooks,
            wait=not arguments.no_wait,
            timeout=arguments.timeout,
            logs=logs,
            show_secrets=arguments.show_secrets,
            message=message,
        )
