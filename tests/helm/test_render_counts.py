"""How often Helm runs, and that a CRD is parsed again only when its text has changed."""

import logging

import pytest
from support.charts import config_map, crd, secret

from kubewright.api import Inputs, Stack
from kubewright.helm.objects import parse, parsed_crds

LEVEL = config_map("settings", '{level: "{{ .Values.level }}"}')
PASSWORD = secret("db", password="{{ randAlphaNum 20 }}")
PHASE = "# {{ .Release.IsInstall }}\n"


@pytest.mark.parametrize(
    ("files", "counts"),
    [
        ({"a.yaml": LEVEL}, [1, 0, 1]),
        ({"a.yaml": LEVEL, "b.yaml": PASSWORD}, [2, 0, 2]),
        ({"a.yaml": PHASE + LEVEL, "b.yaml": PASSWORD}, [3, 0, 2]),
    ],
    ids=["plain", "with decoys for its password", "and as an upgrade"],
)
def test_the_runs_of_helm_for_an_install_no_change_and_a_change(site, caplog, files, counts):
    site.chart(files)
    caplog.set_level(logging.DEBUG, "kubewright.programs")

    def runs(level):
        caplog.clear()
        inputs = Inputs(chart="./chart", set=[f"level={level}"])
        Stack(site.folder, project="app", namespace=site.namespace, kubeconfig=site.kubeconfig, inputs=inputs).up()
        return len([message for message in caplog.messages if "helm template" in message])

    assert [runs(1), runs(1), runs(2)] == counts


def test_a_crd_is_taken_from_the_last_render_only_if_its_text_is_the_same():
    def output(description):
        documents = crd("example.com", description=description), config_map("a")
        return "".join(f"---\n# Source: app/templates/a.yaml\n{text}\n" for text in documents)

    first = parse(output("old"))
    same, changed = parse(output("old"), parsed_crds(first)), parse(output("new"), parsed_crds(first))
    assert same == first and same[0].manifest is first[0].manifest and same[1].manifest is not first[1].manifest
    assert changed == parse(output("new")) != first
