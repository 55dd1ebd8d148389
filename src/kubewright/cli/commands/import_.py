"""`kubewright import`: write a program from what exists already."""

import shlex
from pathlib import Path
from typing import Any

import click

from kubewright.api.workspace import ClusterChoice
from kubewright.cli import options
from kubewright.cli.new_project import LANGUAGES, create_project, directory_option, project_name
from kubewright.cli.views.safety import printable
from kubewright.importer.cluster import ClusterReader
from kubewright.importer.program import assemble, project_files
from kubewright.importer.sources import Sources, gather
from kubewright.tools.loop import run_to_end


@click.command("import")
@click.argument("objects", nargs=-1, metavar="[KIND/NAME | KIND[,KIND...]]...")
@click.option("--lang", required=True, type=click.Choice(LANGUAGES))
@click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The new project's folder."
)
@click.option(
    "-n",
    "--namespace",
    type=options.not_empty,
    metavar="NAME",
    help="Where to look. With nothing else, all that it holds.",
)
@click.option("-l", "--selector", metavar="K=V", help="Only objects with these labels.")
@click.option("-f", "--file", "files", multiple=True, metavar="FILE|DIR|GLOB|URL|-", help="Manifests. Repeatable.")
@click.option("--helm", "releases", multiple=True, metavar="RELEASE", help="A Helm release. Repeatable.")
@click.option("--pulumi", metavar="FILE|-", help="The output of `pulumi stack export`.")
@click.option("--terraform", metavar="FILE|-", help="A state file, or the output of `terraform state pull`.")
@options.cluster
def command(
    lang: str,
    out: Path,
    namespace: str | None,
    context: str | None,
    kubeconfig: Path | None,
    sandbox: bool,
    **named: Any,
) -> None:
    """Write a project from live objects, manifests, a Helm release, or Pulumi's or Terraform's state.

    Nothing in the cluster changes, and no file is overwritten.
    """
    sources, name = Sources(**named), project_name(out)
    if sources == Sources() and not namespace:
        raise click.UsageError("Name objects, or give -n, -l, -f, --helm, --pulumi or --terraform.")
    if sources.selector and (sources.has_records or any("/" in word for word in sources.objects)):
        raise click.UsageError("-l selects among the live objects of a namespace or of some kinds, and nothing else.")
    if sandbox and (kubeconfig or context):
        raise click.UsageError("--sandbox cannot be combined with --kubeconfig or --context.")
    connect = ClusterChoice(context, kubeconfig, sandbox).connect
    found = run_to_end(gather(sources, ClusterReader(connect, namespace, _warn)))
    program = assemble(found, namespace, _warn)
    create_project(lang, out, project_files(program, lang, name, context))
    count = len(program.declarations)
    click.echo(f"Wrote the project {name}, with {count} object{'' if count == 1 else 's'}.")
    if program.secrets:
        click.echo("No secret value is written: kubewright.default.yaml says where each is read from.")
    where = directory_option(out) + (" --sandbox" if sandbox else "")
    where += f" --kubeconfig {shlex.quote(str(kubeconfig))}" if kubeconfig else ""
    click.echo(f"See what taking them over would change:\n\n    kubewright plan{where} --adopt")


def _warn(text: str) -> None:
    click.echo(f"warning: {printable(text)}", err=True)
