import json
from typing import get_args

import click
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

from kubewright.cli.views.documents import plan_json
from kubewright.cli.views.fields import field_lines
from kubewright.cli.views.markdown import failure_markdown, plan_markdown
from kubewright.cli.views.safety import printable
from kubewright.cli.views.tables import table
from kubewright.cli.views.text import plan_text
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.plan import Change, FieldChange, Highlight, Plan, Topic

HOSTILE = "\x1b[2J\x9b\r\u202e\n```\n# @all <img src=x> [a](b) `\n"


def test_text(plan):
    assert plan_text(plan, color=False).split("\n") == [
        "Stack shop/default: sandbox, namespace shop (new stack)",
        "",
        "+ Service shop/api *",
        "~ Deployment shop/web  spec.replicas: 2 -> 4  (drift: changed by kubectl-scale)",
        "~ Secret shop/db       data.password: (hidden)",
        "~ ConfigMap shop/nginx",
        "    ~ data.conf:",
        "          ... 4 unchanged lines",
        "          line 4",
        "          line 5",
        "        - line 6",
        "        + six",
        "          line 7",
        "          line 8",
        "          ... 3 unchanged lines",
        '    + data.workers: "1"',
        "    - data.old: null",
        "! PersistentVolumeClaim shop/data (replace)",
        "    ! DATA LOSS: 10Gi",
        "    # its class is immutable",
        "= Service shop/noted (unchanged)",
        "    # a field was added by hand",
        "",
        "* Not checked by the server: its Namespace comes in this run (1)",
        "Note: one more thing",
        "",
        "DATA LOSS: 1 change would destroy data, which needs --allow-data-loss.",
        "Plan: 1 create, 3 update, 1 replace, 0 delete, 2 unchanged",
    ]
    assert click.unstyle(colored := plan_text(plan, color=True)) == plan_text(plan, color=False) != colored


def test_nothing_to_do(plan):
    quiet = Plan("a/b", "sandbox", (), plan.unchanged[:1])
    assert plan_text(quiet, color=False) == "Stack a/b: sandbox\n\nNo changes. 1 object unchanged."


def test_json(plan):
    document = json.loads(plan_json(plan))
    assert document["summary"] == {"create": 1, "update": 3, "replace": 1, "delete": 0, "unchanged": 2}
    assert document["notes"] == ["one more thing", "Service shop/noted: a field was added by hand"]
    created, scaled, _, configured, replaced = document["changes"]
    assert scaled == {
        "action": "update",
        "apiVersion": "v1",
        "kind": "Deployment",
        "namespace": "shop",
        "name": "web",
        "diff": [{"path": "spec.replicas", "before": 2, "after": 4, "drift": "kubectl-scale"}],
    }
    assert configured["diff"][1:] == [{"path": "data.workers", "after": "1"}, {"path": "data.old", "before": None}]
    assert (created["unchecked"], replaced["dataLoss"]) == ("its Namespace comes in this run", ["10Gi"])
    assert list(json.loads(plan_json(Plan("a/b", "", [])))) == ["stack", "changes", "summary"]


VALUES = st.text("ab\n", max_size=9) | st.sampled_from([1, "1", True, "true", "1" * 90, int("1" * 18), [1] * 40, [1]])


@given(VALUES, VALUES)
def test_a_difference_is_always_visible(before, after):
    if json.dumps(before) != json.dumps(after):
        heading, *body = field_lines(FieldChange("x", before, after))
        assert any(line.sign[0] in "+-" for line in body) if body else heading.spans[1][0] != heading.spans[3][0]


def test_a_huge_rewrite_is_cut():
    before, after = ("".join(f"{number % step}\n" for number in range(100_000)) for step in (997, 991))
    lines = field_lines(FieldChange("x", before, after))
    assert len(lines) == 202
    assert "more lines; --details shows them all" in lines[-1].spans[0][0]


def test_text_from_outside_stays_text():
    diff = [FieldChange(HOSTILE, HOSTILE, HOSTILE * 2, HOSTILE), FieldChange("x", after={HOSTILE: HOSTILE * 9})]
    highlights = tuple(Highlight(topic, HOSTILE, (HOSTILE,), HOSTILE, HOSTILE) for topic in get_args(Topic))
    key = Key("", "Role", "", HOSTILE)
    change = Change("update", key, "v1", diff, [HOSTILE], HOSTILE, [HOSTILE], None, HOSTILE, highlights)
    plan = Plan(
        HOSTILE, HOSTILE, [change, Change("create", key, "v1", manifest={HOSTILE: "a\n```\n@all"})], notes=[HOSTILE]
    )
    errors = [KubewrightError(HOSTILE, remedy=HOSTILE)]
    comment = "\n".join([plan_markdown(plan, refusals=errors), failure_markdown(errors)])
    for view in (plan_text(plan, False), comment, plan_json(plan, errors).decode(), table(["A"], [[HOSTILE]])):
        assert all(line.isprintable() for line in view.split("\n"))
    assert json.loads(plan_json(plan))["changes"][0]["name"] == HOSTILE
    tokens = MarkdownIt().parse(comment)
    prose = [
        token for block in tokens for token in block.children or [block] if token.type not in ("fence", "code_inline")
    ]
    assert not any("@all" in token.content or "img" in token.content for token in prose)


@pytest.mark.parametrize("text", ["naïve 日本語 שלום", "👩\u200d💻", "two\n\tlines"])
def test_ordinary_text_is_left_alone(text):
    assert printable(text) == text


def test_a_long_comment_fits_and_keeps_what_is_destructive(plan):
    diffs = ([FieldChange("data.x", "界" * 70, f"世{n}" * 9)] for n in range(4000))
    updates = [Change("update", Key("", "ConfigMap", "shop", f"c{n}"), "v1", diff) for n, diff in enumerate(diffs)]
    comment = plan_markdown(replace(plan, changes=(*updates, *plan.changes), notes=("note " * 50,) * 500))
    assert len(comment.encode()) < 65_536
    assert "! PersistentVolumeClaim shop/data (replace)\n!     DATA LOSS: 10Gi" in comment
    assert "Too long for a comment" in comment


def test_table():
    assert table(["NAME", "NOTE"], [["日本語", 1], ["a", None]]) == "NAME    NOTE\n日本語  1\na"
