"""Stacks that are large in other ways than the fleet: many charts, one huge object, many clusters."""

import json
import random
import string
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path

from bench import direct
from bench.charts import charts_in, values_options
from bench.fleet import fleet, write_fleet
from bench.relay import delayed
from bench.timing import UP, Row, processor_time, run, timed
from kubewright.sandbox.control import Sandbox
from kubewright.sandbox.settings import SandboxOptions
from kubewright.tools import programs

_CHARTS, _CLUSTERS, _ROUND_TRIP_MS = 50, 10, 20
_LARGE_TEMPLATE = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: large}
data:
  settings: |
    level: {{ .Values.level }}
    token: {{ randAlphaNum 16 }}
{{ .Files.Get "settings.txt" | indent 4 }}
"""


def many_charts(kubeconfig: Path, folder: Path) -> Iterator[Row]:
    """Each chart is used several times, so none may define a CRD or an object whose name is fixed."""
    lines, templates = ["import kubewright as kw"], 0.0
    for number, chart in enumerate(islice(cycle(charts_in(folder)), _CHARTS)):
        name, options = f"app-{number}", values_options(chart, "install")
        direct.create_namespace(kubeconfig, name)
        templates += processor_time(programs.find("helm"), "template", name, chart, "-n", name, *options)
        files = [option.removeprefix("--values=") for option in options]
        lines.append(f"kw.Chart({name!r}, chart={str(chart)!r}, namespace={name!r}, value_yaml_files={files!r})")
    _write_program(Path("charts"), lines)
    yield "One `helm template` each", templates
    yield "The first `up`", processor_time(*UP, "--no-hooks", "-C", "charts")
    yield "`up`, no change", processor_time(*UP, "--no-hooks", "-C", "charts")


def large_config_map() -> Iterator[Row]:
    chance = random.Random(1)
    words = ["".join(chance.choices(string.ascii_letters, k=chance.randint(2, 16))) for _ in range(3000)]
    lines = (f"{chance.choice(words)}: {' '.join(chance.choices(words, k=4))}\n" for _ in range(17_600))
    Path("large/templates").mkdir(parents=True)
    Path("large/Chart.yaml").write_text(json.dumps({"apiVersion": "v2", "name": "large", "version": "1.0.0"}))
    Path("large/settings.txt").write_text("".join(lines))
    Path("large/templates/settings.yaml").write_text(_LARGE_TEMPLATE)
    yield "`helm template`", processor_time(programs.find("helm"), "template", "large")
    for step, level in (("install", 1), ("no change", 1), ("one value changed", 2)):
        yield f"`up`, {step}", processor_time(*UP, "--chart=./large", "--project=large", f"--set=level={level}")


def many_clusters() -> Iterator[Row]:
    write_fleet(fleet(100, "default"), Path("fleet"))
    with ExitStack() as running:
        kubeconfigs = []
        for number in range(_CLUSTERS):
            running.callback((sandbox := Sandbox(Path(f"cluster-{number}").absolute())).down)
            kubeconfig = sandbox.up(SandboxOptions(controllers=False))
            kubeconfigs.append(running.enter_context(delayed(kubeconfig, _ROUND_TRIP_MS)))
        lines = ["import kubewright as kw"]
        for number, kubeconfig in enumerate(kubeconfigs):
            options = f"kw.Options(cluster=kw.Cluster('c{number}', kubeconfig={str(kubeconfig)!r}))"
            lines.append(f"kw.ConfigFile('fleet-{number}', file='../fleet/fleet.yaml', opts={options})")
            _write_program(Path("clusters"), lines)
            if number == 0:
                yield "`up`, no change, one cluster", timed(*UP, "-C", "clusters")
        yield "`up` that adds nine clusters", run(*UP, "-C", "clusters")
        yield "`up`, no change, ten clusters", timed(*UP, "-C", "clusters")


def _write_program(folder: Path, lines: list[str]) -> None:
    folder.mkdir(exist_ok=True)
    (folder / "kubewright.yaml").write_text(json.dumps({"name": folder.name, "runtime": "python"}))
    (folder / "__main__.py").write_text("\n".join(lines))
