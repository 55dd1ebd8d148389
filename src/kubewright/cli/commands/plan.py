"""`kubewright plan`."""

import sys
from pathlib import Path
from typing import Any

import click

from kubewright.cli import options
from kubewright.cli.running import session
from kubewright.cli.views.documents import plan_json
from kubewright.cli.views.masking import redacted
from kubewright.cli.views.style import wants_color
from kubewright.cli.views.text import plan_text
from kubewright.engine.planner import Planner


@click.command()
@options.inputs
@options.stack
@options.planning
@options.waiting
@options.flag("--markdown", "Print a comment for a pull request.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Save the plan, for `up --plan`.")
@options.unused_yes
@options.detailed_exitcode
def command(markdown: bool, out: Path | None, detailed_exitcode: bool, **given: Any) -> int:
    """Show what `up` would change, checked by the cluster. It writes nothing."""
    if markdown and given["json"]:
        raise click.UsageError("Choose one of --markdown and --json.")
    with session(**given) as run, run.program() as program:
        if out:
            from kubewright.cli.saved_plans import save_plan

            plan = save_plan(run, program, out)
        else:
            plan = run.on_stack(lambda context: Planner(context, program).plan())
        plan = redacted(plan, run.redact)
    if markdown:
        from kubewright.cli.views.markdown import plan_markdown

        click.echo(plan_markdown(plan).encode(), nl=False)
    else:
        click.echo(plan_json(plan) if run.arguments.json else plan_text(plan, wants_color(sys.stdout)).encode())
    return 2 if detailed_exitcode and plan.pending else 0
