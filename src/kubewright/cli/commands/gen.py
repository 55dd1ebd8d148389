"""`kubewright gen`: types from CRDs."""

from importlib import import_module
from pathlib import Path

import click

from kubewright.cli import options
from kubewright.cli.views.notices import warn
from kubewright.codegen.crds import read_crds
from kubewright.codegen.files import write_generated
from kubewright.graph.errors import KubewrightError, raise_all
from kubewright.manifest.documents import Document
from kubewright.manifest.sources import load_manifests


@click.command()
@click.argument("locations", nargs=-1, metavar="[FILE|DIR|GLOB|URL|-]...")
@click.option(
    "--lang", required=True, type=click.Choice(["python", "go", "typescript"]), help="The language to generate."
)
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder to write to.")
@click.option(
    "--import-path", metavar="PATH", help="Make the folder a Go module or an npm package with this import path."
)
@click.option("--chart", metavar="CHART", help="Read the CRDs of a Helm chart.")
@options.chart_options()
@options.flag("--from-cluster", "Read the CRDs that are installed in a cluster.")
@options.cluster
def command(
    locations: tuple[str, ...],
    lang: str,
    out: Path,
    import_path: str | None,
    chart: str | None,
    version: str | None,
    values: tuple[str, ...],
    assignments: tuple[str, ...],
    from_cluster: bool,
    kubeconfig: Path | None,
    context: str | None,
    sandbox: bool,
) -> None:
    """Generate types from CustomResourceDefinitions, so that a program can declare custom resources.

    The CRDs come from the given manifests, from --chart or from --from-cluster. Other objects are ignored.

    \b
    Example:
      kubewright gen crds.yaml --lang python --out crds
    """
    if not (locations or from_cluster or chart):
        raise click.UsageError("Name files, folders or URLs, or give --from-cluster or --chart.")
    options.check_chart_options(chart, version, values, assignments)
    if (kubeconfig or context or sandbox) and not from_cluster:
        raise click.UsageError("--kubeconfig, --context and --sandbox can only be used with --from-cluster.")
    options.check_cluster_choice(sandbox, kubeconfig, context)
    documents = load_manifests(locations, Path())
    if from_cluster:
        documents += _from_cluster(kubeconfig, context, sandbox)
    if chart:
        documents += _from_chart(chart, version or "", values, assignments)
    model, errors = read_crds(documents)
    if not model.packages:
        remedy = "If a chart creates its CRDs only when a value is set, pass that value with --set." if chart else None
        raise_all(
            errors
            or [KubewrightError("the input has no CustomResourceDefinition with a served version", remedy=remedy)]
        )
    write_generated(out, import_module(f"kubewright.codegen.{lang}.emitter").emit(model, out, import_path))
    for package in model.packages:
        click.echo(f"{out / package.path}: {', '.join(kind.shape for kind in package.kinds)}")
    raise_all(errors)


def _from_chart(chart: str, version: str, values: tuple[str, ...], assignments: tuple[str, ...]) -> list[Document]:
    from kubewright.helm.crds import chart_crds
    from kubewright.helm.inputs import ChartInputs

    inputs = ChartInputs(chart, version, value_yaml_files=list(values), set=list(assignments))
    return chart_crds(inputs, Path(), warn)


def _from_cluster(kubeconfig: Path | None, context: str | None, sandbox: bool) -> list[Document]:
    from kubewright.codegen.cluster import installed_crds
    from kubewright.kube.config import load_connection
    from kubewright.sandbox.control import ensure
    from kubewright.tools.loop import run_to_end

    return run_to_end(installed_crds(load_connection(ensure() if sandbox else kubeconfig, context)))
