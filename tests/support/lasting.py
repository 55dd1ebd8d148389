"""A Python project that a test rewrites and runs in its own process, and what the cluster then holds."""

import gzip
import json
import secrets
from base64 import b64decode
from textwrap import dedent

import pytest

from kubewright.api import Stack
from kubewright.manifest.documents import read_yaml
from support.programs import IMPORTS
from support.waiting import eventually
from support.worlds import Admin


class Project:
    def __init__(self, folder, kubeconfig, namespace, name="shop", state=None):
        self.folder, self.kubeconfig, self.namespace, self.name = folder / name, kubeconfig, namespace, name
        self.admin, self.events = Admin(kubeconfig), []
        self.folder.mkdir(parents=True, exist_ok=True)
        settings = {"name": name, "runtime": "python", "namespace": namespace} | ({"state": state} if state else {})
        (self.folder / "kubewright.yaml").write_text(json.dumps(settings))
        self.vault_path = self.path("secrets", f"kubewright-vault.{name}.default")

    def sibling(self, name, namespace=None, **options):
        return Project(self.folder.parent, self.kubeconfig, namespace or self.namespace, name, **options)

    def write(self, *parts, **options):
        """The program's own text starts on line 4. Returns the stack."""
        (self.folder / "__main__.py").write_text(IMPORTS + "\n".join(dedent(part).strip() for part in parts) + "\n")
        return self.stack(**options)

    def stack(self, **options):
        return Stack(self.folder, **{"kubeconfig": self.kubeconfig, "on_event": self.events.append} | options)

    def path(self, plural, name):
        return f"/api/v1/namespaces/{self.namespace}/{plural}/{name}"

    def secret(self, name):
        return {key: b64decode(text).decode() for key, text in self.admin(self.path("secrets", name))["data"].items()}

    def config_map(self, name):
        return self.admin(self.path("configmaps", name))["data"]

    def vault(self):
        """As text, and empty if there is none."""
        found = self.admin(self.vault_path)
        return gzip.decompress(b64decode(found["data"]["content"])).decode() if found else ""

    def account(self, *rules):
        """The kubeconfig of a ServiceAccount of this namespace with a Role of these rules, and its subject."""
        name, core = f"user-{len(list(self.folder.glob('*.kubeconfig')))}", f"/api/v1/namespaces/{self.namespace}"
        self.admin(f"{core}/serviceaccounts", "POST", {"metadata": {"name": name}})
        subject = {"kind": "ServiceAccount", "name": name, "namespace": self.namespace}
        self.grant(subject, {"metadata": {"name": name}, "rules": list(rules)})
        token = self.admin(f"{core}/serviceaccounts/{name}/token", "POST", {"spec": {}})["status"]["token"]
        config = read_yaml(self.kubeconfig.read_bytes(), "kubeconfig")
        config["users"][0]["user"] = {"token": token}
        path = self.folder / f"{name}.kubeconfig"
        path.write_text(json.dumps(config))
        return path, subject

    def grant(self, subject, role):
        """Create the Role in this namespace, bind it, and wait until the server goes by it."""
        name, rbac = role["metadata"]["name"], f"/apis/rbac.authorization.k8s.io/v1/namespaces/{self.namespace}"
        self.admin(f"{rbac}/roles", "POST", role | {"metadata": {"name": name}})
        binding = {"metadata": {"name": name}, "subjects": [subject], "roleRef": {"kind": "Role", "name": name}}
        self.admin(f"{rbac}/rolebindings", "POST", binding)
        rule = role["rules"][0]
        wanted = {"namespace": self.namespace, "verb": rule["verbs"][0], "resource": rule["resources"][0]}
        wanted |= {"group": rule["apiGroups"][0], "name": rule.get("resourceNames", [""])[-1]}
        user = f"system:serviceaccount:{subject['namespace']}:{subject['name']}"
        review = {"spec": {"user": user, "resourceAttributes": wanted}}
        reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        eventually(lambda: self.admin(reviews, "POST", review)["status"]["allowed"])


@pytest.fixture
def project(tmp_path, kubeconfig):
    """Its namespace is made without kubectl, which would take longer than most of these tests."""
    admin, namespace = Admin(kubeconfig), f"lasting-{secrets.token_hex(4)}"
    admin("/api/v1/namespaces", "POST", {"metadata": {"name": namespace}})
    yield Project(tmp_path, kubeconfig, namespace)
    admin(f"/api/v1/namespaces/{namespace}", "DELETE")


def actions(plan):
    return {f"{change.kind}/{change.name}": change.action for change in plan.changes}


def losses(plan):
    return [loss for change in plan.changes for loss in change.data_loss]


def notes(plan):
    return " ".join([*plan.notes, *(note for change in plan.changes for note in change.notes)])
