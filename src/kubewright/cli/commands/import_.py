"""`kubewright import`: write a program from what exists already."""

import shlex
from pathlib import Path
from typing import Any

import click

from kubewright.api.workspace import ClusterChoice
from kubewright.cli import options
from kubewright.cli.new_project import LANGUAGES, create_project, directory_option, project_name
from kubewright.cli.views.notices import warn
from kubewright.cli.views.safety import printable
from kubewright.cli.views.style import counted
from kubewright.graph.errors import KubewrightError
from kubewright.importer.cluster import ClusterReader
from kubewright.importer.program import assemble, project_files
from kubewright.importer.pulumi_pins import pins_of, write_pins
from kubewright.importer.sources import Sources, gather, read_pulumi_export
from kubewright.project.files import load_project
from kubewright.project.secrets import variable_for
from kubewright.tools.loop import run_to_end


@click.command("import")
@click.argument("objects", nargs=-1, metavar="[KIND/NAME | KIND[,KIND...]]...")
@click.option("--lang", type=click.Choice(LANGUAGES), help="The language of the program to write.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="The folder to write the project to.")
@click.option(
    "-n",
    "--namespace",
    type=options.not_empty,
    metavar="NAME",
    help="The namespace to look in. If no other source is given, all of its objects are imported.",
)
@click.option("-l", "--selector", metavar="SELECTOR", help="Import only the objects that match this label selector.")
@click.option(
    "-f",
    "--file",
    "files",
    multiple=True,
    metavar="PATH",
    help="Import the manifests in a file, folder, glob or URL, or - for standard input. Repeatable.",
)
@click.option(
    "--helm", "releases", multiple=True, metavar="RELEASE", help="Import the objects of a Helm release. Repeatable."
)
@click.option("--pulumi", metavar="FILE|-", help="Import the objects in the output of `pulumi stack export`.")
@options.flag(
    "--keep-program", "With --pulumi, keep the Pulumi program, and only record the names that Pulumi generated."
)
@click.option(
    "--terraform",
    metavar="FILE|-",
    help="Import the objects in a Terraform state file, or in the output of `terraform state pull`.",
)
@options.cluster
def command(
    lang: str | None,
    out: Path | None,
    keep_program: bool,
    namespace: str | None,
    context: str | None,
    kubeconfig: Path | None,
    sandbox: bool,
    **named: Any,
) -> None:
    """Write a project from live objects, manifests, a Helm release, or Pulumi's or Terraform's state.

    Nothing in the cluster is changed, and no file is overwritten. Afterwards, `up --adopt` takes the objects over.

    \b
    Examples:
      kubewright import -n shop --lang python --out shop
      kubewright import deployment/web service/web -n shop --lang go --out web
      kubewright import --helm redis -n cache --lang yaml --out redis
    """
    sources = Sources(**named)
    if keep_program:
        if not sources.pulumi or lang or sources != Sources(pulumi=sources.pulumi):
            raise click.UsageError("--keep-program goes with --pulumi FILE, and with no --lang or other source.")
        _pin(sources.pulumi, out or Path())
        return
    if lang is None or out is None:
        raise click.UsageError(f"Missing option '--{'out' if lang else 'lang'}'.")
    name = project_name(out)
    if sources == Sources() and not namespace:
        raise click.UsageError("Name objects, or give -n, -l, -f, --helm, --pulumi or --terraform.")
    if sources.selector and (sources.has_file_or_release or any("/" in word for word in sources.objects)):
        raise click.UsageError("-l cannot be combined with KIND/NAME, -f, --helm, --pulumi or --terraform.")
    options.check_cluster_choice(sandbox, kubeconfig, context)
    connect = ClusterChoice(context, kubeconfig, sandbox).connect
    found = run_to_end(gather(sources, ClusterReader(connect, namespace, warn)))
    program = assemble(found, namespace, warn)
    create_project(lang, out, project_files(program, lang, name, context))
    click.echo(f"Wrote the project {name}, with {counted(len(program.declarations), 'object')}.")
    if program.secrets:
        click.echo("No secret value is written: kubewright.default.yaml says where each is read from.")
    where = directory_option(out) + (" --sandbox" if sandbox else "")
    where += f" --kubeconfig {shlex.quote(str(kubeconfig))}" if kubeconfig else ""
    click.echo(f"See what taking them over would change:\n\n    kubewright plan{where} --adopt")


def _pin(export: str, directory: Path) -> None:
    stack, pins, foreign = pins_of(read_pulumi_export(export))
    if not load_project(directory, stack).pulumi_sdk:
        remedy = "Name its folder with --out. For a Pulumi YAML program, leave out --keep-program."
        raise KubewrightError(f"{directory.absolute()} has no program that uses Pulumi's SDK", remedy=remedy)
    path = write_pins(directory, stack, pins)
    for type in foreign:
        warn(f"{type} needs another provider, so the program is refused until that is taken out of it")
    click.echo(printable(f"Wrote {path}. Commit it with the program."))
    for setting in pins.secrets.values():
        click.echo(printable(f"For the first `up`, give the present value of {setting} in {variable_for(setting)}."))
    where = f"{directory_option(directory)} --stack {stack}"
    click.echo(f"See what taking the stack over would change:\n\n    kubewright plan{where} --adopt")
