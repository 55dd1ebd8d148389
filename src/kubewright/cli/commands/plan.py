"""`kubewright plan`."""

import sys
from pathlib import Path
from typing import Any

import click

from kubewright.cli import options
from kubewright.cli.console import open_console
from kubewright.cli.views.documents import plan_json
from kubewright.cli.views.style import wants_color
from kubewright.cli.views.text import plan_text


@click.command()
@options.inputs
@options.stack
@options.planning
@options.strict
@options.create_stack
@options.waiting
@options.flag("--markdown", "Print a comment for a pull request.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Save the plan, for `up --plan`.")
@options.unused_yes
@options.detailed_exitcode
def command(markdown: bool, out: Path | None, detailed_exitcode: bool, **given: Any) -> int:
    """Show what `up` would change, checked by the cluster. It writes nothing."""
    if markdown and given["json"]:
        raise click.UsageError("Choose one of --markdown and --json.")
    with open_console(**given) as console:
        arguments = console.arguments
        plan = console.stack.plan(
            targets=arguments.targets,
            adopt=arguments.adopt,
            force_conflicts=arguments.force_conflicts,
            strict=arguments.strict,
            create_stack=arguments.create_stack,
            hooks=not arguments.no_hooks,
            show_secrets=arguments.show_secrets,
            save_to=out,
        )
    if markdown:
        from kubewright.cli.views.markdown import plan_markdown

        click.echo(plan_markdown(plan).encode(), nl=False)
    else:
        click.echo(plan_json(plan) if arguments.json else plan_text(plan, wants_color(sys.stdout)).encode())
    return 2 if detailed_exitcode and plan.changes else 0
