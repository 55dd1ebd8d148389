"""`kubewright plan`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from kubewright.api import KubewrightError, Plan, PlanRefused
from kubewright.cli import options
from kubewright.cli.arguments import Arguments
from kubewright.cli.console import open_console
from kubewright.cli.views.documents import failure_json, plan_json
from kubewright.cli.views.style import wants_color
from kubewright.cli.views.text import plan_text


@click.command()
@options.inputs
@options.stack
@options.planning
@options.strict
@options.create_stack
@options.json
@options.flag("--markdown", "Print the plan as Markdown, for a comment on a pull request.")
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="Save the plan to this file, for `up --plan`."
)
@options.unused_apply_options
@options.flag("--detailed-exitcode", "Exit with code 2 if the plan has changes.")
def command(markdown: bool, out: Path | None, detailed_exitcode: bool, **given: Any) -> int:
    """Show what `up` would change, without changing anything.

    Each change is compared with the live object and checked by a server-side dry-run.

    \b
    Examples:
      kubewright plan --stack prod
      kubewright plan -f manifests/ --project shop -n shop
    """
    if markdown and given["json"]:
        raise click.UsageError("Choose one of --markdown and --json.")
    try:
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
    except PlanRefused as refused:
        _show(refused.plan, arguments, markdown, refused.errors)
        raise
    except KubewrightError as error:
        _show_failure(error.errors, markdown=markdown, json=given["json"])
        raise
    _show(plan, arguments, markdown)
    return 2 if detailed_exitcode and not plan.is_empty else 0


def _show(plan: Plan, arguments: Arguments, markdown: bool, refusals: Sequence[KubewrightError] = ()) -> None:
    if markdown:
        from kubewright.cli.views.markdown import plan_markdown

        click.echo(plan_markdown(plan, arguments.detail, refusals).encode(), nl=False)
    elif arguments.json:
        click.echo(plan_json(plan, refusals))
    else:
        click.echo(plan_text(plan, wants_color(sys.stdout), detail=arguments.detail).encode())


def _show_failure(errors: list[KubewrightError], *, markdown: bool, json: bool) -> None:
    """Print the errors in the chosen format. They also go to standard error, as with any command."""
    if markdown:
        from kubewright.cli.views.markdown import failure_markdown

        click.echo(failure_markdown(errors).encode(), nl=False)
    elif json:
        click.echo(failure_json(errors))
