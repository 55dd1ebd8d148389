"""Takes one tool through a chart's install, a run with no change and a change of one value, and checks its work.

Beside a chart NAME, the file NAME.install.yaml holds values for all steps, and NAME.upgrade.yaml holds the change.
"""

import json
from collections.abc import Collection, Iterator
from pathlib import Path

from bench.contenders import Contender
from bench.trial import warm_contender
from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Json
from kubewright.tools import programs
from scripts import dev_programs

CHART_STEPS = {"create": "install", "noop": "no change", "change": "one value changed"}
CHART_TOOLS = ("kubewright", "helm")


def charts_in(folder: Path) -> list[Path]:
    """The charts that have a change beside them."""
    names = sorted(file.name.removesuffix(".upgrade.yaml") for file in folder.glob("*.upgrade.yaml"))
    return [folder / name for name in names]


def values_options(chart: Path, stage: str) -> list[str]:
    file = chart.with_name(f"{chart.name}.{stage}.yaml")
    return [f"--values={file}"] if file.exists() else []


def chart_trial(tool: str, chart: Path, round_trip_ms: int, steps: Collection[str]) -> Iterator[tuple[str, float]]:
    with warm_contender(tool, round_trip_ms) as contender:
        yield from measure_chart(contender, chart, steps)


def measure_chart(contender: Contender, chart: Path, steps: Collection[str]) -> Iterator[tuple[str, float]]:
    before = None
    for step, label in CHART_STEPS.items():
        if step not in steps and step != "create":
            continue
        values = values_options(chart, "install") + (values_options(chart, "upgrade") if step == "change" else [])
        seconds = contender.deploy_chart(chart, values)
        after = _live_contents(contender, chart, values)
        if step == "change" and after == before:
            raise KubewrightError(f"after {label}, the chart's objects are as they were")
        before = after
        if step in steps:
            yield step, seconds


def _live_contents(contender: Contender, chart: Path, values: list[str]) -> list[Json]:
    """Read each object that Helm renders for these values. It fails if one is missing."""
    flags = "--no-hooks", "--skip-tests", "--include-crds", "--dry-run=server", "--take-ownership"
    template = programs.find("helm"), "template", contender.namespace, chart, "-n", contender.namespace
    (rendered := contender.folder / "rendered.yaml").write_text(contender.output(*template, *flags, *values))
    found = json.loads(contender.output(dev_programs.find("kubectl"), "get", "-o=json", "-f", rendered))
    return [[live.get("spec"), live.get("data")] for live in found.get("items", [found])]
