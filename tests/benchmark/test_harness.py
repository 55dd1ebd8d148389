"""The benchmark believes no tool, and reports what it measured."""

from xml.etree import ElementTree

import pytest

from bench.charts import charts_in, measure_chart
from bench.contenders import Floor, Helm, Kubectl
from bench.fleet import fleet, write_fleet
from bench.relay import delayed
from bench.report import Scenario, bars, table, table_of_charts
from bench.trial import STEPS, measure
from kubewright.graph.errors import KubewrightError


def test_the_changed_fleet_differs_in_one_deployment():
    pairs = zip(fleet(20, "n"), fleet(20, "n", changed=True), strict=True)
    assert [before["kind"] for before, after in pairs if before != after] == ["Deployment"]


@pytest.mark.parametrize("tool", [Kubectl, Floor])
def test_a_tool_takes_every_step_through_the_relay(tool, kubeconfig, namespace, tmp_path):
    (copy := tmp_path / "kubeconfig").write_bytes(kubeconfig.read_bytes())
    with delayed(copy, 1) as relayed:
        assert list(dict(measure(tool(relayed, namespace, tmp_path / "fleet"), 5, STEPS))) == list(STEPS)


def test_a_tool_that_skips_work_is_caught(kubeconfig, namespace, tmp_path):
    class Idle(Floor):
        def up(self):
            return 0 if self._applied else super().up()

    with pytest.raises(KubewrightError, match=r"after up, one change, 1 objects .*Deployment app-0"):
        list(measure(Idle(kubeconfig, namespace, tmp_path), 5, STEPS))


def test_the_report_has_medians_and_ratios():
    seconds = {"noop": {"kubewright": [1, 2, 9], "helm": [5, 7, 6]}, "plan": {"kubewright": [1]}}
    setting = Scenario("redis", 20, ["kubewright", "helm"], seconds)
    assert table(setting).splitlines()[2:] == [
        "| plan, no change | 1.00 s | - |",
        "| up, no change | 2.00 s | 6.00 s (3.0x) |",
    ]
    assert "6.00 s" in list(ElementTree.fromstring(bars([setting], columns=1)).itertext())
    assert table_of_charts([setting]).splitlines()[2] == "| redis | - | - | 2.00 s | 6.00 s (3.0x) | - | - |"


def test_a_chart_whose_change_is_skipped_is_caught(kubeconfig, namespace, tmp_path):
    class Idle(Helm):
        def deploy_chart(self, chart, values):
            return super().deploy_chart(chart, [])

    write_fleet(fleet(5, namespace), tmp_path)
    (tmp_path / "chart.upgrade.yaml").write_text("replicas: 2\n")
    [chart] = charts_in(tmp_path)
    with pytest.raises(KubewrightError, match="after one value changed, the chart's objects are as they were"):
        list(measure_chart(Idle(kubeconfig, namespace, tmp_path), chart, ["change"]))
