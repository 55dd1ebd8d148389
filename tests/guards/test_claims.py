"""A PVC goes only with consent and never under `protect`, whether a Chart or a Release has it."""

import pytest
from guards.shop import CLAIM, CONSENT, chart_and_release, database, hook, planned_changes
from support.stacks import claim, config_map
from support.waiting import eventually

# The PVC at stake, the chart's objects, and its objects after the edit that would delete the PVC.
LOSSES = {
    "dropped": ("data", [claim("data")], []),
    "scaled away": ("data-db-1", [database(2)], [database(1)]),
    "deleted by a hook": ("data", [hook(claim("data"))], [hook(claim("data"))]),
}


@chart_and_release
@pytest.mark.parametrize("loss", LOSSES)
def test_a_claim_goes_only_with_consent_and_without_protect(shop, source, loss):
    name, before, after = LOSSES[loss]
    old, new = [config_map("settings", version="1"), *before], [config_map("settings", version="2"), *after]

    def assert_nothing_changed():
        assert shop.uid(CLAIM, name) == uid
        assert shop.get("ConfigMap", "settings")["data"] == {"version": "1"}
        assert [item["spec"]["replicas"] for item in shop.list("StatefulSet")] in ([], [2])

    shop.declare(source, *old, protect=True)
    shop.up()
    uid = eventually(lambda: shop.uid(CLAIM, name))

    shop.declare(source, *new, protect=True)
    assert "protect" in shop.up(CONSENT, code=1).stderr
    assert_nothing_changed()

    shop.declare(source, *old)
    shop.up()
    shop.declare(source, *new)
    assert CONSENT in shop.up(code=1).stderr
    assert_nothing_changed()

    changes = planned_changes(shop.up(CONSENT))
    assert any(name in str(change.get("dataLoss")) for change in changes), changes
    eventually(lambda: shop.uid(CLAIM, name) != uid)
