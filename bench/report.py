"""The figures as Markdown tables and as bars in SVG."""

from statistics import median

from msgspec import Struct

from bench.charts import CHART_STEPS
from bench.trial import STEPS

COLOURS = {"kubewright": "#1a7f37", "kubectl": "#326ce5", "helm": "#bf8700", "terraform": "#844fba", "floor": "#8c959f"}
PANEL_WIDTH, BAR_START, LONGEST_BAR, LINE = 430, 95, 260, 17


class Scenario(Struct):
    """Some work and a round-trip time, with the measurements for them."""

    work: str
    round_trip_ms: int
    tools: list[str]
    seconds: dict[str, dict[str, list[float]]] = {}
    """The seconds of each run, by step and then by tool."""

    @property
    def title(self) -> str:
        return f"{self.work}, {self.distance}"

    @property
    def distance(self) -> str:
        return f"{self.round_trip_ms} ms round trip" if self.round_trip_ms else "loopback"

    def medians(self) -> dict[str, dict[str, float]]:
        return {
            label: {tool: median(self.seconds[step][tool]) for tool in self.tools if tool in self.seconds[step]}
            for step, label in STEPS.items()
            if step in self.seconds
        }


def table(scenario: Scenario) -> str:
    rows = [[step, *(_cell(tool, times) for tool in scenario.tools)] for step, times in scenario.medians().items()]
    return _markdown([scenario.title, *scenario.tools], rows)


def table_of_charts(scenarios: list[Scenario]) -> str:
    """A row for each chart, and a column for each step and tool."""
    columns = [(step, tool) for step in CHART_STEPS for tool in scenarios[0].tools]
    head = [scenarios[0].distance, *(f"{CHART_STEPS[step]}: {tool}" for step, tool in columns)]
    rows = [
        [scenario.work, *(_cell(tool, scenario.medians().get(STEPS[step], {})) for step, tool in columns)]
        for scenario in scenarios
    ]
    return _markdown(head, rows)


def _markdown(head: list[str], rows: list[list[str]]) -> str:
    alignments = ["---", *["---:"] * (len(head) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, alignments, *rows))


def _cell(tool: str, times: dict[str, float]) -> str:
    if tool not in times:
        return "-"
    if tool == "kubewright" or "kubewright" not in times:
        return f"{times[tool]:.2f} s"
    ratio = times[tool] / times["kubewright"]
    return f"{times[tool]:.2f} s ({ratio:.{2 if ratio < 1 else 1}f}x)"


def bars(scenarios: list[Scenario], columns: int) -> str:
    """Draw a panel for each scenario. Each step has its own linear scale."""
    shapes, top = [], 0
    for first in range(0, len(scenarios), columns):
        panels = [_panel(scenario) for scenario in scenarios[first : first + columns]]
        for column, lines in enumerate(panels):
            shapes += [
                f'<g transform="translate({12 + column * PANEL_WIDTH} {(top + row + 1.5) * LINE})">{line}</g>'
                for row, line in enumerate(lines)
            ]
        top += max(map(len, panels)) + 2
    size = f'width="{columns * PANEL_WIDTH}" height="{top * LINE}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12" fill="#1f2328">'
    return "\n".join([head, f'<rect {size} fill="#fff"/>', *shapes, "</svg>\n"])


def _panel(scenario: Scenario) -> list[str]:
    lines = [f'<text font-size="15" font-weight="bold">{scenario.title}</text>']
    for step, times in scenario.medians().items():
        lines.append(f'<text y="2" font-weight="bold">{step}</text>')
        for tool, seconds in times.items():
            length = max(1, round(LONGEST_BAR * seconds / max(times.values())))
            lines.append(
                f'<text x="10">{tool}</text>'
                f'<rect x="{BAR_START}" y="-11" width="{length}" height="13" fill="{COLOURS[tool]}"/>'
                f'<text x="{BAR_START + length + 6}">{seconds:.2f} s</text>'
            )
    return lines
