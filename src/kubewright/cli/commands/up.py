"""`kubewright up`."""

from functools import partial
from typing import Any, BinaryIO

import click

from kubewright.cli import options
from kubewright.cli.running import session
from kubewright.engine.up import up


@click.command()
@options.inputs
@options.stack
@options.yes
@options.waiting
@options.planning
@click.option("--plan", "saved", type=click.File("rb"), help="Go ahead only with the changes that `plan --out` saved.")
@options.flag("--rollback-on-failure", "If the run fails, restore what it changed and delete what it created.")
def command(saved: BinaryIO | None, rollback_on_failure: bool, **given: Any) -> int:
    """Show the plan, apply it, wait until everything is ready, and prune."""
    with session(events=True, **given) as run, run.program() as program:
        work = partial(up, program=program, approve=run.approve, roll_back=rollback_on_failure)
        if saved:
            from kubewright.cli.saved_plans import hold_to

            approve, verify = hold_to(run, saved)
            work = partial(work, approve=approve, verify=verify)
        return 0 if run.on_stack(work, writing=True) else 1
