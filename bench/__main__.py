"""The benchmark's command line."""

import os
import platform
import signal
import sys
from collections.abc import Callable, Collection
from pathlib import Path

import click

from bench.contenders import CONTENDERS
from bench.fleet import KINDS
from bench.report import Scenario, chart, table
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
@click.option("--round-trips", type=milliseconds, default="0,20", metavar="LIST", help="Added delays, in ms.")
@click.option("--repeats", type=click.IntRange(1), default=3, help="Runs of each tool, each on a new control plane.")
@click.option("--chart", "chart_file", type=click.Path(dir_okay=False, path_type=Path), help="Write an SVG chart.")
def main(
    tools: list[str],
    steps: list[str],
    objects: int,
    terraform_objects: int,
    round_trips: list[int],
    repeats: int,
    chart_file: Path | None,
) -> None:
    """Time kubewright beside its peers, and print medians as Markdown. Exits 1 if a tool fails a step."""
    groups = {objects: tools}
    if "terraform" in tools and terraform_objects < objects:
        groups = {
            objects: [tool for tool in tools if tool != "terraform"],
            terraform_objects: [tool for tool in tools if tool in ("kubewright", "terraform")],
        }
    scenarios = [Scenario(size, delay, group) for size, group in groups.items() if group for delay in round_trips]
    click.echo(
        f"Median of {repeats}, on Kubernetes {KUBERNETES} with {os.cpu_count()} cores of {platform.machine()}. "
        "In brackets: the time as a multiple of kubewright's."
    )
    succeeded = True
    for scenario in scenarios:
        for tool in scenario.tools * repeats:  # The tools take turns, so that a slow minute affects them all alike.
            succeeded &= record(scenario, tool, steps)
        click.echo(f"\n{table(scenario)}")
    if chart_file:
        chart_file.write_text(chart(scenarios, columns=len(round_trips)))
    sys.exit(not succeeded)


def record(scenario: Scenario, tool: str, steps: list[str]) -> bool:
    try:
        for step, seconds in trial(tool, scenario.size, scenario.round_trip_ms, steps):
            scenario.seconds.setdefault(step, {}).setdefault(tool, []).append(seconds)
            click.echo(f"{scenario.title}: {tool}: {STEPS[step]}: {seconds:.2f} s", err=True)
    except KubewrightError as error:
        click.echo(f"{scenario.title}: {tool} failed: {error}", err=True)
        return False
    return True


if __name__ == "__main__":
    # Treat SIGTERM like Ctrl-C, so that the control plane is stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    main()
