"""`kubewright output`."""

import sys
from typing import Any

import click
import msgspec

from kubewright.cli import options
from kubewright.cli.console import open_console
from kubewright.cli.views.safety import json_safe, printable
from kubewright.cli.views.style import is_terminal
from kubewright.cli.views.tables import table
from kubewright.graph.errors import KubewrightError, did_you_mean
from kubewright.graph.values import Json


@click.command()
@click.argument("name", required=False)
@options.unused_inputs
@options.stack
@options.show_secrets
@options.json
def command(name: str | None, **given: Any) -> None:
    """Print all of the stack's outputs, or only the value of NAME.

    Outputs are the values that the program exports.
    """
    with open_console(**given) as console:
        values = console.stack.outputs(show_secrets=console.arguments.show_secrets)
    if name is not None and name not in values:
        remedy = did_you_mean(name, values) or f"Its outputs: {', '.join(values) or 'none'}."
        raise KubewrightError(f"the stack has no output {name}", remedy=remedy)
    if console.arguments.json:
        click.echo(_json(values if name is None else values[name]).encode())
    elif name is None:
        click.echo(table(("NAME", "VALUE"), ((name, _text(value)) for name, value in values.items())).encode())
    else:  # A script gets the value as it is.
        click.echo((printable(_text(values[name])) if is_terminal(sys.stdout) else _text(values[name])).encode())


def _json(value: Json) -> str:
    return json_safe(msgspec.json.encode(value)).decode()


def _text(value: Json) -> str:
    return value if isinstance(value, str) else _json(value)
