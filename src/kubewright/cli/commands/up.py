"""`kubewright up`."""

from typing import Any

import click

from kubewright.cli import options
from kubewright.cli.console import open_console


@click.command()
@options.inputs
@options.stack
@options.yes
@options.waiting
@options.planning
@options.strict
@options.create_stack
@click.option(
    "--plan",
    "saved_plan",
    type=click.Path(dir_okay=False, allow_dash=True),
    help="Go ahead only with the changes that `plan --out` saved.",
)
@options.flag("--rollback-on-failure", "If the run fails, restore what it changed and delete what it created.")
@options.message
@options.logs
def command(saved_plan: str | None, rollback_on_failure: bool, message: str, logs: bool, **given: Any) -> None:
    """Show the plan, apply it, wait until everything is ready, and prune."""
    with open_console(events=True, **given) as console:
        arguments = console.arguments
        console.stack.up(
            approve=console.approve,
            targets=arguments.targets,
            adopt=arguments.adopt,
            force_conflicts=arguments.force_conflicts,
            strict=arguments.strict,
            create_stack=arguments.create_stack,
            allow_data_loss=arguments.allow_data_loss,
            hooks=not arguments.no_hooks,
            wait=not arguments.no_wait,
            timeout=arguments.timeout,
            rollback_on_failure=rollback_on_failure,
            logs=logs,
            show_secrets=arguments.show_secrets,
            saved_plan=saved_plan,
            message=message,
        )
