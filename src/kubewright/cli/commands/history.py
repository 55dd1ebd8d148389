"""`kubewright history`."""

from typing import Any

import click
import msgspec

from kubewright.cli import options
from kubewright.cli.console import open_console
from kubewright.cli.views.safety import json_safe
from kubewright.cli.views.tables import table


@click.command()
@options.unused_inputs
@options.stack
@options.json
def command(**given: Any) -> None:
    """List the last 50 runs that changed the stack, oldest first."""
    with open_console(**given) as console:
        history = console.stack.history()
    if console.arguments.json:
        click.echo(json_safe(msgspec.json.encode([msgspec.structs.asdict(run) for run in history])))
        return
    rows = (
        (run.time, run.command, run.user, run.result, ", ".join(f"{n} {action}" for action, n in run.changes.items()))
        for run in history
    )
    click.echo(table(("TIME", "COMMAND", "USER", "RESULT", "CHANGES"), rows).encode())
