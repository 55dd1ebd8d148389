"""A stack in a namespace of its own, driven through the real command."""

import json
import os
import signal
import subprocess

import pytest
from support.commands import (
    KUBEWRIGHT,
    warm_kw,  # noqa: F401
)
from support.proxy import DROP, Proxy


class Site:
    def __init__(self, kw, kubectl, kubeconfig, namespace, directory):
        self._kw, self._kubectl, self._kubeconfig = kw, kubectl, kubeconfig
        self.namespace, self.directory = namespace, directory

    def declare(self, *objects, patches=None, others=None, **more):
        """A YAML program of these manifests, and of patches by name. A patch's `options` are no field."""
        resources = dict(others or {})
        named = [(f"{one['kind']}-{one['metadata']['name']}", one, "") for one in objects]
        for name, body, suffix in named + [(name, body, "Patch") for name, body in (patches or {}).items()]:
            resources[name] = {
                "type": f"kubernetes:apiextensions.k8s.io:CustomResource{suffix}",
                "properties": {field: value for field, value in body.items() if field != "options"},
                "options": body.get("options", {}),
            }
        project = {"name": "site", "runtime": "yaml", "namespace": self.namespace, "resources": resources, **more}
        (self.directory / "kubewright.yaml").write_text(json.dumps(project, indent=1))

    def kw(self, *args, **options):
        return self._kw(*args, cwd=self.directory, **options)

    def up(self, *args, **options):
        return self.kw("up", "--yes", "--timeout", "90s", *args, **options)

    def changes(self, *args):
        return self.kw("plan", "--json", *args).json["changes"]

    def kubectl(self, *args, **options):
        return self._kubectl("-n", self.namespace, *args, **options)

    def get(self, *what):
        found = self.kubectl("get", *what, "-o", "json", "--show-managed-fields", "--ignore-not-found")
        return json.loads(found) if found else None

    def killed_up(self, *args, keep_lock=False, **which):
        """Run `up`, kill it just before the write that `which` describes, and free its lock."""
        with Proxy(self._kubeconfig) as proxy:

            def kill(_):
                process.send_signal(signal.SIGKILL)
                return DROP

            when = which.pop("when", lambda seen: True)
            proxy.inject(kill, when=lambda seen: seen.writes and when(seen), **which)
            process = subprocess.Popen(
                [*KUBEWRIGHT, "up", "--yes", "--kubeconfig", proxy.kubeconfig, *args],
                cwd=self.directory,
                env=os.environ | {"XDG_STATE_HOME": str(self.directory / "killed")},
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            assert process.wait() == -signal.SIGKILL
        if not keep_lock:
            self.kubectl("delete", "lease", "--all")


@pytest.fixture
def site(kw, kubectl, kubeconfig, namespace, tmp_path):
    return Site(kw, kubectl, kubeconfig, namespace, tmp_path)
