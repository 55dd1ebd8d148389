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
@options.flag("--json", "Print the objects as one List in JSON.")
def command(**given: Any) -> None:
    """Print the manifests as YAML, without contacting a cluster.

    Secrets are masked, and values that only a cluster knows are placeholders. An object with either gets an annotation
    that the API server refuses, so it cannot be applied by mistake.
    """
    with open_console(**given) as console:
        arguments = console.arguments
        objects = console.stack.render(targets=arguments.targets, show_secrets=arguments.show_secrets)
    if arguments.json:
        click.echo(json_safe(msgspec.json.encode({"apiVersion": "v1", "kind": "List", "items": objects})))
    else:
        click.echo(to_yaml_all(objects).encode(), nl=False)
