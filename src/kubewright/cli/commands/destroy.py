"""`kubewright destroy`."""

from typing import Any

import click

from kubewright.cli import options
from kubewright.cli.running import session
from kubewright.engine.destroy import destroy
from kubewright.providers.context import Context


@click.command()
@options.unused_inputs
@options.stack
@options.yes
@options.waiting
@options.target
@options.allow_data_loss
@options.no_hooks
@options.json
def command(**given: Any) -> int:
    """Delete everything that the stack owns. It works from state alone."""
    with session(events=True, **given) as run:

        async def work(context: Context) -> bool:
            with run.program_for(context) as program:
                return await destroy(context, run.approve, program)

        return 0 if run.on_stack(work, writing=True) else 1
