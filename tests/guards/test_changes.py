"""A plan holds every change, and `up` makes no other."""

import json

from guards.shop import chart_and_release, plain, planned
from support.stacks import config_map, widgets


@chart_and_release
def test_the_force_conflicts_option_takes_a_field_that_another_manager_applies(shop, kubectl, source):
    shop.declare(source, config_map("settings", mode="ours"))
    shop.up()
    apply = ["apply", "--server-side", "--force-conflicts", "--field-manager", "operator", "-f", "-"]
    kubectl("-n", shop.namespace, *apply, input=config_map("settings", mode="theirs"))
    assert "operator" in shop.up(code=1).stderr
    assert shop.get("ConfigMap", "settings")["data"] == {"mode": "theirs"}

    shop.declare(source, config_map("settings", mode="ours"), forceConflicts=True)
    shop.up()
    assert shop.get("ConfigMap", "settings")["data"] == {"mode": "ours"}


@chart_and_release
def test_a_changed_post_renderer_is_planned_and_applied(shop, source):
    script = shop.folder / "render.sh"
    script.touch(mode=0o700)
    shop.declare(source, config_map("settings", image="IMAGE"), properties={"postRenderer": {"command": "./render.sh"}})
    for action, image in [("create", "web-1"), ("update", "web-2")]:
        script.write_text(f"#!/bin/sh\nsed s/IMAGE/{image}/\n")
        assert (action, "settings") in planned(shop.up())
        assert shop.get("ConfigMap", "settings")["data"] == {"image": image}
    assert shop.kw("plan", "--json").json["changes"] == []


def test_a_saved_plan_tells_apart_kinds_of_one_name_in_two_groups(shop, kubectl, request):
    (first_crd, first), (second_crd, second) = widgets(), widgets()
    crds = {"apiVersion": "v1", "kind": "List", "items": [first_crd, second_crd]}
    kubectl("create", "-f", "-", input=crds)
    request.addfinalizer(lambda: kubectl("delete", "--wait=false", "-f", "-", input=crds))
    kubectl("wait", "--for=condition=Established", "-f", "-", input=crds)
    kinds = ",".join(crd["metadata"]["name"] for crd in crds["items"])

    def declare(first_port, second_port):
        shop.write({"first": plain(first("web", port=first_port)), "second": plain(second("web", port=second_port))})

    def live_ports():
        listed = json.loads(kubectl("-n", shop.namespace, "get", kinds, "-o", "json"))
        return [item["spec"]["port"] for item in listed["items"]]

    declare(80, 443)
    shop.kw("plan", "--out", "plan.json")
    for unreviewed in [(22, 443), (80, 22)]:
        declare(*unreviewed)
        assert "saved plan" in shop.up("--plan", "plan.json", code=1).stderr
    assert live_ports() == []

    declare(80, 443)
    shop.up("--plan", "plan.json")
    assert live_ports() == [80, 443]
