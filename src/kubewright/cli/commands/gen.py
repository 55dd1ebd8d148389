"""`kubewright gen`: types from CRDs."""

from importlib import import_module
from pathlib import Path

import click

from kubewright.cli import options
from kubewright.codegen.crds import read_crds
from kubewright.codegen.files import write_generated
from kubewright.graph.errors import KubewrightError, raise_all
from kubewright.manifest.documents import Document
from kubewright.manifest.sources import load_manifests


@click.command()
@click.argument("locations", nargs=-1, metavar="[FILE|DIR|GLOB|URL|-]...")
@click.option("--lang", required=True, type=click.Choice(["python", "go", "typescript"]))
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder to write.")
@click.option("--import-path", metavar="PATH", help="How Go and TypeScript import that folder. Python needs none.")
@click.option("--chart", metavar="REF", help="Read the CRDs of a Helm chart.")
@click.option("--version", default="", metavar="V", help="With --chart.")
@click.option("--values", multiple=True, metavar="FILE", help="With --chart, for CRDs that a value switches on.")
@click.option("--set", "settings", multiple=True, metavar="K=V", help="With --chart.")
@click.option("--from-cluster", is_flag=True, help="Read the CRDs that a cluster has.")
@click.option("--kubeconfig", type=click.Path(dir_okay=False, path_type=Path), help="With --from-cluster.")
@click.option("--context", type=options.not_empty, metavar="NAME", help="With --from-cluster.")
@click.option("--sandbox", is_flag=True, help="With --from-cluster: read the local sandbox.")
def command(
    locations: tuple[str, ...],
    lang: str,
    out: Path,
    import_path: str | None,
    chart: str | None,
    version: str,
    values: tuple[str, ...],
    settings: tuple[str, ...],
    from_cluster: bool,
    kubeconfig: Path | None,
    context: str | None,
    sandbox: bool,
) -> None:
    """Generate types from CRDs. Other objects in the input are passed over."""
    if not (locations or from_cluster or chart):
        raise click.UsageError("Name files, folders or URLs, or give --from-cluster or --chart.")
    if (version or values or settings) and not chart:
        raise click.UsageError("--version, --values and --set go with --chart.")
    if (kubeconfig or context or sandbox) and not from_cluster:
        raise click.UsageError("--kubeconfig, --context and --sandbox go with --from-cluster.")
    if sandbox and (kubeconfig or context):
        raise click.UsageError("--sandbox cannot be combined with --kubeconfig or --context.")
    documents = load_manifests(locations, Path())
    if from_cluster:
        documents += _from_cluster(kubeconfig, context, sandbox)
    if chart:
        documents += _from_chart(chart, version, values, settings)
    model, errors = read_crds(documents)
    if not model.packages:
        raise_all(errors or [KubewrightError("the input holds no CustomResourceDefinition with a served version")])
    write_generated(out, import_module(f"kubewright.codegen.{lang}.emitter").emit(model, out, import_path))
    for package in model.packages:
        click.echo(f"{out / package.path}: {', '.join(kind.shape for kind in package.kinds)}")
    raise_all(errors)


def _from_chart(chart: str, version: str, values: tuple[str, ...], settings: tuple[str, ...]) -> list[Document]:
    from kubewright.cli.views.safety import printable
    from kubewright.helm.crds import chart_crds
    from kubewright.helm.inputs import ChartInputs

    inputs = ChartInputs(chart, version, value_yaml_files=list(values), set=list(settings))
    return chart_crds(inputs, Path(), lambda text: click.echo(f"warning: {printable(text)}", err=True))


def _from_cluster(kubeconfig: Path | None, context: str | None, sandbox: bool) -> list[Document]:
    from kubewright.codegen.cluster import installed_crds
    from kubewright.kube.config import load_connection
    from kubewright.sandbox.control import ensure
    from kubewright.tools.loop import run_to_end

    return run_to_end(installed_crds(load_connection(ensure() if sandbox else kubeconfig, context)))
