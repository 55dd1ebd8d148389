"""`kubewright status`."""

from typing import Any

import click

from kubewright.cli import options
from kubewright.cli.console import open_console
from kubewright.cli.views.status import show_statuses
from kubewright.readiness.verdict import Ready


@click.command()
@options.unused_inputs
@options.stack
@options.target
@options.json
@options.flag("--strict", "Also report fields that were added by hand as drift.")
@options.flag("--detailed-exitcode", "Exit with code 2 if an object is not ready or has drifted.")
def command(detailed_exitcode: bool, **given: Any) -> int:
    """Show whether each of the stack's objects is ready, and whether it has drifted.

    It does not need the program or the manifests.
    """
    with open_console(**given) as console:
        statuses = console.stack.status(targets=console.arguments.targets, strict=console.arguments.strict)
    show_statuses(statuses, json=console.arguments.json)
    is_healthy = all(isinstance(status.verdict, Ready) and not status.drift for status in statuses)
    return 2 if detailed_exitcode and not is_healthy else 0
