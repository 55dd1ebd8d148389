"""A chart's CRDs, for generating types."""

from pathlib import Path

from kubewright.graph.errors import KubewrightError, Source
from kubewright.helm.charts import Warn, locate
from kubewright.helm.inputs import ChartInputs
from kubewright.helm.template import TemplateJob, crds_folder, render
from kubewright.manifest.documents import Document
from kubewright.tools.loop import run_to_end


def chart_crds(inputs: ChartInputs, directory: Path, warn: Warn) -> list[Document]:
    """Return the CRDs in `crds/`, and those that the templates render for these values. It needs no cluster."""
    return run_to_end(_crds(inputs, directory, warn))


async def _crds(inputs: ChartInputs, directory: Path, warn: Warn) -> list[Document]:
    chart = await locate(inputs, directory, warn)
    try:
        objects = await render(TemplateJob(chart, "release", "default", inputs.merged_values(directory), inputs.set))
    except KubewrightError as error:
        with chart.assembled() as path:
            if not (objects := await crds_folder(path)):
                raise
        warn(f"only crds/ was read, as the templates do not render: {error.message}")
    crds = (rendered for rendered in objects if rendered.manifest["kind"] == "CustomResourceDefinition")
    return [Document(crd.manifest, Source(crd.source)) for crd in crds]
