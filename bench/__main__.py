"""The benchmark's command line."""

import os
import platform
import signal
import sys
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path

import click

from bench.charts import CHART_TOOLS, chart_trial, charts_in
from bench.contenders import CONTENDERS
from bench.fleet import KINDS
from bench.report import Scenario, bars, table, table_of_charts
from bench.trial import STEPS, trial
from kubewright.graph.errors import KubewrightError
from kubewright.tools.catalog import KUBERNETES


def comma_list_of(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if unknown := set(text.split(",")).difference(known):
            raise ValueError(f"{', '.join(sorted(unknown))} is not among {', '.join(known)}")
        return [name for name in known if name in text.split(",")]

    return parse


def fleet_size(text: str) -> int:
    if (size := int(text)) <= 0 or size % len(KINDS):
        raise ValueError(f"an app has {len(KINDS)} objects, so give a positive multiple of that")
    return size


def milliseconds(text: str) -> list[int]:
    return [abs(int(number)) for number in text.split(",")]


@click.command(context_settings={"show_default": True})
@click.option("--tools", type=comma_list_of(CONTENDERS), default=",".join(CONTENDERS), metavar="LIST")
@click.option("--steps", type=comma_list_of(STEPS), default=",".join(STEPS), metavar="LIST")
@click.option("--objects", type=fleet_size, default="1000", metavar="N", help="The size of the fleet.")
@click.option("--terraform-objects", type=fleet_size, default="200", metavar="N", help="The most that Terraform gets.")
@click.option("--round-trips", type=milliseconds, default="0,20,200", metavar="LIST", help="Added delays, in ms.")
@click.option("--repeats", type=click.IntRange(1), default=3, help="Runs of each tool, each on a new control plane.")
@click.option(
    "--charts",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="Time the Helm charts of this folder, beside Helm, in place of the fleet.",
)
@click.option("--svg", type=click.Path(dir_okay=False, path_type=Path), help="Draw the fleet's figures as bars.")
def main(
    tools: list[str],
    steps: list[str],
    objects: int,
    terraform_objects: int,
    round_trips: list[int],
    repeats: int,
    charts: Path | None,
    svg: Path | None,
) -> None:
    """Time kubewright beside its peers, and print medians as Markdown. Exits 1 if a tool fails a step."""
    click.echo(
        f"Median of {repeats}, on Kubernetes {KUBERNETES} with {os.cpu_count()} cores of {platform.machine()}. "
        "In brackets: the time as a multiple of kubewright's."
    )
    bench = Bench(steps, round_trips, repeats)
    if charts:
        bench.time_charts(charts, [tool for tool in tools if tool in CHART_TOOLS])
    else:
        groups = {objects: tools}
        if "terraform" in tools and terraform_objects < objects:
            groups = {
                objects: [tool for tool in tools if tool != "terraform"],
                terraform_objects: [tool for tool in tools if tool in ("kubewright", "terraform")],
            }
        scenarios = [scenario for size, group in groups.items() if group for scenario in bench.time_fleet(size, group)]
        if svg:
            svg.write_text(bars(scenarios, columns=len(round_trips)))
    sys.exit(bench.has_failed)


class Bench:
    def __init__(self, steps: list[str], round_trips: list[int], repeats: int) -> None:
        self._steps, self._round_trips, self._repeats = steps, round_trips, repeats
        self.has_failed = False

    def time_fleet(self, size: int, tools: list[str]) -> Iterator[Scenario]:
        for delay in self._round_trips:
            scenario = Scenario(f"{size:,} objects", delay, tools)
            self._record(scenario, partial(trial, size=size, round_trip_ms=delay, steps=self._steps))
            click.echo(f"\n{table(scenario)}")
            yield scenario

    def time_charts(self, folder: Path, tools: list[str]) -> None:
        if not (charts := charts_in(folder)):
            raise click.UsageError(f"{folder} has no chart NAME with a file NAME.upgrade.yaml beside it.")
        for delay in self._round_trips:
            scenarios = [Scenario(chart.name, delay, tools) for chart in charts]
            for chart, scenario in zip(charts, scenarios, strict=True):
                self._record(scenario, partial(chart_trial, chart=chart, round_trip_ms=delay, steps=self._steps))
            click.echo(f"\n{table_of_charts(scenarios)}")

    def _record(self, scenario: Scenario, run: Callable[[str], Iterator[tuple[str, float]]]) -> None:
        for tool in scenario.tools * self._repeats:  # The tools take turns, so that a slow minute affects all alike.
            try:
                for step, seconds in run(tool):
                    scenario.seconds.setdefault(step, {}).setdefault(tool, []).append(seconds)
                    click.echo(f"{scenario.title}: {tool}: {STEPS[step]}: {seconds:.2f} s", err=True)
            except KubewrightError as error:
                click.echo(f"{scenario.title}: {tool} failed: {error}", err=True)
                self.has_failed = True


if __name__ == "__main__":
    # Treat SIGTERM like Ctrl-C, so that the control plane is stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    main()
