"""`kubewright status`."""

from typing import Any

import click

from kubewright.cli import options
from kubewright.cli.running import session
from kubewright.cli.views.standing import show_standing
from kubewright.engine.inspection import observe
from kubewright.providers.base import Observed
from kubewright.providers.context import Context
from kubewright.readiness.verdict import Ready


@click.command()
@options.unused_inputs
@options.stack
@options.target
@options.json
@options.flag("--detailed-exitcode", "Exit with 2 if something is not ready, or has drifted.")
def command(detailed_exitcode: bool, **given: Any) -> int:
    """Show whether each of the stack's objects is ready. It works from state alone."""
    with session(**given) as run:

        async def work(context: Context) -> list[Observed]:
            with run.program_for(context) as program:
                return await observe(context, program)

        found = run.on_stack(work)
    show_standing(found, run.redact, json=run.arguments.json)
    return 2 if detailed_exitcode and any(one.drift or not isinstance(one.verdict, Ready) for one in found) else 0
