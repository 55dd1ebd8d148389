"""format-1.json is the state file that real runs wrote. Every later release must open it, so it is never edited."""

import json
import shutil
from pathlib import Path

import msgspec
from support.commands import kw_for

from kubewright.state import document

FILE = Path(__file__).with_name("format-1.json")
WRITTEN = json.loads(FILE.read_bytes())["state"]


def test_it_opens_with_nothing_lost():
    state = document.decode(msgspec.json.encode(WRITTEN), FILE.name)
    numbered = [run | {"revision": number} for number, run in enumerate(WRITTEN["history"], 1)]
    assert json.loads(document.encode(state)) == WRITTEN | {"history": numbered, "adopted": []}
    assert {one.type for one in state.records} == {"object", "patch", "hooks", "release", "gkeCluster", "gkeNodePool"}


def test_commands_read_it(tmp_path):
    shutil.copy(FILE, tmp_path)
    project = {"name": "shop", "namespace": WRITTEN["namespace"], "state": f"file:{FILE.name}"}
    (tmp_path / "kubewright.yaml").write_text(json.dumps(project))
    kw = kw_for(tmp_path / "no-kubeconfig")
    outputs = {"greeting": "hello", "ip": WRITTEN["outputs"]["ip"]["value"], "password": "(hidden)"}
    assert kw("output", "--json", cwd=tmp_path).json == outputs
    assert [run["result"] for run in kw("history", "--json", cwd=tmp_path).json] == ["succeeded", "failed"]
    assert len(kw("state", "list", "--json", cwd=tmp_path).json["objects"]) == 17
