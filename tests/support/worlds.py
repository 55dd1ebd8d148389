"""A stack to do harm to. Its program is a version number for each of some parts, which can be read back live."""

import json
import os
import secrets
import signal
import ssl
import subprocess
from base64 import b64decode
from contextlib import closing, contextmanager
from http.client import HTTPSConnection
from itertools import count
from urllib.parse import urlsplit

from obstore.store import S3Store

from kubewright.graph.values import dig
from kubewright.kube.config import load_connection
from kubewright.manifest.documents import read_yaml
from support import charts, stacks
from support.commands import KUBEWRIGHT, run
from support.proxy import DROP, LOSE_REPLY
from support.waiting import eventually
from support.warm import WARM

STORES = ("cluster", "file", "s3")
_LISTED = (
    "api/v1:configmaps api/v1:secrets api/v1:services api/v1:pods apis/apps/v1:deployments apis/batch/v1:jobs "
    "apis/coordination.k8s.io/v1:leases"
)
_CHART = {
    "page.yaml": charts.config_map("page", "{version: '{{ .Values.version }}'}"),
    "migrate.yaml": charts.hook("migrate", "pre-install,pre-upgrade", kind="Job"),
    "announce.yaml": charts.hook("announce", "post-install,post-upgrade", kind="Pod", policy="hook-succeeded"),
    "farewell.yaml": charts.hook("farewell", "pre-delete,post-delete"),
}
_RELEASE = {
    "page.yaml": charts.config_map("released", "{version: '{{ .Values.version }}'}"),
    "secret.yaml": json.dumps(stacks.thing("v1", "Secret", "released-{{ .Values.version }}")),
}


class Admin:
    """Plain requests as the cluster's administrator, which cost far less than starting kubectl."""

    def __init__(self, kubeconfig):
        connection = load_connection(kubeconfig, None)
        self._host = urlsplit(connection.server).netloc
        self._trust = ssl.create_default_context(cadata=connection.ca.decode())
        self._token = read_yaml(kubeconfig.read_bytes(), "kubeconfig")["users"][0]["user"]["token"]

    def __call__(self, path, method="GET", body=None):
        """None for what does not exist. A PATCH merges, as `kubectl edit` would."""
        form = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": form, "User-Agent": "kubectl-edit"}
        with closing(HTTPSConnection(self._host, context=self._trust)) as connection:
            connection.request(method, path, body and json.dumps(body), headers)
            response = connection.getresponse()
            answer = response.read()
        assert response.status < 300 or response.status == 404, answer
        return json.loads(answer) if response.status < 300 else None


class World:
    def __init__(self, kubeconfig, folder, store="cluster", *, makes_namespace=False, s3=None):
        """`s3` is the environment that leads to a bucket."""
        self.kubeconfig, self.admin, self.store = kubeconfig, Admin(kubeconfig), store
        self.namespace = name = f"faults-{secrets.token_hex(4)}"
        self.folder, self.env, self.makes_namespace = folder / name, dict(s3 or {}), makes_namespace
        self.state = {"cluster": "cluster", "file": "file:state", "s3": f"s3://states/{name}"}[store]
        self.state_file = self.folder / "state" / "shop.default.json"
        self.core = f"/api/v1/namespaces/{name}"
        self.lease = f"/apis/coordination.k8s.io/v1/namespaces/{name}/leases/kubewright-lock.shop.default"
        self._group = f"{name}.example.com"
        self.crd = f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.{self._group}"
        self._outside = f"/api/v1/namespaces/default/configmaps/{name}"
        image = ("spec", "template", "spec", "containers", 0, "image")
        self.places = {
            "settings": (f"{self.core}/configmaps/settings", "data", "version"),
            "frozen": (f"{self.core}/configmaps/frozen", "data", "version"),
            "password": (f"{self.core}/secrets/password", "data", "version"),
            "address": (f"{self.core}/configmaps/address", "data", "version"),
            "chart": (f"{self.core}/configmaps/page", "data", "version"),
            "release": (f"{self.core}/configmaps/released", "data", "version"),
            "web": (f"/apis/apps/v1/namespaces/{name}/deployments/web", *image),
            "task": (f"/apis/batch/v1/namespaces/{name}/jobs/task", *image),
            "role": (f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{name}", "metadata", "labels", "version"),
            "widget": (f"/apis/{self._group}/v1/namespaces/{name}/widgets/widget", "spec", "version"),
            "annex": (f"{self.core}-annex/configmaps/annex", "data", "version"),
            "patch": (self._outside, "data", "version"),
        }
        charts.write_chart(self.folder / "chart", _CHART)
        charts.write_chart(self.folder / "release", _RELEASE)

    def __enter__(self):
        if not self.makes_namespace:
            self.admin("/api/v1/namespaces", "POST", stacks.thing("v1", "Namespace", self.namespace))
        self.admin(self._outside.rpartition("/")[0], "POST", stacks.config_map(self.namespace, version="0"))
        return self

    def __exit__(self, *_):
        for path in (self._outside, self.core, *self._scopes()):
            if (live := self.admin(path)) and "deletionTimestamp" not in live["metadata"]:
                self.admin(path, "DELETE")

    def _scopes(self):
        return self.crd, f"{self.core}-annex", self.places["role"][0]

    def _resources(self, part, version):
        name, text = self.namespace, str(version)
        settings = stacks.config_map(part, version=text)
        match part:
            case "settings":
                yield _declared(settings)
            case "frozen":
                yield _declared(settings | {"immutable": True})
            case "password":
                yield _declared(stacks.thing("v1", "Secret", part, stringData={"version": text}))
            case "address":
                yield _declared(stacks.config_map(part, version=text, ip="${address-1.spec.clusterIP}"))
                yield _declared(stacks.service(part))
            case "chart":
                properties = {"chart": "./chart", "values": {"version": text}}
                yield {"type": "kubernetes:helm.sh/v4:Chart", "properties": properties}
            case "release":
                properties = {"chart": "./release", "values": {"version": text}}
                yield {"type": "kubernetes:helm.sh/v3:Release", "properties": properties}
            case "web":
                yield _declared(stacks.deployment(part, image=f"web:{text}"))
            case "task":
                yield _declared(stacks.job(part, image=f"task:{text}"))
            case "role":
                labels = {"labels": {"version": text}}
                yield _declared(stacks.thing("rbac.authorization.k8s.io/v1", "ClusterRole", name, labels))
            case "widget":
                yield _declared(stacks.thing(f"{self._group}/v1", "Widget", part, spec={"version": text}))
                yield _declared(json.loads(charts.crd(self._group)))
            case "annex":
                yield _declared(stacks.config_map(part, {"namespace": f"{name}-annex"}, version=text))
                yield _declared(stacks.thing("v1", "Namespace", f"{name}-annex"))
            case "patch":
                yield _declared(stacks.config_map(name, {"namespace": "default"}, version=text), "Patch")

    def write(self, **parts):
        self.parts = parts
        resources = {f"{part}-{n}": one for part in parts for n, one in enumerate(self._resources(part, parts[part]))}
        program = {"name": "shop", "runtime": "yaml", "namespace": self.namespace, "state": self.state}
        outputs = {"password": "${password-0.data.version}"} if "password" in parts else {}
        (self.folder / "kubewright.yaml").write_text(json.dumps(program | {"resources": resources, "outputs": outputs}))
        return self

    def kw(self, *args, via=None, **options):
        return run(self._command(args), (via or self).kubeconfig, cwd=self.folder, env=self.env, runner=WARM, **options)

    @contextmanager
    def started(self, *args, via=None, **options):
        """The running command, whose stdout has its stderr too."""
        env = {**os.environ, **self.env, "KUBECONFIG": str((via or self).kubeconfig)}
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(self._command(args), cwd=self.folder, env=env, text=True, **pipes, **options) as process:
            try:
                yield process
            finally:
                process.kill()

    def _command(self, args):
        args = list(map(str, args))
        return [*KUBEWRIGHT, *args, *(["--yes", "--timeout", "120s"] if args[0] in ("up", "destroy") else [])]

    def interrupt(self, proxy, command, point, *, acted=False, by=signal.SIGKILL):
        """Signal the command at a request, numbered from its first write. `acted`: the server still gets that request.

        Returns its output, or the number of such requests if it ended before the point.
        """
        numbers = count()

        def strike(seen):
            if proxy.writes and next(numbers) == point:
                process.send_signal(by)
                return LOSE_REPLY if acted else DROP
            return None

        proxy.reset()
        proxy.inject(strike, times=None)
        with self.started(command, via=proxy) as process:
            said = process.communicate()[0]
        proxy.reset()
        if (made := next(numbers)) > point:
            return said
        assert process.returncode == 0, said
        return made

    def live(self):
        """The parts that exist, with their versions."""
        found = {}
        for part, (path, *field) in self.places.items():
            live = self.admin(path)
            if (text := dig(live, *field)) and "deletionTimestamp" not in live["metadata"]:
                found[part] = int((b64decode(text).decode() if part == "password" else text).rpartition(":")[2])
        return {part: version for part, version in found.items() if (part, version) != ("patch", 0)}

    def assert_converged(self):
        assert self.live() == self.parts
        assert self.kw("plan", "--json").json["changes"] == []

    def remains(self):
        """Whatever a run has made and not removed."""
        paths = [*self._scopes(), *[self.core] * self.makes_namespace]
        found = [path for path in paths if self.admin(path)]
        for root, _, plural in (one.partition(":") for one in _LISTED.split()):
            items = self.admin(f"/{root}/namespaces/{self.namespace}/{plural}")["items"]
            found += [f"{plural}/{item['metadata']['name']}" for item in items]
        found += [path.name for path in self.state_file.parent.glob("*")]
        if self.store == "s3":
            settings = {name.lower(): value for name, value in self.env.items() if name != "AWS_ALLOW_HTTP"}
            bucket = S3Store.from_url(self.state, config=settings, client_options={"allow_http": True})
            found += [one["path"] for one in bucket.list().collect()]
        if (outside := self.admin(self._outside))["data"] != {"version": "0"} or "kubewright" in str(outside):
            found.append("the patch")
        return [name for name in found if name != "configmaps/kube-root-ca.crt"]

    def assert_nothing_remains(self):
        """Controllers take a moment over a namespace that is being deleted, and over Pods."""
        eventually(lambda: not dig(self.admin(self.core), "metadata", "deletionTimestamp"))
        eventually(lambda: not self.admin(f"{self.core}/pods")["items"])
        assert self.remains() == []


def _declared(manifest, suffix=""):
    version = manifest["apiVersion"] if "/" in manifest["apiVersion"] else "core/v1"
    properties = {name: value for name, value in manifest.items() if name not in ("apiVersion", "kind")}
    return {"type": f"kubernetes:{version}:{manifest['kind']}{suffix}", "properties": properties}
