"""A stack of manifests that a test edits and runs, and small objects to put in it."""

import json
import secrets

import pytest

from kubewright.manifest.serializer import to_yaml_all

PROBE = {"tcpSocket": {"port": 80}}
"""A changed workload without a readiness probe is watched for five seconds, which few tests are about."""


def thing(api_version, kind, name, metadata=None, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **(metadata or {})}, **fields}


def config_map(name, metadata=None, **data):
    return thing("v1", "ConfigMap", name, metadata, data=data or {"key": "value"})


def pod_template(name, annotations=None, image="nginx:1", **container):
    metadata = {"labels": {"app": name}} | ({"annotations": annotations} if annotations else {})
    container = {"name": "app", "image": image, "readinessProbe": PROBE, **container}
    return {"metadata": metadata, "spec": {"containers": [container]}}


def deployment(name, metadata=None, spec=None, **template):
    body = {"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": pod_template(name, **template)}
    return thing("apps/v1", "Deployment", name, metadata, spec=body | (spec or {}))


def service(name, metadata=None, **spec):
    return thing("v1", "Service", name, metadata, spec={"selector": {"app": name}, "ports": [{"port": 80}], **spec})


def job(name, spec=None, **template):
    pod = pod_template(name, **template)
    pod["spec"]["restartPolicy"] = "Never"
    return thing("batch/v1", "Job", name, spec={"backoffLimit": 0, "template": pod, **(spec or {})})


def claim(name, **spec):
    body = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return thing("v1", "PersistentVolumeClaim", name, spec=body | spec)


def widgets(spec=None):
    """A CRD in a group of its own, and a maker of its objects."""
    group = f"g{secrets.token_hex(4)}.example.com"
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    schema = {"type": "object", "properties": {"spec": spec or anything, "status": anything}}
    version = {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}}
    body = {"group": group, "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"}}
    body["versions"] = [version | {"schema": {"openAPIV3Schema": schema}}]
    crd = thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"widgets.{group}", spec=body)
    return crd, lambda name, metadata=None, **spec: thing(f"{group}/v1", "Widget", name, metadata, spec=spec)


class ManifestStack:
    def __init__(self, kw, kubectl, folder, namespace, project="shop"):
        self.kw, self._kubectl, self.folder, self.namespace, self.project = kw, kubectl, folder, namespace, project
        folder.mkdir(parents=True, exist_ok=True)
        self.inputs = ["-f", "app.yaml"]

    def sibling(self, project="shop", namespace=None):
        """Another checkout."""
        folder = self.folder.with_name(f"checkout-{secrets.token_hex(4)}")
        return ManifestStack(self.kw, self._kubectl, folder, namespace or self.namespace, project)

    def write(self, *objects):
        (self.folder / "app.yaml").write_text(to_yaml_all(objects), encoding="utf-8")
        return self

    def run(self, command, *args, **options):
        return self.kw(command, "--project", self.project, "-n", self.namespace, *args, cwd=self.folder, **options)

    def up(self, *args, **options):
        return self.run("up", *self.inputs, "--yes", "--timeout", "60s", *args, **options)

    def plan(self, *args, **options):
        return self.run("plan", *self.inputs, *args, **options)

    def destroy(self, *args, **options):
        return self.run("destroy", "--yes", "--timeout", "60s", *args, **options)

    def changes(self, *args):
        """By `Kind/name`."""
        return {f"{one['kind']}/{one['name']}": one for one in self.plan("--json", *args).json["changes"]}

    def actions(self, *args):
        return {name: change["action"] for name, change in self.changes(*args).items()}

    def kubectl(self, *args, **options):
        return self._kubectl("-n", self.namespace, *args, **options)

    def live(self, name):
        return json.loads(self.kubectl("get", name, "-o", "json", "--ignore-not-found") or "null")

    def uid(self, name):
        return self.live(name)["metadata"]["uid"]


@pytest.fixture
def stack(kw, kubectl, namespace, tmp_path):
    return ManifestStack(kw, kubectl, tmp_path / "checkout", namespace)


def events_of(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def kubeconfig_with_rights(stack, kubeconfig, verbs, resources=("*",)):
    """For an account that may do only this, and only in the stack's namespace."""
    name = f"user-{secrets.token_hex(3)}"
    rules = [{"apiGroups": ["*"], "resources": list(resources), "verbs": verbs}]
    stack.kubectl("create", "serviceaccount", name)
    stack.kubectl("create", "-f", "-", input=thing("rbac.authorization.k8s.io/v1", "Role", name, rules=rules))
    stack.kubectl("create", "rolebinding", name, "--role", name, "--serviceaccount", f"{stack.namespace}:{name}")
    config = json.loads(stack.kubectl("config", "view", "--flatten", "-o", "json", "--kubeconfig", kubeconfig))
    config["users"][0]["user"] = {"token": stack.kubectl("create", "token", name).strip()}
    path = stack.folder / f"{name}.kubeconfig"
    path.write_text(json.dumps(config))
    return path
