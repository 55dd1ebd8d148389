"""The benchmark believes no tool, and reports what it measured."""

from xml.etree import ElementTree

import pytest

from bench.contenders import Floor, Kubectl
from bench.fleet import fleet
from bench.relay import delayed
from bench.report import Scenario, chart, table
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
    setting = Scenario(1000, 20, ["kubewright", "helm"], seconds)
    assert table(setting).splitlines()[2:] == [
        "| plan, no change | 1.00 s | - |",
        "| up, no change | 2.00 s | 6.00 s (3.0x) |",
    ]
    assert "6.00 s" in list(ElementTree.fromstring(chart([setting], columns=1)).itertext())
