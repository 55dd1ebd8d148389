"""Charts of our own, and the commands that deploy them."""

import json
import os
import subprocess
from base64 import b64decode
from textwrap import dedent

from kubewright.tools import programs
from support.commands import KUBEWRIGHT, run
from support.yaml_programs import write_program


def write_chart(folder, files, name="app", version="1.0.0", more=""):
    """A file whose path has no folder, other than values.yaml, is a template."""
    files = {"Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: {version}\n{dedent(more)}", **files}
    for path, text in files.items():
        target = folder / (path if "/" in path or path in ("Chart.yaml", "values.yaml") else f"templates/{path}")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(dedent(text), encoding="utf-8")
    return folder


def config_map(name, data="{}", annotations="{}"):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n  annotations: {annotations}\ndata: {data}\n"


def secret(name, /, **texts):
    data = "".join(f'  {key}: "{text}"\n' for key, text in texts.items())
    return f"apiVersion: v1\nkind: Secret\nmetadata:\n  name: {name}\nstringData:\n{data}"


def deployment(name="web", annotations="{}", container="", image="web:1"):
    return dedent(f"""\
        apiVersion: apps/v1
        kind: Deployment
        metadata:
          name: {name}
        spec:
          selector:
            matchLabels: {{app: {name}}}
          template:
            metadata:
              labels: {{app: {name}}}
              annotations: {annotations}
            spec:
              containers:
                - {{name: main, image: "{image}", readinessProbe: {{tcpSocket: {{port: 80}}}}, {container}}}
        """)


def hook(name, events, *, kind="ConfigMap", weight=None, policy=None, pod_annotations=""):
    """A ConfigMap, a Pod or a Job."""
    marks = f'helm.sh/hook: "{events}"'
    marks += f', helm.sh/hook-weight: "{weight}"' if weight is not None else ""
    marks += f', helm.sh/hook-delete-policy: "{policy}"' if policy else ""
    spec = "{restartPolicy: Never, containers: [{name: main, image: 'task:1'}]}"
    if kind == "ConfigMap":
        return config_map(name, annotations=f"{{ {marks} }}")
    if kind == "Pod":
        metadata = f"{{name: {name}, annotations: {{ {marks}, {pod_annotations} }} }}"
        return f"apiVersion: v1\nkind: Pod\nmetadata: {metadata}\nspec: {spec}\n"
    template = f"{{metadata: {{annotations: {{ {pod_annotations} }} }}, spec: {spec} }}"
    head = f"apiVersion: batch/v1\nkind: Job\nmetadata: {{name: {name}, annotations: {{ {marks} }} }}\n"
    return f"{head}spec: {{backoffLimit: 0, template: {template} }}\n"


def crd(group, versions=("v1",), description="A widget"):
    schema = {
        "openAPIV3Schema": {"type": "object", "description": description, "x-kubernetes-preserve-unknown-fields": True}
    }
    served = [{"name": name, "served": True, "storage": name == versions[-1], "schema": schema} for name in versions]
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"}, "versions": served}
    head = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    return json.dumps(head | {"metadata": {"name": f"widgets.{group}"}, "spec": spec})


class Site:
    """A folder with a chart in `chart/`, deployed as the project `app` into one namespace."""

    def __init__(self, folder, namespace, kubeconfig, kw, kubectl):
        self.folder, self.namespace, self.kubeconfig = folder, namespace, kubeconfig
        self._kw, self._kubectl = kw, kubectl
        self.env = {"HELM_CONFIG_HOME": folder / ".helm", "HELM_CACHE_HOME": folder / ".helm"}
        self.helm_program = programs.find("helm")
        self.source = ["--chart", "./chart"]

    def chart(self, files, **more):
        return write_chart(self.folder / "chart", files, **more)

    def program(self, body):
        """From now on, this YAML program is what is deployed."""
        write_program(self.folder, body, name="app")
        self.source = []

    def declare(self, properties, type="v4:Chart", more=""):
        """A program of one chart. `more` continues its text."""
        self.program(f"resources:\n  app: {{type: 'kubernetes:helm.sh/{type}', properties: {{{properties}}} }}\n{more}")

    def killed(self, command, proxy, fate, **request):
        """Run a command, and kill it when it sends such a request."""
        proxy.reset()
        proxy.inject(lambda _: process.kill() or fate, **request)
        variables = {**os.environ, **self.env, "TMPDIR": self.folder}
        arguments = [*KUBEWRIGHT, *self.arguments(command, "--yes")]
        process = subprocess.Popen(arguments, cwd=self.folder, env=variables, stdout=subprocess.DEVNULL)
        assert process.wait() < 0
        proxy.reset()

    def arguments(self, command, *args):
        from_state = command in ("destroy", "status") or command.startswith("state ")
        project = ["--project", "app"] if self.source or from_state else []
        return [*command.split(), *project, *([] if from_state else self.source), "-n", self.namespace, *args]

    def kw(self, command, *args, env=None, **options):
        return self._kw(*self.arguments(command, *args), cwd=self.folder, env=self.env | (env or {}), **options)

    def up(self, *args, **options):
        return self.kw("up", "--yes", "--timeout", "30s", *args, **options)

    def destroy(self, *args, **options):
        return self.kw("destroy", "--yes", "--timeout", "30s", *args, **options)

    def changes(self, *args, **options):
        return self.kw("plan", "--json", *args, **options).json["changes"]

    def plan(self, *args, **options):
        """Each change as `action Kind name`."""
        return [f"{one['action']} {one['kind']} {one['name']}" for one in self.changes(*args, **options)]

    def kubectl(self, *args, **options):
        return self._kubectl("-n", self.namespace, *args, **options)

    def helm(self, *args, code=0):
        command = [self.helm_program, *args, "--namespace", self.namespace]
        return run(
            command, self.kubeconfig, cwd=self.folder, env=self.env | {"KUBECACHEDIR": self.folder / ".kube"}, code=code
        ).stdout

    def get(self, kind, name):
        found = self.kubectl("get", kind, name, "-o", "json", "--ignore-not-found")
        return json.loads(found) if found else None

    def secret(self, name):
        return {key: b64decode(value).decode() for key, value in self.get("secret", name)["data"].items()}

    def names(self, kinds="configmaps,secrets,deployments,jobs,pods"):
        """Less what every namespace, or every stack, has."""
        found = self.kubectl("get", kinds, "-o", "name").split()
        return sorted(name for name in found if "kube-root-ca" not in name and "/kubewright-" not in name)
