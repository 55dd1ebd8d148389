"""What stays and what goes when objects leave the stack."""

import pytest
from guards.shop import CLAIM, CONSENT, KEEP, chart_and_release, planned
from support.stacks import claim, config_map, service

from kubewright.manifest.serializer import to_yaml_all


@chart_and_release
def test_a_live_keep_annotation_holds_on_upgrade_and_on_destroy(shop, source):
    shop.declare(source, config_map("settings"), config_map("old"), claim("data"))
    shop.up()
    kept = {place: shop.uid(*place) for place in [("ConfigMap", "old"), (CLAIM, "data")]}
    for place in kept:
        shop.edit(*place, KEEP)

    shop.declare(source, config_map("settings"), claim("data"))
    assert ("delete", "old") not in planned(shop.up())
    assert {place: shop.uid(*place) for place in kept} == kept

    assert ("delete", "data") not in planned(shop.destroy())
    assert {place: shop.uid(*place) for place in kept} == kept
    assert shop.uid("ConfigMap", "settings") is None


@chart_and_release
def test_the_rest_of_a_chart_is_deleted_when_one_object_stays_in_the_program(shop, source):
    shop.declare(source, config_map("stays"), config_map("goes"), claim("data"))
    shop.up()
    uid = shop.uid("ConfigMap", "stays")

    shop.declare("plain", config_map("stays"))
    assert CONSENT in shop.up("--adopt", code=1).stderr
    changes = planned(shop.up("--adopt", CONSENT))
    assert {("delete", "goes"), ("delete", "data")} <= changes
    assert (shop.uid("ConfigMap", "goes"), shop.uid(CLAIM, "data")) == (None, None)
    assert shop.uid("ConfigMap", "stays") == uid
    assert [secret for secret in shop.list("Secret") if secret["type"] == "helm.sh/release.v1"] == []

    shop.destroy()
    assert shop.uid("ConfigMap", "stays") is None


@pytest.mark.parametrize("given", ["on the command line", "to a ConfigGroup"])
def test_a_pattern_that_no_longer_matches_the_stacks_objects_is_an_error(shop, given):
    for name in ("web", "db"):
        (shop.folder / name).mkdir()
        (shop.folder / name / "settings.yaml").write_text(to_yaml_all([config_map(name)]))
    args = []
    if given == "on the command line":
        args = ["--project", "shop", "-n", shop.namespace, "-f", "web/*.yaml", "-f", "db/*.yaml"]
    else:
        files = ["web/*.yaml", "db/*.yaml"]
        shop.write({"files": {"type": "kubernetes:yaml/v2:ConfigGroup", "properties": {"files": files}}})
    shop.up(*args)

    (shop.folder / "db" / "settings.yaml").rename(shop.folder / "db" / "settings.yml")
    assert "db/*.yaml" in shop.up(*args, code=1).stderr
    assert shop.uid("ConfigMap", "db")


def test_a_service_is_not_deleted_for_a_replacement_that_cannot_be_created(shop):
    other = shop.create(service("other", type="NodePort"))["spec"]
    shop.declare("plain", service("web", clusterIP="None"))
    shop.up()
    uid = shop.uid("Service", "web")

    impossible = {
        "another Service's address": service("web", clusterIP=other["clusterIP"]),
        "an address outside the Service range": service("web", clusterIP="127.200.0.1"),
        "another Service's node port": service("web", type="NodePort", ports=other["ports"]),
    }
    for reason, manifest in impossible.items():
        shop.declare("plain", manifest)
        shop.up(code=1)
        assert shop.uid("Service", "web") == uid, f"it was deleted for {reason}"
