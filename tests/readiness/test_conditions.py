import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kubewright.graph.errors import KubewrightError
from kubewright.readiness.conditions import parse_wait_for
from kubewright.readiness.rules import assess
from kubewright.readiness.verdict import Broken, Pending, Ready

WIDGET = {
    "apiVersion": "example.com/v1",
    "kind": "Widget",
    "metadata": {"generation": 2, "labels": {"example.com/a}=b": "yes"}},
    "status": {
        "phase": "Running",
        "count": 3,
        "open": True,
        "query": "a=b",
        "conditions": [
            {"type": "Ready", "status": "False"},
            {"type": "Synced", "status": "True"},
            {"type": "Old", "status": "True", "observedGeneration": 1},
        ],
    },
}


@pytest.mark.parametrize(
    ("expression", "verdict"),
    [
        ("condition=Synced", Ready()),
        ("condition=synced=true", Ready()),
        ("condition=Ready=False", Ready()),
        ("condition=Ready", Pending("Ready is False")),
        ("condition=Absent=False", Pending("it has no condition Absent yet")),
        ("condition=Old", Pending("its condition Old dates from before this change")),
        ("jsonpath={.status.phase}=Running", Ready()),
        ("jsonpath={ $.status.count }=3", Ready()),
        ("jsonpath={.status.open}=true", Ready()),
        ("jsonpath={.status.query}=a=b", Ready()),
        ("jsonpath={.status.conditions}", Ready()),
        ("jsonpath={.metadata.labels['example.com/a}=b']}=yes", Ready()),
        ('jsonpath={.status.conditions[?(@.type=="Synced")].status}=True', Ready()),
        ("jsonpath={.status.phase}=Done", Pending(".status.phase is Running, not Done")),
        ('["condition=Synced", "jsonpath={.status.url}"]', Pending(".status.url is not set yet")),
    ],
)
def test_expressions_replace_the_rule(expression, verdict):
    assert assess(WIDGET, parse_wait_for(expression)) == verdict


def test_a_terminal_failure_ends_the_wait_unless_it_is_awaited():
    job = WIDGET | {"apiVersion": "batch/v1", "kind": "Job"}
    job["status"] = {"conditions": [{"type": "Failed", "status": "True"}]}
    assert isinstance(assess(job, parse_wait_for("condition=Complete")), Broken)
    assert assess(job, parse_wait_for("condition=Failed")) == Ready()


def test_a_secrets_value_is_never_quoted():
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {}, "data": {"key": "c2VjcmV0"}}
    assert "c2VjcmV0" not in assess(secret, parse_wait_for("jsonpath={.data.key}=x")).reason


def test_a_comparison_that_can_never_hold_fails():
    with pytest.raises(KubewrightError, match="can never equal"):
        assess(WIDGET, parse_wait_for("jsonpath={.status.conditions}=True"))


@pytest.mark.parametrize(
    "text",
    [
        *("", "Ready", "condition=", "condition=A=", "jsonpath={}", "jsonpath={ }", "jsonpath=.a", "jsonpath={.a}="),
        *(
            "jsonpath='{.a}'=b",
            "jsonpath={.a}={.b}",
            "jsonpath={.a}==b",
            "jsonpath={.a[}",
            "[]",
            "[1]",
            '["x"',
            "[\ud800",
        ),
        pytest.param("jsonpath={.a[?" + "(" * 2000 + "@" + ")" * 2000 + "]}", id="deep"),
        pytest.param("condition=" + "a" * 5000, id="long"),
    ],
)
def test_mistakes_are_refused(text):
    with pytest.raises(KubewrightError, match="wait expression"):
        parse_wait_for(text)


PIECES = [
    *".[]()?@$*'\"\\{}=!<,:- \n",
    "..",
    "==",
    "&&",
    "status",
    "conditions",
    "1",
    "9e999",
    "\\u",
    "length(",
    "match(",
]


@settings(max_examples=500)
@given(
    st.sampled_from(["jsonpath={%s}", "jsonpath={.status[?%s]}=1", "%s"]), st.lists(st.sampled_from(PIECES) | st.text())
)
def test_any_text_gives_a_verdict_or_a_refusal(frame, pieces):
    with suppress(KubewrightError):
        assert isinstance(assess(WIDGET, parse_wait_for(frame % "".join(pieces))), Ready | Pending)


def test_the_manuals_expressions_are_valid():
    page = (Path(__file__).parents[2] / "docs" / "reference/readiness.md").read_text()
    examples = re.findall(r'^\| `((?:\["|condition=|jsonpath=).*?)` \|', page, re.MULTILINE)
    assert [len(parse_wait_for(example)) for example in examples] == [1, 1, 1, 1, 1, 2]
