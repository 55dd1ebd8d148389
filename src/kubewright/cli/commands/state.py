"""`kubewright state`."""

import sys
from pathlib import Path
from typing import Any, BinaryIO

import click
import msgspec

from kubewright.api.state import shown
from kubewright.cli import options
from kubewright.cli.console import open_console
from kubewright.cli.files import write_file
from kubewright.cli.views.safety import json_safe, one_line
from kubewright.cli.views.tables import table
from kubewright.graph.documents import identity
from kubewright.manifest.limits import MAX_BYTES
from kubewright.state import document
from kubewright.state.document import Record

_stack = options.together(options.unused_inputs, options.stack)
_force = options.flag("--force", "Overwrite the destination if it already exists.")


@click.group()
def command() -> None:
    """Inspect, repair and move a stack's state, which is its record of the objects that it owns.

    These commands never change the objects themselves.
    """


def _say(text: str) -> None:
    click.echo(one_line(text), err=True)


def _place_in_program(record: Record) -> str:
    return " > ".join(step.replace(":", "/", 1) for step in record.shown_origin or record.origin)


@command.command("list")
@_stack
@options.json
def list_(**given: Any) -> None:
    """List the objects that the stack owns."""
    with open_console(**given) as console:
        records = shown(console.stack.state.read().records)
    names = [_place_in_program(record) for record in records]
    if console.arguments.json:
        objects = [
            {"apiVersion": record.api_version, **identity(record.key), "uid": record.uid, "origin": name}
            for record, name in zip(records, names, strict=True)
        ]
        click.echo(json_safe(msgspec.json.encode({"objects": objects})))
    else:
        rows = ((record.key, record.api_version, name) for record, name in zip(records, names, strict=True))
        click.echo(table(("OBJECT", "VERSION", "IN THE PROGRAM"), rows).encode())


@command.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option(
    "--cluster",
    metavar="NAME",
    help="Forget this cluster and all objects in it, without contacting it. A dot means the stack's own cluster.",
)
@_stack
@options.lock_timeout
@options.yes
def forget(names: tuple[str, ...], cluster: str | None, **given: Any) -> None:
    """Remove objects from the state, and leave them in the cluster.

    Each NAME is a name in the program, an object's name, KIND/NAME or KIND/NAMESPACE/NAME.
    """
    if not names and cluster is None:
        raise click.UsageError("Give a NAME, or --cluster NAME.")
    with open_console(**given) as console:

        def confirm(records: list[Record]) -> bool:
            return console.confirm(
                "".join(f"{one_line(str(record.key))}\n" for record in records)
                + "Remove these from the state, and leave them in the cluster?"
            )

        approve = confirm if sys.stdin.isatty() and not console.arguments.yes else None
        forgotten = console.stack.state.forget(
            names, cluster=cluster, approve=approve, timeout=console.arguments.timeout
        )
    for record in forgotten:
        click.echo(one_line(f"forgot {record.key}").encode())


@command.command()
@click.option(
    "--cluster",
    metavar="NAME",
    default=".",
    help="The cluster's name in the program. By default it is the stack's own cluster.",
)
@_stack
@options.lock_timeout
@options.flag(
    "--force", "Go ahead even if the cluster does not have the stack's vault, which holds its generated secrets."
)
def rebind(cluster: str, force: bool, **given: Any) -> None:
    """Accept a cluster that was restored from a backup as the stack's cluster.

    A restored cluster has a new identity, so other commands refuse to use it until you run this.
    """
    with open_console(**given) as console:
        console.stack.state.rebind(cluster, force=force, timeout=console.arguments.timeout)
    _say("The state now records this cluster.")


@command.command()
@_stack
def unlock(**given: Any) -> None:
    """Release the stack's lock by force. If the run that held it is still going, it stops writing."""
    with open_console(**given) as console:
        holder = console.stack.state.unlock()
    _say(f"Freed the lock of {holder}." if holder else "The stack was not locked.")


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), default="-")
@_stack
@_force
def export(file: Path, force: bool, **given: Any) -> None:
    """Write a copy of the state to FILE, or to standard output. The copy contains no secrets."""
    with open_console(**given) as console:
        data = json_safe(msgspec.json.format(document.encode(console.stack.state.read()))) + b"\n"
    if file == Path("-"):
        click.echo(data, nl=False)
    else:
        write_file(file, data, replace=force)


@command.command("import")
@click.argument("file", type=click.File("rb"))
@_stack
@options.lock_timeout
@_force
def import_(file: BinaryIO, force: bool, **given: Any) -> None:
    """Restore the stack's state from FILE, which `state export` wrote. Give - to read standard input.

    With --force it also replaces state that is damaged.
    """
    with open_console(**given) as console:
        copy = file.read(MAX_BYTES + 1)
        location = console.stack.state.restore(copy, file.name, force=force, timeout=console.arguments.timeout)
    _say(f"The state is in {location}.")


@command.command()
@click.argument("destination", required=False)
@click.option(
    "--from",
    "source",
    metavar="LOCATION",
    help="Where the state is now. Use this if kubewright.yaml already names the destination.",
)
@_stack
@options.lock_timeout
@_force
def move(destination: str | None, source: str | None, force: bool, **given: Any) -> None:
    """Move the stack's state to DESTINATION.

    That is one of cluster, file:PATH, s3://BUCKET/PREFIX and gs://BUCKET/PREFIX. Afterwards, set `state:` in
    kubewright.yaml to match.
    """
    if not (destination or source):
        raise click.UsageError("Give a DESTINATION, or --from LOCATION.")
    with open_console(**given) as console:
        moved = console.stack.state.move(destination, source, force=force, timeout=console.arguments.timeout)
    _say(f"The state is in {moved.location}.")
    if moved.setting:
        _say(f"Set `state: {moved.setting}` in the project file before the next run.")
