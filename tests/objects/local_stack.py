"""A stack that runs in the test's own process, which costs far less than the command."""

import json

from support.programs import write_project

from kubewright.api import Inputs, Stack


class LocalStack:
    def __init__(self, kubeconfig, kubectl, folder, namespace, project="shop"):
        self.kubeconfig, self._kubectl, self.folder = kubeconfig, kubectl, folder
        self.namespace, self.project, self.inputs = namespace, project, Inputs(files=["app.json"])

    @property
    def api(self):
        project = self.project if self.inputs else None
        options = {"namespace": self.namespace, "kubeconfig": self.kubeconfig, "inputs": self.inputs}
        return Stack(self.folder, project=project, **options)

    def write(self, *objects):
        (self.folder / "app.json").write_text("\n".join(json.dumps(manifest, indent=1) for manifest in objects))
        return self

    def program(self, text):
        write_project(self.folder, text, self.namespace)
        self.inputs = Inputs()
        return self

    def up(self, **options):
        return self.api.up(**{"wait": False, "timeout": 60} | options)

    def changes(self, **options):
        """By `Kind/name`."""
        return {f"{change.kind}/{change.name}": change for change in self.api.plan(**options).changes}

    def notes(self):
        plan = self.api.plan()
        return " ".join(note for change in (*plan.changes, *plan.unchanged) for note in change.notes)

    def kubectl(self, *args, **options):
        return self._kubectl("-n", self.namespace, *args, **options)

    def live(self, name):
        return json.loads(self.kubectl("get", name, "-o", "json", "--ignore-not-found") or "null")

    def drop_digests(self):
        """Without the vault's key, the next plan asks the server about every object."""
        self.kubectl("delete", "secret", "-l", "kubewright.dev/role=vault")
