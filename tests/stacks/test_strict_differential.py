"""Whatever `kubectl apply` has made of an object, one `up --strict` makes it what it was."""

import json
from collections import Counter, defaultdict
from pathlib import Path
from random import Random

import pytest
import yaml
from objects.edits import Editor
from objects.test_differential import blames, comparable, objects_in, renamed, widget_schema
from support.stacks import widgets

from kubewright.api import KubewrightError
from kubewright.graph.diff import differences

ROUNDS = 4
ADDITIONS_A_ROUND = 3


@pytest.mark.slow
def test_strict_undoes_random_additions(stack, request):
    crd, widget = widgets(widget_schema())
    stack.kubectl("create", "-f", "-", input=crd)
    request.addfinalizer(lambda: stack.kubectl("delete", "crd", crd["metadata"]["name"], "--wait=false"))
    stack.kubectl("wait", "--for=condition=Established", "crd", crd["metadata"]["name"])
    variants = defaultdict(list)
    text = (Path(__file__).parents[1] / "objects/variants.yaml").read_text()
    for variant in json.loads(json.dumps(yaml.safe_load(text))):
        variants[variant["kind"]].append(variant)
    variants["Widget"][0]["apiVersion"] = widget("any")["apiVersion"]
    random, counts, faults = Random(1), Counter(), []
    declared = [renamed(found[0], f"{stack.namespace}-{kind.lower()}") for kind, found in variants.items()]
    stack.write(*declared).up()
    request.addfinalizer(lambda: stack.api.destroy(allow_data_loss=True, wait=False))

    def live():
        found = objects_in(stack.kubectl("get", "-f", stack.folder / "app.json", "-o", "json"))
        return {name: without_last_applied(comparable(item)) for name, item in found.items()}

    def with_additions(manifest):
        editor = Editor(variants[manifest["kind"]], random)
        edits = (editor.edited(manifest) for _ in range(30))
        return next((edited for edited, words in edits if words.startswith("add")), manifest)

    original = live()
    for _ in range(ROUNDS):
        edited = declared
        for _ in range(ADDITIONS_A_ROUND):
            edited = list(map(with_additions, edited))
            stack.kubectl("apply", "-f", "-", input="\n".join(map(json.dumps, edited)), code=None)
        changed = {name for name, item in live().items() if item != original[name]}
        drifted = {status.key.name for status in stack.api.status(strict=True) if status.drift}
        faults += [f"status misses {name}" for name in changed - drifted]
        try:
            stack.up(strict=True, allow_data_loss=True)
        except KubewrightError as refusals:
            assert all("--strict cannot remove" in error.message for error in refusals.errors)
            refused = [
                item for item in declared if any(blames(error, item["metadata"]["name"]) for error in refusals.errors)
            ]
            stack.kubectl("delete", "-f", "-", input="\n".join(map(json.dumps, refused)))
            counts["refused"] += len(refused)
            stack.up(strict=True, allow_data_loss=True)
        counts["edited"] += len(changed)
        after = live()
        faults += [f"{name}: {found}" for name in after if (found := list(differences(after[name], original[name])))]
        faults += [f"still planned: {change}" for change in stack.changes(strict=True).values()]
        faults += [f"still drifted: {status}" for status in stack.api.status(strict=True) if status.drift]
        original = after
    print(dict(counts), *faults, sep="\n")
    assert not faults and counts["edited"] > 5 * ROUNDS > counts["refused"]


def without_last_applied(manifest):
    manifest["metadata"]["annotations"].pop("kubectl.kubernetes.io/last-applied-configuration", None)
    return manifest
