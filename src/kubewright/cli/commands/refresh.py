"""`kubewright refresh`."""

from typing import Any

import click

from kubewright.cli import options
from kubewright.cli.console import open_console
from kubewright.cli.views.status import show_statuses


@click.command()
@options.unused_inputs
@options.stack
@options.target
@options.lock_timeout
@options.json
@options.unused_yes
@options.flag("--detailed-exitcode", "Exit with code 2 if an object has drifted.")
def command(detailed_exitcode: bool, **given: Any) -> int:
    """Read the live objects, report drift and update the stack's outputs. No object is changed."""
    with open_console(**given) as console:
        arguments = console.arguments
        statuses = console.stack.refresh(targets=arguments.targets, timeout=arguments.timeout)
    drifted = [status for status in statuses if status.drift]
    if drifted or arguments.json:
        show_statuses(drifted, json=arguments.json)
    if not arguments.json:
        hint = " `kubewright plan` shows the fields." if drifted else ""
        click.echo(f"{len(drifted)} of {len(statuses)} drifted.{hint}")
    return 2 if detailed_exitcode and drifted else 0
