"""`kubewright history`."""

import sys
from typing import Any

import click

from kubewright.cli import options
from kubewright.cli.console import open_console
from kubewright.cli.views.history import history_json, history_text, revision_json, revision_text
from kubewright.cli.views.style import wants_color


@click.command()
@click.argument("revision", type=click.IntRange(min=1), required=False)
@options.unused_inputs
@options.stack
@options.json
def command(revision: int | None, **given: Any) -> None:
    """List the stack's last 50 revisions, oldest first, or show what REVISION changed."""
    with open_console(**given) as console:
        as_json = console.arguments.json
        if revision is None:
            history = console.stack.history()
            shown = history_json(history) if as_json else history_text(history).encode()
        else:
            found = console.stack.revision(revision)
            shown = revision_json(found) if as_json else revision_text(found, wants_color(sys.stdout)).encode()
    click.echo(shown)
