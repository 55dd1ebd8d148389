"""`kubewright history`."""

from typing import Any

import click
import msgspec

from kubewright.cli import options
from kubewright.cli.running import session
from kubewright.cli.views.safety import json_safe
from kubewright.cli.views.tables import table
from kubewright.engine.session import require_state
from kubewright.providers.context import Context
from kubewright.state.document import Run


@click.command()
@options.unused_inputs
@options.stack
@options.json
def command(**given: Any) -> None:
    """List the last 50 runs that changed the stack, oldest first."""

    async def work(context: Context) -> list[Run]:
        await require_state(context)
        return context.journal.state.history

    with session(**given) as run:
        history = run.on_stack(work)
    if run.arguments.json:
        click.echo(json_safe(msgspec.json.encode([msgspec.structs.asdict(one) for one in history])))
        return
    rows = (
        (one.time, one.command, one.user, one.result, ", ".join(f"{n} {action}" for action, n in one.changes.items()))
        for one in history
    )
    click.echo(table(("TIME", "COMMAND", "USER", "RESULT", "CHANGES"), rows).encode())
