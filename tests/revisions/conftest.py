import gzip
from base64 import b64decode

import pytest
from guards.shop import Shop

from kubewright.api import Stack


class Project(Shop):
    """Run in the test's own process."""

    @property
    def api(self):
        return Stack(self.folder, kubeconfig=self.kubeconfig)

    @property
    def elsewhere(self):
        """The same stack, from a folder with no program."""
        (empty := self.folder.with_name("empty")).mkdir(exist_ok=True)
        return Stack(empty, project="shop", namespace=self.namespace, kubeconfig=self.kubeconfig)

    def deploy(self, **options):
        return self.api.up(**{"wait": False, "timeout": 60} | options)

    def roll_back(self, revision=None, **options):
        """Return the plan."""
        plans = []
        options = {"wait": False, "timeout": 60} | options
        self.elsewhere.rollback(revision, approve=lambda plan: plans.append(plan) or True, **options)
        return plans[0] if plans else None

    def contents(self):
        """What is declared of every object, without the records of kubewright and Helm."""
        found = {}
        for kind in ("ConfigMap", "Secret", "Deployment", "PersistentVolumeClaim"):
            for item in self.list(kind):
                metadata = item["metadata"]
                if not (metadata["name"].startswith(("kubewright-", "sh.helm", "kube-root")) or is_hook(metadata)):
                    found[kind, metadata["name"]] = (metadata.get("labels"), item.get("data"), item.get("spec"))
        return found

    def revision_bytes(self, number):
        secret = self.get("Secret", f"kubewright-revision-{number}.shop.default")
        return gzip.decompress(b64decode(secret["data"]["content"]))

    def kept_revisions(self):
        roles = (secret["metadata"].get("labels", {}).get("kubewright.dev/role", "") for secret in self.list("Secret"))
        return sorted(int(role.removeprefix("revision-")) for role in roles if role.startswith("revision-"))


def is_hook(metadata):
    return "helm.sh/hook" in metadata.get("annotations", {})


@pytest.fixture
def shop(kubeconfig, tmp_path):
    with Project(kubeconfig, tmp_path) as opened:
        yield opened
