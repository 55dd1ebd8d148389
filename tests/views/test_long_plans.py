"""The lead, the groups, and what a long plan folds and a comment cuts."""

import re

import pytest
from msgspec.structs import replace

from kubewright.cli.views.detail import Detail
from kubewright.cli.views.markdown import plan_markdown
from kubewright.cli.views.text import plan_text
from kubewright.graph.identity import Key
from kubewright.graph.kinds import CRD
from kubewright.graph.plan import Change, FieldChange, Highlight, Plan

LABEL = FieldChange("metadata.labels.chart", "mon-1", "mon-2")
ADMIN = Highlight("rbac", "grants ClusterRole cluster-admin cluster-wide to", ("Group all",))


def change(action, kind, name, *diff, **more):
    return Change(action, Key("", kind, "shop", name), "v1", diff, **more)


def image(before, after):
    return Highlight("image", "container app", before=before, after=after)


def plan_of(*changes):
    return Plan("shop/prod", "sandbox", changes)


def lines(plan, detail=Detail.NORMAL):
    return plan_text(plan, False, detail=detail).split("\n")[2:-2]


def long_text(seed):
    return "".join(f"{seed} line {number}\n" for number in range(150))


def test_a_small_plan_leads_with_its_highlights_and_shows_all_by_component():
    web = {"highlights": (image("r.io:5000/web:1", "r.io:5000/web:2"), Highlight("restart", "Pods restart"))}
    plan = plan_of(
        change("update", "Deployment", "web", FieldChange("spec.a", 1, 2), component="App shop", **web),
        change("create", "Binding", "all", highlights=(ADMIN,), manifest={"kind": "Binding", "roleRef": {"name": "a"}}),
        change("delete", "Service", "old", component="App shop", highlights=(Highlight("delete", "is deleted"),)),
    )
    assert lines(plan) == [
        "Look at these first:",
        "  delete    Service shop/old",
        "  image     r.io:5000/web:1 -> 2  Deployment shop/web",
        "  restart   Pods restart: Deployment shop/web",
        "  RBAC      Binding shop/all grants ClusterRole cluster-admin cluster-wide to Group all",
        "",
        "+ Binding shop/all",
        "    + roleRef:",
        "    +   name: a",
        "",
        "In App shop:",
        "~ Deployment shop/web  spec.a: 1 -> 2",
        "- Service shop/old",
    ]
    assert (
        "<details><summary>New objects (1)</summary>\n\n```diff\n+ Binding shop/all\n+     roleRef:"
        in plan_markdown(plan)
    )


def test_a_large_plan_keeps_the_content_of_new_objects_for_details():
    plan = plan_of(*(change("create", "ConfigMap", f"c{n}", manifest={"data": {"key": "value"}}) for n in range(60)))
    assert lines(plan)[59:] == ["+ ConfigMap shop/c59", "", "--details shows the content of new objects."]
    assert lines(plan, Detail.FULL).count("    +   key: value") == 60


@pytest.fixture
def upgrade():
    labelled = [change("update", "Service", f"s{n}", LABEL) for n in range(40)]
    dashboards = [
        change("update", "ConfigMap", f"d{n}", LABEL, FieldChange(f"data.d{n}", long_text("a"), long_text(n)))
        for n in range(30)
    ]
    edited = change("update", "ConfigMap", "edited", FieldChange("data.x", long_text("a"), long_text("b"), "kubectl"))
    new_image = FieldChange("spec.image", "web:1", "web:2")
    web = change("update", "Deployment", "web", LABEL, new_image, highlights=(image("web:1", "web:2"),))
    return plan_of(*labelled, *dashboards, replace(edited, notes=("a note",)), web)


def test_a_long_plan_is_folded_and_says_so(upgrade):
    shown = lines(upgrade)
    assert shown[:8] == [
        "Look at these first:",
        "  image     web:1 -> 2  Deployment shop/web",
        "",
        "~ in 71 objects, metadata.labels.chart: mon-1 -> mon-2",
        "~ nothing else in 40 objects: 40 Service",
        "~ 30 ConfigMap objects  30 fields in data",
        "~ ConfigMap shop/edited",
        "    # a note",
    ]
    assert shown[8] == "    ~ data.x:  (drift: changed by kubectl)"
    assert re.fullmatch(r" +\.\.\. and \d+ more lines", shown[-5])
    assert shown[-4:] == [
        "~ Deployment shop/web  spec.image: web:1 -> web:2",
        "",
        "--details shows the whole diff of 31 objects.",
        "--summary names every object.",
    ]
    assert len(shown) < 60


def test_summary_and_details_leave_no_object_out(upgrade):
    summary = lines(upgrade, Detail.SUMMARY)[3:]
    assert [line.split()[2] for line in summary] == [f"shop/{change.name}" for change in upgrade.changes]
    details = lines(upgrade, Detail.FULL)
    assert sum(line.endswith(" line 149") for line in details) == 2 * 31
    assert not any("--details" in line for line in details)


def test_a_summary_shows_a_lone_short_field():
    scaled = change("update", "Deployment", "web", FieldChange("spec.replicas", 3, 0))
    emptied = change("update", "ConfigMap", "web", FieldChange("data.a", before="b"), notes=("a note",))
    assert lines(plan_of(scaled, emptied), Detail.SUMMARY) == [
        "~ Deployment shop/web  spec.replicas: 3 -> 0",
        "~ ConfigMap shop/web  removed data.a: b",
    ]


def test_a_schema_is_folded():
    schema = "spec.versions[name=v1].schema"
    diff = [FieldChange(f"{schema}.openAPIV3Schema.properties.f{n}", after={"type": "string"}) for n in range(9)]
    diff += [FieldChange("spec.versions[name=v0]", before={"name": "v0"}), FieldChange("spec.names.kind", "A", "B")]
    removed = Highlight("schema", "v1 removes", tuple(f"spec.field{n}" for n in range(9)))
    plan = plan_of(Change("update", Key(*CRD, "", "widgets.a.io"), "v1", tuple(diff), highlights=(removed,)))
    assert lines(plan)[1:] == [
        f"  schema    widgets.a.io v1 removes {', '.join(removed.items[:5])} and 4 more",
        "",
        "~ CustomResourceDefinition widgets.a.io",
        "    ~ spec.names.kind: A -> B",
        f"    ~ {schema}: 9 changes",
        "    - spec.versions[name=v0]: the whole version",
        "",
        "--details shows the whole diff of 1 object; the rest of the first list.",
    ]
    assert all(f"f{n}" in "".join(lines(plan, Detail.FULL)) for n in range(9))


def test_no_change_of_an_image_is_left_out_of_a_terminal():
    changes = [change("update", "Job", f"j{n}", LABEL, highlights=(image(f"j{n}:1", f"j{n}:2"),)) for n in range(300)]
    assert sum(line.startswith("  image ") for line in lines(plan_of(*changes))) == 300


@pytest.mark.parametrize("detail", Detail)
def test_a_comment_cuts_the_least_important_first(upgrade, detail):
    content = {"data": {"text": long_text("new")}}
    created = [
        change("create", "ConfigMap", f"new-{'x' * 40}-{n}", manifest=content, component=f"App {n}")
        for n in range(1200)
    ]
    jobs = [change("update", "Job", f"j{n}", LABEL, highlights=(image(f"j{n}:1", f"j{n}:2"),)) for n in range(900)]
    binding = change("create", "Binding", "all", highlights=(ADMIN,), manifest={"roleRef": {"name": "cluster-admin"}})
    plan = plan_of(*created, *jobs, *upgrade.changes, binding, change("delete", "Service", "last"))
    comment = plan_markdown(plan, detail)
    assert len(comment.encode()) < 62_000
    assert "cluster-admin cluster-wide to Group all" in comment and "\n- Service shop/last\n" in comment
    assert "new line 0" not in comment
    assert re.search(r"_Too long for a comment: [\d,]+ changes left out", comment)
