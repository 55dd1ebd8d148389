"""After a random edit, one `up` gives what a fresh `kubectl create` of the new manifest gives.

KUBEWRIGHT_EDITS sets the number of edits and KUBEWRIGHT_SEED the seed. With `--capture=no` the counts are printed.
"""

import json
import os
from collections import Counter, defaultdict
from copy import deepcopy
from itertools import count
from pathlib import Path
from random import Random

import yaml
from objects.edits import Editor, nodes
from support.stacks import widgets

from kubewright.api import KubewrightError, RunFailed
from kubewright.graph.diff import differences
from kubewright.graph.fieldpath import spell
from kubewright.graph.values import dig
from kubewright.ssa.managers import PART_OF

EDITS = int(os.environ.get("KUBEWRIGHT_EDITS", "44"))
SEED = int(os.environ.get("KUBEWRIGHT_SEED", "1"))

REFUSALS = {
    "cannot shrink from": "refused: a PVC cannot shrink",
    "cannot grow to": "refused: a PVC cannot grow",
}
"""The documented reasons, by a part of their message."""
QUANTITY_MAPS = ("limits", "requests", "hard", "default", "defaultRequest", "max")
SET_BY_CLUSTER = {
    *(PART_OF, "controller-uid", "batch.kubernetes.io/controller-uid", "job-name", "batch.kubernetes.io/job-name"),
    *("deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation", "nodePort", "clusterIPs"),
    *("volume.kubernetes.io/storage-provisioner", "volume.beta.kubernetes.io/storage-provisioner"),
    *("pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller", "volumeName"),
    "volume.kubernetes.io/selected-node",
}


def widget_schema():
    def record(**fields):
        return {"type": "object", "properties": fields}

    text, flag = {"type": "string"}, {"type": "boolean"}
    headers = {"type": "object", "additionalProperties": text}
    route = record(name=text, weight={"type": "integer", "default": 1}, headers=headers) | {"required": ["name"]}
    return record(
        size={"type": "integer"},
        mode=text | {"default": "calm"},
        note=text | {"nullable": True},
        sync=record(automated=record(prune=flag, heal=flag), manual=record(by=text)),
        routes={
            "type": "array",
            "items": route,
            "x-kubernetes-list-type": "map",
            "x-kubernetes-list-map-keys": ["name"],
        },
        tags={"type": "array", "items": text, "x-kubernetes-list-type": "set"},
        free={"type": "object", "x-kubernetes-preserve-unknown-fields": True},
    )


def comparable(live):
    """The object without its identity, its status, and what the cluster allocates or keeps for itself."""
    found = deepcopy({name: part for name, part in live.items() if name != "status"})
    found["metadata"] = {field: found["metadata"].get(field) or {} for field in ("labels", "annotations")}
    for _, value in list(nodes(found)):
        if isinstance(value, dict):
            for name in value.keys() & SET_BY_CLUSTER:
                del value[name]
            if value.get("clusterIP") not in (None, "None"):
                value["clusterIP"] = "allocated"
    return found


def objects_in(output):
    """By name. kubectl prints one document for each object that it creates, and one list for those that it gets."""
    decoder, found, output = json.JSONDecoder(), [], output.strip()
    while output:
        document, end = decoder.raw_decode(output)
        found += document["items"] if document["kind"] == "List" else [document]
        output = output[end:].lstrip()
    return {item["metadata"]["name"]: item for item in found}


def renamed(manifest, name):
    return manifest | {"metadata": manifest["metadata"] | {"name": name}}


class Trial:
    def __init__(self, stack, variants, copies):
        self.stack, self.counts, self.faults = stack, Counter(), []
        self.random, self.serial = Random(SEED), count()
        self.editors = {kind: Editor(found, self.random) for kind, found in variants.items()}
        self.deployed = self.named(found[0] for found in variants.values() for _ in range(copies))
        stack.write(*self.deployed.values()).up()

    def named(self, manifests):
        found = {f"{self.stack.namespace}-{next(self.serial)}": manifest for manifest in manifests}
        return {name: renamed(manifest, name) for name, manifest in found.items()}

    def round(self, size):
        """Edit many objects at once, each in one place."""
        edits = {
            name: self.editors[manifest["kind"]].edited(manifest)
            for name, manifest in list(self.deployed.items())[:size]
        }
        expected = self.created_by_kubectl({name: normalized(edit[0]) for name, edit in edits.items()})
        self.counts["invalid for kubectl"] += len(edits) - len(expected)
        accepted = self.up({name: edit for name, edit in edits.items() if name in expected})
        live = objects_in(self.stack.kubectl("get", "-f", self.stack.folder / "app.json", "-o", "json"))
        planned = {change.name: change for change in self.stack.api.plan().changes}
        for name, (manifest, edit) in accepted.items():
            found = list(differences(comparable(live[name]), comparable(expected[name])))
            if found or name in planned:
                shown = [f"{spell(field.path)} is {field.before}, not {field.after}" for field in found]
                self.fault("differing", manifest, edit, shown or planned[name])
                # It would differ in every later round too, so a new object takes its place.
                self.deployed |= self.named([self.deployed.pop(name)])
            else:
                is_exact = normalized(manifest) == manifest
                self.counts["same" if is_exact else "same once normalized"] += 1
        if self.deployed.keys() != live.keys():
            self.stack.write(*self.deployed.values()).up(allow_data_loss=True)

    def created_by_kubectl(self, manifests):
        """A create of another name, as a dry-run, gives the fresh object. Those that the server refuses are missing."""
        fresh = "\n".join(json.dumps(renamed(manifest, f"fresh-{name}")) for name, manifest in manifests.items())
        output = self.stack.kubectl("create", "--dry-run=server", "-o", "json", "-f", "-", input=fresh, code=None)
        return {name.removeprefix("fresh-"): found for name, found in objects_in(output).items()}

    def up(self, edits):
        """Return the edits that were carried out. A refusal stops the whole plan, so the run is repeated without it."""
        while True:
            manifests = self.deployed | {name: manifest for name, (manifest, _) in edits.items()}
            try:
                self.stack.write(*manifests.values()).up(allow_data_loss=True)
            except KubewrightError as errors:
                refused = {name: error for error in errors.errors for name in edits if blames(error, name)}
                if not refused or isinstance(errors, RunFailed):
                    raise
                for name, error in refused.items():
                    manifest, edit = edits.pop(name)
                    if reason := next((reason for text, reason in REFUSALS.items() if text in error.message), None):
                        self.counts[reason] += 1
                    else:
                        self.fault("refused for no documented reason", manifest, edit, error.message)
            else:
                self.deployed = manifests
                return edits

    def fault(self, outcome, manifest, edit, detail):
        self.counts[outcome] += 1
        self.faults.append(f"{outcome}: {manifest['kind']}, {edit}: {detail}")
        print(self.faults[-1], flush=True)


def blames(error, name):
    return (error.subject or "").endswith(name)


def normalized(manifest):
    """Leave out what kubewright is documented to: a null quantity, and an account's secret without a name."""
    manifest = deepcopy(manifest)
    for path, value in list(nodes(manifest)):
        if value is None and len(path) > 1 and path[-2] in QUANTITY_MAPS and isinstance(path[-1], str):
            del dig(manifest, *path[:-1])[path[-1]]
    if manifest.get("secrets"):
        manifest["secrets"] = [item for item in manifest["secrets"] if dig(item, "name")]
    return manifest


def test_an_edit_gives_what_a_fresh_create_gives(stack):
    crd, widget = widgets(widget_schema())
    variants = defaultdict(list)
    text = Path(__file__).with_name("variants.yaml").read_text()
    for variant in json.loads(json.dumps(yaml.safe_load(text))):
        variants[variant["kind"]].append(variant)
    variants["Widget"][0]["apiVersion"] = widget("any")["apiVersion"]
    stack.kubectl("create", "-f", "-", input=crd)
    stack.kubectl("wait", "--for=condition=Established", "crd", crd["metadata"]["name"])
    try:
        trial = Trial(stack, variants, copies=1 if EDITS < 500 else 4)
        while left := EDITS - trial.counts.total():
            trial.round(left)
            print(trial.counts.total(), dict(trial.counts), flush=True)
        stack.drop_digests()
        assert not trial.faults
        # Without digests a plan may also take over a declared field that the server drops, which changes no value.
        assert [change for change in stack.changes().values() if change.diff or change.action != "update"] == []
        assert len(variants) >= 15 and trial.counts["same"] > EDITS / 2
    finally:
        stack.api.destroy(allow_data_loss=True, wait=False)
        stack.kubectl("delete", "crd", crd["metadata"]["name"], "--wait=false")
