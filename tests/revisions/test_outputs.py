"""Other stacks read a stack's outputs, so a change to one is planned like any other."""

import json

from support.stacks import config_map


def declare(shop, version, /, **outputs):
    resources = shop.resources("plain", [config_map("first", version=version), config_map("second", version=version)])
    shop.write(resources, outputs=outputs)


def test_a_changed_output_is_shown_and_needs_consent(shop):
    declare(shop, "1", host="old.example", token={"fn::secret": "battery-staple"}, gone=1, same="text")
    shop.deploy()
    shop.kw("plan", "--detailed-exitcode")
    declare(shop, "1", host="new.example", token={"fn::secret": "correct-horse"}, new=[1], same="text")
    assert json.loads(shop.kw("plan", "--json", "--detailed-exitcode", code=2).stdout)["outputs"] == [
        {"path": "host", "before": "old.example", "after": "new.example"},
        {"path": "token", "before": "(hidden)", "after": "(hidden)"},
        {"path": "gone", "before": 1},
        {"path": "new", "after": [1]},
    ]
    for view in (["--out", "saved"], ["--markdown"]):
        shown = shop.kw("plan", *view).stdout
        assert "~ host: old.example -> new.example" in shown and "4 outputs" in shown and "horse" not in shown
    assert "--yes" in shop.kw("up", code=1).stderr

    declare(shop, "1", host="other.example", token={"fn::secret": "correct-horse"}, new=[1], same="text")
    assert "with other values: output host" in shop.kw("up", "--plan", "saved", code=1).stderr
    assert shop.api.outputs()["host"] == "old.example"
    shop.deploy()
    assert shop.api.plan().is_empty


def test_a_targeted_run_records_only_what_is_live(shop):
    declare(shop, "1", version="1", gone="text")
    shop.deploy()
    declare(shop, "2", version="2", uid="${ConfigMap-first.metadata.uid}")
    shop.deploy(targets=["ConfigMap/first"])
    assert shop.api.outputs() == {"version": "1", "gone": "text", "uid": shop.uid("ConfigMap", "first")}
