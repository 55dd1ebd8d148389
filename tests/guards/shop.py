"""A YAML program in a namespace of its own, whose objects are plain, a Chart's or a Release's."""

import json
import secrets

import pytest
from support import stacks
from support.charts import write_chart
from support.commands import KUBEWRIGHT, run
from support.warm import WARM
from support.worlds import Admin

TYPES = {"Chart": "kubernetes:helm.sh/v4:Chart", "Release": "kubernetes:helm.sh/v3:Release"}
COLLECTIONS = {
    "ConfigMap": ("api/v1", "configmaps"),
    "Secret": ("api/v1", "secrets"),
    "Service": ("api/v1", "services"),
    "Pod": ("api/v1", "pods"),
    "PersistentVolumeClaim": ("api/v1", "persistentvolumeclaims"),
    "Deployment": ("apis/apps/v1", "deployments"),
    "StatefulSet": ("apis/apps/v1", "statefulsets"),
    "Job": ("apis/batch/v1", "jobs"),
}
CLAIM = "PersistentVolumeClaim"
KEEP = {"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}}
CONSENT = "--allow-data-loss"

chart_and_release = pytest.mark.parametrize("source", TYPES)


def hook(manifest, events="pre-install,pre-upgrade"):
    """With Helm's default policy, which deletes the hook's former object before it creates the new one."""
    return manifest | {"metadata": manifest["metadata"] | {"annotations": {"helm.sh/hook": events}}}


def database(replicas):
    """A StatefulSet whose controller deletes the PVCs of the Pods that are scaled away."""
    spec = {
        "serviceName": "db",
        "replicas": replicas,
        "podManagementPolicy": "Parallel",
        "persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"},
        "selector": {"matchLabels": {"app": "db"}},
        "template": stacks.pod_template("db", volumeMounts=[{"name": "data", "mountPath": "/data"}]),
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": stacks.claim("data")["spec"]}],
    }
    return stacks.thing("apps/v1", "StatefulSet", "db", spec=spec)


def plain(manifest, **options):
    return {"type": "kubernetes:apiextensions.k8s.io:CustomResource", "properties": manifest, "options": options}


def patch(manifest):
    return {"type": "kubernetes:apiextensions.k8s.io:CustomResourcePatch", "properties": manifest}


def planned_changes(result):
    """The changes of every plan that a run with `--json` printed."""
    return [change for event in stacks.events_of(result) if event["event"] == "planned" for change in event["changes"]]


def planned(result):
    return {(change["action"], change["name"]) for change in planned_changes(result)}


class Shop:
    def __init__(self, kubeconfig, folder):
        self.kubeconfig, self.admin = kubeconfig, Admin(kubeconfig)
        self.namespace = f"guards-{secrets.token_hex(4)}"
        self.folder = folder / self.namespace
        self.folder.mkdir()
        self.command = KUBEWRIGHT
        self.env = {"HELM_CONFIG_HOME": str(folder / ".helm"), "HELM_CACHE_HOME": str(folder / ".helm")}

    def __enter__(self):
        self.admin("/api/v1/namespaces", "POST", stacks.thing("v1", "Namespace", self.namespace))
        return self

    def __exit__(self, *_):
        self.admin(f"/api/v1/namespaces/{self.namespace}", "DELETE")

    def resources(self, source, objects, *, name="app", properties=None, **options):
        """The entries of a program that has these objects from `source`: "plain", "Chart" or "Release"."""
        if source == "plain":
            return {f"{item['kind']}-{item['metadata']['name']}": plain(item, **options) for item in objects}
        write_chart(self.folder / name, {"objects.yaml": "\n---\n".join(json.dumps(item) for item in objects)})
        inputs = {"chart": f"./{name}", **(properties or {})}
        return {name: {"type": TYPES[source], "properties": inputs, "options": options}}

    def write(self, resources, **more):
        program = {"name": "shop", "runtime": "yaml", "namespace": self.namespace, "resources": resources, **more}
        (self.folder / "kubewright.yaml").write_text(json.dumps(program, indent=1))

    def declare(self, source, *objects, **options):
        self.write(self.resources(source, objects, **options))

    def kw(self, *args, **options):
        result = run([*self.command, *args], self.kubeconfig, cwd=self.folder, env=self.env, runner=WARM, **options)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    def up(self, *args, **options):
        return self.kw("up", "--yes", "--json", "--no-wait", "--timeout", "60s", *args, **options)

    def destroy(self, *args, **options):
        return self.kw("destroy", "--yes", "--json", "--no-wait", "--timeout", "60s", *args, **options)

    def path(self, kind, name="", namespace=None):
        root, plural = COLLECTIONS[kind]
        return f"/{root}/namespaces/{namespace or self.namespace}/{plural}/{name}".rstrip("/")

    def create(self, manifest):
        return self.admin(self.path(manifest["kind"]), "POST", manifest)

    def edit(self, kind, name, fields):
        assert self.admin(self.path(kind, name), "PATCH", fields), f"there is no {kind} {name}"

    def get(self, kind, name):
        return self.admin(self.path(kind, name))

    def list(self, kind):
        return self.admin(self.path(kind))["items"]

    def uid(self, kind, name):
        """None for an object that is gone or is being deleted."""
        live = self.get(kind, name)
        return live["metadata"]["uid"] if live and "deletionTimestamp" not in live["metadata"] else None
