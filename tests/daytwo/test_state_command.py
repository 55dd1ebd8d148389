import json

import pytest
from support.commands import kw_for
from support.stacks import config_map

from kubewright.api.registry import REGISTRY
from kubewright.engine.state_edits import read_copy
from kubewright.graph.errors import KubewrightError


def owned(site, *args):
    return [one["name"] for one in site.kw("state", "list", "--json", *args).json["objects"]]


def test_an_object_moves_to_another_stack_with_its_uid(site):
    site.declare(config_map("stays"), config_map("moves", a="1"))
    site.up()
    uid = site.get("configmap", "moves")["metadata"]["uid"]
    assert "Did you mean moves" in site.kw("state", "forget", "movse", code=1).stderr
    assert f"ConfigMap {site.namespace}/moves" in site.kw("state", "forget", "ConfigMap/moves").stdout
    assert owned(site) == ["stays"]
    site.declare(config_map("moves", a="1"))
    site.up("--stack", "other", "--adopt")
    site.kw("destroy", "--yes")
    assert site.get("configmap", "moves")["metadata"]["uid"] == uid
    assert owned(site, "--stack", "other") == ["moves"]


def test_a_dead_cluster_is_forgotten_without_asking_it(site):
    site.declare(config_map("settings"), state="file:state.json")
    site.up()
    without_cluster = {"cwd": site.directory}
    kw = kw_for(site.directory / "no-such-kubeconfig")
    assert "It knows ." in kw("state", "forget", "--cluster", "eu", code=1, **without_cluster).stderr
    kw("state", "forget", "--cluster", ".", **without_cluster)
    state = kw("state", "export", **without_cluster).json
    assert (state["records"], state["clusters"]) == ([], {})


def test_state_moves_between_stores_and_never_over_another(site):
    site.declare(config_map("settings"))
    site.up()
    site.kw("state", "export", "copy.json")
    assert "exists already" in site.kw("state", "export", "copy.json", code=1).stderr
    assert "state: file:state.json" in site.kw("state", "move", "file:state.json").stderr
    assert site.get("secret", "kubewright-state.site.default") is None
    site.declare(config_map("settings"), config_map("more"), state="file:state.json")
    assert [change["name"] for change in site.changes()] == ["more"]
    site.up()
    site.declare(config_map("settings"), config_map("more"))
    site.kw("state", "import", "copy.json")
    assert "holds state already" in site.kw("state", "move", "--from", "file:state.json", code=1).stderr
    site.kw("state", "move", "--from", "file:state.json", "--force")
    assert owned(site) == ["more", "settings"] and not (site.directory / "state.json").exists()


@pytest.mark.parametrize("place", ["cluster", "file:state.json"])
def test_a_copy_replaces_damaged_state(site, place):
    site.declare(config_map("settings"), state=place)
    site.up()
    copy = site.kw("state", "export").stdout
    if place == "cluster":
        site.kubectl("patch", "secret", "kubewright-state.site.default", "-p", '{"data": {"content": "AAAA"}}')
    else:
        (site.directory / "state.json").write_bytes(b"\x80 torn")
    assert "damaged" in site.kw("plan", code=1).stderr
    assert "--force" in site.kw("state", "import", "-", input=copy, code=1).stderr
    assert "not of site/other" in site.kw("state", "import", "-", "--stack", "other", input=copy, code=1).stderr
    site.kw("state", "import", "-", "--force", input=copy)
    assert site.changes() == []


def test_unlock_names_the_holder(site):
    site.declare(config_map("settings"))
    site.killed_up(path="/configmaps/", keep_lock=True)
    assert "Freed the lock of" in site.kw("state", "unlock").stderr
    assert site.get("leases") is None


STATE = {"format": 1, "project": "é", "stack": "b", "namespace": "c"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("copy", [STATE, {"project": "é", "stack": "b", "state": STATE}])
def test_a_copy_reads_however_it_was_saved(copy, encoding):
    text = json.dumps(copy, indent=1, ensure_ascii=False).replace("\n", "\r\n")
    assert read_copy(text.encode(encoding), "copy.json", REGISTRY).project == "é"


@pytest.mark.parametrize(
    "copy",
    ["", "[]", "{}", "[" * 100_000, json.dumps(STATE | {"records": [{"key": [*"abcd"], "apiVersion": "v1"}]})],
    ids=lambda copy: copy[:8],
)
def test_what_is_no_state_is_refused_by_name(copy):
    with pytest.raises(KubewrightError, match=r"copy\.json"):
        read_copy(copy.encode(), "copy.json", REGISTRY)
