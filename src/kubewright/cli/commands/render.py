"""`kubewright render`."""

from functools import partial
from typing import Any

import click
import msgspec

from kubewright.cli import options
from kubewright.cli.running import session
from kubewright.cli.views.safety import json_safe
from kubewright.engine import targets
from kubewright.engine.render import render
from kubewright.graph.events import Notice
from kubewright.manifest.writing import to_yaml_all
from kubewright.tools.loop import run_to_end

_STAND_IN = "InTheLiveCluster"
"""For a secret that only a cluster has. It is valid base64, and is masked like any other."""


@click.command()
@options.inputs
@options.stack
@options.target
@options.show_secrets
@options.flag("--json", "Print one List, in JSON.")
def command(**given: Any) -> None:
    """Print the program's objects. No cluster is asked, so what only a cluster knows is a placeholder."""
    with session(**given) as run, run.program() as program:
        arguments, place = run.arguments, run.arguments.place(run.project)
        if not arguments.show_secrets:
            offline = partial(run.project.read_secret, read_live=lambda _: _STAND_IN)
            program = msgspec.structs.replace(program, read_secret=offline)
        work = render(program, place.directory, place.namespace or "", run.secrets, show_secrets=arguments.show_secrets)
        rendered, chosen = run_to_end(work), arguments.targets or None
        targets.require_matches(chosen, (resource.record for resource in rendered.resources))
        for name in rendered.left_out:
            run.progress.show(Notice(f"{name} is left out, as it cannot be rendered without a cluster", warning=True))
    pairs = zip(rendered.objects, rendered.resources, strict=True)
    objects = [shown for shown, resource in pairs if targets.selects(chosen, resource.record.origin, resource.key)]
    if arguments.json:
        click.echo(json_safe(msgspec.json.encode({"apiVersion": "v1", "kind": "List", "items": objects})))
    else:
        click.echo(to_yaml_all(objects).encode(), nl=False)
