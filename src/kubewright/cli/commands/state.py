"""`kubewright state`."""

import sys
from pathlib import Path
from typing import Any, BinaryIO

import click
import msgspec

from kubewright.cli import options
from kubewright.cli.files import write_file
from kubewright.cli.running import session
from kubewright.cli.views.documents import identity
from kubewright.cli.views.safety import json_safe, one_line
from kubewright.cli.views.tables import table
from kubewright.engine import upkeep
from kubewright.engine.session import require_state
from kubewright.manifest.limits import MAX_BYTES
from kubewright.providers.context import Context
from kubewright.state import document
from kubewright.state.document import Record, State

_stack = options.together(options.unused_inputs, options.stack)
_patience = click.option("--timeout", type=options.seconds, metavar="90s", help="For the lock.  [default: 10m]")
_force = options.flag("--force", "Replace what is there already.")


@click.group()
def command() -> None:
    """Inspect, repair and move the stack's state. No object is changed."""


async def _state(context: Context) -> State:
    await require_state(context)
    return context.journal.state


def _shown(records: list[Record]) -> list[Record]:
    return sorted((record for record in records if record.type != "hooks"), key=lambda record: str(record.key))


def _say(text: str) -> None:
    click.echo(one_line(text), err=True)


@command.command("list")
@_stack
@options.json
def list_(**given: Any) -> None:
    """List what the stack owns."""
    with session(**given) as run:
        records = _shown(run.on_stack(_state).records)
    names = [" > ".join(step.replace(":", "/", 1) for step in record.origin) for record in records]
    if run.arguments.json:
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
    "--cluster", metavar="NAME", help='All that is in this cluster, which may be dead. "." is the stack\'s own.'
)
@_stack
@_patience
@options.yes
def forget(names: tuple[str, ...], cluster: str | None, **given: Any) -> None:
    """Drop objects from state and leave them in place. A NAME is as for --target."""
    if not names and cluster is None:
        raise click.UsageError("Give a NAME, or --cluster NAME.")
    with session(**given) as run:

        async def confirm(records: list[Record]) -> None:
            if sys.stdin.isatty() and not run.arguments.yes:
                await run.confirm("".join(f"{one_line(str(one.key))}\n" for one in _shown(records)) + "Forget these?")

        forgotten = run.on_stack(lambda context: upkeep.forget(context, names, cluster, confirm), writing=True)
    for record in _shown(forgotten):
        click.echo(one_line(f"forgot {record.key}").encode())


@command.command()
@_stack
def unlock(**given: Any) -> None:
    """Free the stack's lock by force. A run that still holds it stops writing."""
    with session(**given) as run:
        holder = run.on_stack(lambda context: context.journal.store.unlock(), read_state=False)
    _say(f"Freed the lock of {holder}." if holder else "The stack was not locked.")


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), default="-")
@_stack
@_force
def export(file: Path, force: bool, **given: Any) -> None:
    """Write a copy of the state to FILE, or to standard output. It holds no secret."""
    with session(**given) as run:
        data = json_safe(msgspec.json.format(document.encode(run.on_stack(_state)))) + b"\n"
    if file == Path("-"):
        click.echo(data, nl=False)
    else:
        write_file(file, data, replace=force)


@command.command("import")
@click.argument("file", type=click.File("rb"))
@_stack
@_patience
@_force
def import_(file: BinaryIO, force: bool, **given: Any) -> None:
    """Make a copy, from FILE or -, the stack's state. With --force it also replaces damaged state."""
    state = upkeep.read_copy(file.read(MAX_BYTES + 1), file.name)

    async def work(context: Context) -> str:
        await upkeep.put(context, context.journal.store, state, force=force)
        return context.journal.store.location

    with session(**given) as run:
        location = run.on_stack(work, writing=True, read_state=False)
    _say(f"The state is in {location}.")


@command.command()
@click.argument("destination", required=False)
@click.option("--from", "source", metavar="PLACE", help="Where the state is, if the project file names its new place.")
@_stack
@_patience
@_force
def move(destination: str | None, source: str | None, force: bool, **given: Any) -> None:
    """Move the state to DESTINATION: cluster, file:PATH, s3://BUCKET/PREFIX or gs://BUCKET/PREFIX."""
    if not (destination or source):
        raise click.UsageError("Give a DESTINATION, or --from PLACE.")
    with session(**given) as run:
        configured, directory = run.project.state or "cluster", run.project.directory
        place = destination or configured
        run.project = msgspec.structs.replace(run.project, state=source or configured)
        store = run.on_stack(lambda context: upkeep.move(context, place, directory, force=force), writing=True)
    _say(f"The state is in {store.location}.")
    if place != configured:
        _say(f"Set `state: {place}` in the project file before the next run.")
