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
@options.allow_data_loss
@options.strict
@options.create_stack
@click.option(
    "--plan",
    "saved_plan",
    type=click.Path(dir_okay=False, allow_dash=True),
    help="Stop if there is any change that is not in this file, which `plan --out` saved.",
)
@options.flag(
    "--rollback-on-failure", "If the run fails, restore the objects that it changed and delete those that it created."
)
@options.message
@options.logs
@options.json_events
def command(saved_plan: str | None, rollback_on_failure: bool, message: str, logs: bool, **given: Any) -> None:
    """Show the plan, ask for confirmation, apply it, and wait until every object is ready.

    The objects come from the project's program, or from -f, -k or --chart. Objects that the stack owns and no longer
    declares are deleted last.

    \b
    Examples:
      kubewright up --stack prod
      kubewright up -f manifests/ --project shop -n shop --yes
    """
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
