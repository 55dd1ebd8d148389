"""`kubewright render`."""

from typing import Any

import click
import msgspec

from kubewright.cli import options
from kubewright.cli.console import open_console
from kubewright.cli.views.safety import json_safe
from kubewright.manifest.serializer import to_yaml_all


@click.command()
@options.inputs
@options.stack
@options.target
@options.show_secrets
@options.flag("--json", "Print one List, in JSON.")
def command(**given: Any) -> None:
    """Print the program's objects. No cluster is asked, so what only a cluster knows is a placeholder."""
    with open_console(**given) as console:
        arguments = console.arguments
        objects = console.stack.render(targets=arguments.targets, show_secrets=arguments.show_secrets)
    if arguments.json:
        click.echo(json_safe(msgspec.json.encode({"apiVersion": "v1", "kind": "List", "items": objects})))
    else:
        click.echo(to_yaml_all(objects).encode(), nl=False)
