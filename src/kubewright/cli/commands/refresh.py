"""`kubewright refresh`."""

from contextlib import nullcontext
from typing import Any

import click

from kubewright.cli import options
from kubewright.cli.running import session
from kubewright.cli.views.standing import show_standing
from kubewright.engine.inspection import refresh


@click.command()
@options.unused_inputs
@options.stack
@options.target
@options.timeout
@options.json
@options.unused_yes
@options.flag("--detailed-exitcode", "Exit with 2 if something has drifted.")
def command(detailed_exitcode: bool, **given: Any) -> int:
    """Read live objects, report drift and update the recorded outputs. It changes no object."""
    with session(**given) as run, run.program() if run.project.runtime else nullcontext() as program:
        found = run.on_stack(lambda context: refresh(context, program), writing=True)
    drifted = [one for one in found if one.drift]
    if drifted or run.arguments.json:
        show_standing(drifted, run.redact, json=run.arguments.json)
    if not run.arguments.json:
        click.echo(f"{len(drifted)} of {len(found)} drifted." + " `kubewright plan` shows the fields." * bool(drifted))
    return 2 if detailed_exitcode and drifted else 0
