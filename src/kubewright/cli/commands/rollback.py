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
@options.allow_data_loss
@options.message
@options.logs
@options.json_events
def command(revision: int | None, message: str, logs: bool, **given: Any) -> None:
    """Restore the stack to an earlier REVISION that succeeded, by default the previous one.

    It shows the plan and asks first, as `up` does. It does not need the program or the manifests.
    `kubewright history` lists the revisions.
    """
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
