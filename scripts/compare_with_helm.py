"""Compare kubewright with Helm on a folder of charts, by the objects that each leaves in a sandbox.

Each chart is installed, upgraded and uninstalled, first by Helm and then by kubewright. Beside a chart NAME, the file
NAME.install.yaml holds values for both steps, and NAME.upgrade.yaml the change for the upgrade.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from kubewright.graph.values import Json, Manifest
from kubewright.sandbox.control import Sandbox
from kubewright.sandbox.settings import SandboxOptions
from kubewright.tools import programs
from scripts import dev_programs

RELEASE, NAMESPACE, TIMEOUT = "judged", "judged", "120s"
STEPS = ("install", "upgrade", "uninstall")
MADE_BY_THE_CLUSTER = {"events", "endpoints", "endpointslices", "leases", "ipaddresses", "persistentvolumes", "nodes"}
BOOKKEEPING = (
    "kubewright.dev/",
    "applyset.kubernetes.io/",
    "meta.helm.sh/",
    "app.kubernetes.io/managed-by",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "batch.kubernetes.io/controller-uid",
    "controller-uid",
    "pv.kubernetes.io/",
    "volume.kubernetes.io/",
    "volume.beta.kubernetes.io/",
)
ALLOCATED = {"clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort", "volumeName"}

Fields = dict[str, Json]
"""The scalars of one object, by path."""
Objects = dict[str, Fields]


class CommandError(Exception):
    pass


@dataclass
class Cluster:
    kubeconfig: Path
    scratch: Path

    def run(self, *command: str | Path) -> str:
        variables = {**os.environ, "KUBECONFIG": str(self.kubeconfig), "KUBECACHEDIR": str(self.scratch)}
        done = subprocess.run(command, env=variables, cwd=self.scratch, capture_output=True, text=True)
        if done.returncode:
            raise CommandError((done.stderr.strip() or done.stdout.strip())[-1500:])
        return done.stdout

    def kubectl(self, *arguments: str) -> str:
        return self.run(dev_programs.find("kubectl"), *arguments)

    def helm(self, *arguments: str | Path) -> str:
        return self.run(programs.find("helm"), *arguments, "--namespace", NAMESPACE)

    def kubewright(self, command: str, *arguments: str | Path) -> str:
        stack = ["--project", RELEASE, "--namespace", NAMESPACE]
        return self.run(sys.executable, "-m", "kubewright", command, *stack, *arguments)

    def manifests(self) -> list[Manifest]:
        try:
            return self._list_all_kinds()
        except CommandError:
            time.sleep(2)  # Discovery lists a kind for a moment after its CRD is deleted.
            return self._list_all_kinds()

    def _list_all_kinds(self) -> list[Manifest]:
        kinds = self.kubectl("api-resources", "--verbs=list,delete", "-o", "name").split()
        wanted = ",".join(kind for kind in kinds if kind.partition(".")[0] not in MADE_BY_THE_CLUSTER)
        found: list[Manifest] = json.loads(self.kubectl("get", wanted, "--all-namespaces", "-o", "json"))["items"]
        return [manifest for manifest in found if not is_incidental(manifest)]

    def objects(self, baseline: set[str]) -> Objects:
        return {name_of(found): fields_of(found) for found in self.manifests() if name_of(found) not in baseline}

    def clear(self, baseline: set[str]) -> None:
        """Delete all that a run has left, webhooks first, since their servers are gone."""
        left = [manifest for manifest in self.manifests() if name_of(manifest) not in baseline]
        left.sort(key=lambda manifest: "Webhook" not in manifest["kind"])
        if left:
            (path := self.scratch / "left.json").write_text(
                json.dumps({"apiVersion": "v1", "kind": "List", "items": left})
            )
            self.kubectl("delete", "-f", str(path), "--ignore-not-found", f"--timeout={TIMEOUT}")
        self.kubectl("delete", "secrets,leases", "--all", "--namespace", NAMESPACE)


def is_incidental(manifest: Manifest) -> bool:
    """What controllers make, and each tool's own records."""
    metadata = manifest["metadata"]
    is_record = metadata["name"].startswith(("sh.helm.release.", "kubewright-"))
    is_automatic = "kube-aggregator.kubernetes.io/automanaged" in metadata.get("labels", {})
    return is_record or is_automatic or bool(metadata.get("ownerReferences") or metadata.get("deletionTimestamp"))


def name_of(manifest: Manifest) -> str:
    metadata = manifest["metadata"]
    return f"{manifest['kind']} {metadata.get('namespace', '')}/{metadata['name']}"


def fields_of(manifest: Manifest) -> Fields:
    metadata = {name: manifest["metadata"].get(name) for name in ("labels", "annotations")}
    content = {name: value for name, value in manifest.items() if name != "status"} | {"metadata": metadata}
    return dict(scalars(content, ""))


def scalars(value: Json, path: str) -> Iterator[tuple[str, Json]]:
    if isinstance(value, dict):
        for name, item in value.items():
            if not name.startswith(BOOKKEEPING) and name not in ALLOCATED:
                yield from scalars(item, f"{path}.{name}")
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from scalars(item, f"{path}[{index}]")
    elif value is not None:
        yield path, value


@dataclass
class Trial:
    cluster: Cluster
    chart: Path
    baseline: set[str]
    differences: dict[str, list[str]] = field(default_factory=lambda: {step: [] for step in STEPS})
    count: int = 0

    def values(self, *steps: str) -> list[str]:
        name = self.chart.name.removesuffix(".tgz")
        files = (self.chart.with_name(f"{name}.{step}.yaml") for step in steps)
        return [f"--values={path}" for path in files if path.exists()]

    def render(self, *steps: str) -> Objects:
        output = self.cluster.helm("template", RELEASE, self.chart, "--include-crds", *self.values(*steps))
        rendered = {}
        for manifest in filter(None, yaml.load_all(output, yaml.CBaseLoader)):
            # A Secret's stringData is found under data.
            manifest["data"] = (manifest.get("data") or {}) | (manifest.pop("stringData", None) or {})
            rendered[f"{manifest['kind']} {manifest['metadata'].get('name')}"] = fields_of(manifest)
        return rendered

    def random_fields(self) -> set[tuple[str, str]]:
        """Helm is the judge of this too: they differ between two of its own renders."""
        first, second = self.render("install", "upgrade"), self.render("install", "upgrade")
        return {
            (name, path) for name in first.keys() & second for path, _ in first[name].items() ^ second[name].items()
        }

    def with_helm(self) -> Iterator[Objects]:
        for command in (
            ["install", RELEASE, str(self.chart), *self.values("install")],
            ["upgrade", RELEASE, str(self.chart), *self.values("install", "upgrade")],
            ["uninstall", RELEASE],
        ):
            self.cluster.helm(*command, "--wait", f"--timeout={TIMEOUT}")
            yield self.cluster.objects(self.baseline)

    def with_kubewright(self) -> Iterator[Objects]:
        for step, values in (("install", self.values("install")), ("upgrade", self.values("install", "upgrade"))):
            self.cluster.kubewright("up", "--chart", self.chart, *values, "--yes", f"--timeout={TIMEOUT}")
            plan = json.loads(self.cluster.kubewright("plan", "--chart", self.chart, *values, "--json"))
            self.differences[step] += [
                f"the next plan has {found['kind']} {found['name']}" for found in plan["changes"]
            ]
            yield self.cluster.objects(self.baseline)
        self.cluster.kubewright("destroy", "--yes", "--allow-data-loss", f"--timeout={TIMEOUT}")
        yield self.cluster.objects(self.baseline)

    def run(self) -> None:
        """Raises CommandError only if Helm itself fails."""
        random = self.random_fields()
        try:
            helms = list(self.with_helm())
        finally:
            self.cluster.clear(self.baseline)
        self.count, ours = len(helms[0]), []
        try:
            for objects in self.with_kubewright():
                ours.append(objects)
        except CommandError as error:
            self.differences[STEPS[len(ours)]].append(f"kubewright failed: {error}")
            for step in STEPS[len(ours) + 1 :]:
                self.differences[step].append("not reached")
        self.cluster.clear(self.baseline)
        for step, theirs, mine in zip(STEPS, helms, ours, strict=False):
            if step == "uninstall":
                theirs = self.without_what_destroy_also_deletes(theirs, mine)
            self.differences[step] += compare(theirs, mine, random)
        if len(ours) > 1:
            self.differences["upgrade"] += lost_values(ours[0], ours[1], random)

    def without_what_destroy_also_deletes(self, left_by_helm: Objects, left_by_us: Objects) -> Objects:
        """By design, `destroy` deletes the CRDs of crds/ and what hooks left, unless they ask to be kept."""
        crds = yaml.load_all(self.cluster.helm("show", "crds", self.chart), yaml.CBaseLoader)
        in_crds_folder = {name_of(crd) for crd in crds if crd}
        return {
            name: fields
            for name, fields in left_by_helm.items()
            if name in left_by_us
            or fields.get(".metadata.annotations.helm.sh/resource-policy") == "keep"
            or not (name in in_crds_folder or ".metadata.annotations.helm.sh/hook" in fields)
        }


def short(name: str) -> str:
    return f"{name.partition(' ')[0]} {name.partition('/')[2]}"


def compare(helms: Objects, ours: Objects, random: set[tuple[str, str]]) -> list[str]:
    """A random field must only be there."""
    found = [f"only Helm has {name}" for name in helms.keys() - ours]
    found += [f"only kubewright has {name}" for name in ours.keys() - helms]
    for name in helms.keys() & ours:
        for path in helms[name].keys() | ours[name]:
            theirs, mine = helms[name].get(path), ours[name].get(path)
            if theirs != mine and (None in (theirs, mine) or (short(name), path) not in random):
                found.append(f"{name} {path}: Helm has {theirs!r:.60}, kubewright {mine!r:.60}")
    return sorted(found)


def lost_values(installed: Objects, upgraded: Objects, random: set[tuple[str, str]]) -> list[str]:
    """Here kubewright must do better than Helm."""
    return [
        f"{name} {path} did not survive the upgrade"
        for name, fields in installed.items()
        for path, value in fields.items()
        if name.startswith("Secret ") and (short(name), path) in random
        if upgraded.get(name, {}).get(path, value) != value
    ]


def report(cluster: Cluster, charts: list[Path]) -> bool:
    """Print a table, then the differences. Return whether there were none."""
    cluster.kubectl("create", "namespace", NAMESPACE)
    cluster.kubectl("wait", "--for=create", "serviceaccount/default", "configmap/kube-root-ca.crt", "-n", NAMESPACE)
    baseline = {name_of(manifest) for manifest in cluster.manifests()}
    print("| Chart | Objects | Install | Upgrade | Uninstall |\n|---|---|---|---|---|", flush=True)
    details = []
    for chart in charts:
        trial = Trial(cluster, chart, baseline)
        try:
            trial.run()
        except CommandError as error:
            print(f"| {chart.name} | | not compared | | |", flush=True)
            details.append(f"{chart.name}: {error}")
            continue
        cells = " | ".join(f"{len(found)} differ" if found else "same" for found in trial.differences.values())
        print(f"| {chart.name} | {trial.count} | {cells} |", flush=True)
        details += [f"{chart.name}, {step}: {line}" for step, found in trial.differences.items() for line in found]
    print("", *details, sep="\n")
    return not details


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the charts, as folders or archives")
    parser.add_argument("names", nargs="*", help="compare only these")
    arguments = parser.parse_args()
    entries = sorted(arguments.folder.absolute().glob("*"))
    charts = [path for path in entries if path.suffix == ".tgz" or (path / "Chart.yaml").exists()]
    charts = [path for path in charts if path.name in arguments.names or not arguments.names]
    if not charts:
        parser.error(f"{arguments.folder} holds no such chart")
    with TemporaryDirectory() as folder:
        sandbox = Sandbox(Path(folder, "sandbox"))
        try:
            # Webhooks are off, since no chart's server really runs in a sandbox.
            return 0 if report(Cluster(sandbox.up(SandboxOptions()), Path(folder)), charts) else 1
        finally:
            sandbox.down()


if __name__ == "__main__":
    sys.exit(main())
