"""A chart's CRDs, for generating types."""

from pathlib import Path

from kubewright.graph.errors import KubewrightError, Source
from kubewright.helm.charts import Warn, locate
from kubewright.helm.inputs import ChartInputs
from kubewright.helm.rendering import Job, crds_folder, render
from kubewright.manifest.documents import Document
from kubewright.tools.loop import run_to_end


def chart_crds(inputs: ChartInputs, directory: Path, warn: Warn) -> list[Document]:
    """Those in `crds/`, and those that the templates give for these values. It needs no cluster."""
    return run_to_end(_crds(inputs, directory, warn))


async def _crds(inputs: ChartInputs, directory: Path, warn: Warn) -> list[Document]:
    chart = await locate(inputs, directory, warn)
    try:
        objects = await render(Job(chart, "release", "default", inputs.merged_values(directory), inputs.set))
    except KubewrightError as error:
        with chart.assembled() as path:
            if not (objects := await crds_folder(path)):
                raise
        warn(f"only crds/ was read, as the templates do not render: {error.message}")
    crds = (one for one in objects if one.manifest["kind"] == "CustomResourceDefinition")
    return [Document(one.manifest, Source(one.source)) for one in crds]
