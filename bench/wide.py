"""Every interface and command, timed beside the plainest way to do the same: `python -m bench.wide`."""

import gc
import json
import os
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click

from bench import direct, large
from bench.fleet import fleet, write_fleet
from bench.timing import KUBEWRIGHT, UP, Row, run, timed
from kubewright.api import Inputs, Stack
from kubewright.sandbox.control import Sandbox
from kubewright.sandbox.settings import SandboxOptions
from scripts import dev_programs

LANGUAGES = "python", "go", "typescript", "yaml"
_PULUMI_PROGRAM = """\
import atexit, json, time
import pulumi_kubernetes as k8s

atexit.register(lambda: print(time.process_time(), file=open("seconds", "a"), flush=True))
for manifest in json.load(open("fleet.json")):
    module, kind = k8s.apps.v1 if manifest.pop("apiVersion") == "apps/v1" else k8s.core.v1, manifest.pop("kind")
    getattr(module, kind)(manifest["metadata"]["name"], **manifest)
"""


def interfaces(kubeconfig: Path, size: int, bucket: str | None) -> Iterator[Row]:
    name = f"fleet-{size}"
    direct.create_namespace(kubeconfig, name)
    write_fleet(fleet(size, name), Path(name))
    files, stack = ("-f", f"{name}/fleet.yaml"), ("--project", name, "-n", name)
    yield "`up -f`, no change", timed(*UP, *files, *stack)
    for language in LANGUAGES:
        seconds = run(KUBEWRIGHT, "import", "-n", name, "--lang", language, "--out", f"{language}/{name}")
        yield f"`import` as {language}", seconds
        yield f"`up`, {language}", timed(*UP, "-C", f"{language}/{name}")
    yield "`Stack.up` in a running Python", _in_this_process(name)
    yield "`status`", timed(KUBEWRIGHT, "status", *stack)
    yield "`render`", timed(KUBEWRIGHT, "render", *files, *stack)
    run(sys.executable, "-m", "venv", "--without-pip", f"python/{name}/.venv")
    yield "`up`, python in its own environment", timed(*UP, "-C", f"python/{name}")
    write_fleet(fleet(size, name, changed=True), Path("changed"))
    run(*UP, *files, *stack)
    yield "`up -f`, one change", run(*UP, "-f", "changed/fleet.yaml", *stack)
    yield "`rollback` of that change", run(KUBEWRIGHT, "rollback", "--yes", "--no-wait", *stack)
    yield "`history`", timed(KUBEWRIGHT, "history", *stack)
    yield "`stack list`", timed(KUBEWRIGHT, "stack", "list", "-n", name)
    Path(name, "kustomization.yaml").write_text("resources: [fleet.yaml]\n")
    yield "`up -k`", timed(*UP, "-k", name, *stack)
    yield "`up --chart`", timed(*UP, "--chart", f"./{name}/chart", *stack)
    Path(name, "kubewright.yaml").write_text(f"name: {name}\nstate: file:state\n")
    yield "`up -f`, `file:` state", timed(*UP, "-C", name, "-f", "fleet.yaml", "-n", name)
    if bucket:
        Path(name, "kubewright.yaml").write_text(json.dumps({"name": name, "state": bucket}))
        yield "`up -f`, state in a bucket", timed(*UP, "-C", name, "-f", "fleet.yaml", "-n", name)
    yield (
        "`kubectl apply -k`",
        run(dev_programs.find("kubectl"), "apply", "--server-side", "--force-conflicts", "-k", name),
    )


def _in_this_process(name: str) -> float:
    stack = Stack(project=name, namespace=name, inputs=Inputs(files=[f"{name}/fleet.yaml"]))
    return median(timeit.repeat(lambda: stack.up(wait=False), gc.enable, number=1, repeat=4)[1:])


def pulumi(kubeconfig: Path, virtualenv: Path) -> Iterator[Row]:
    direct.create_namespace(kubeconfig, "fleet")
    Path("fleet.json").write_text(json.dumps(fleet(1000, "fleet")))
    runtime = {"name": "python", "options": {"virtualenv": str(virtualenv)}}
    Path("Pulumi.yaml").write_text(json.dumps({"name": "fleet", "runtime": runtime}))
    Path("__main__.py").write_text(_PULUMI_PROGRAM)
    created, unchanged = run(*UP, "-n", "fleet"), timed(*UP, "-n", "fleet")
    yield "The program alone, in processor time", median(map(float, Path("seconds").read_text().split()[-3:]))
    yield "`up`, no change", unchanged
    yield "`up`, create", created


def prometheus(corpus: Path) -> Iterator[Row]:
    files = "-f", corpus / "kube-prometheus" / "manifests"
    yield "`up`, no change", timed(*UP, *files, "--project", "monitoring")
    yield (
        "`kubectl apply`",
        timed(dev_programs.find("kubectl"), "apply", "--server-side", "--force-conflicts", "-R", *files),
    )
    yield "`render`", timed(KUBEWRIGHT, "render", *files, "--project", "monitoring")
    for language in LANGUAGES[:3]:
        run(KUBEWRIGHT, "new", language, f"types-{language}")
        yield (
            f"`gen`, {language}",
            timed(KUBEWRIGHT, "gen", files[1], "--lang", language, "--out", f"types-{language}/crds"),
        )


def crowded(kubeconfig: Path) -> Iterator[Row]:
    direct.create_namespace(kubeconfig, "small")
    write_fleet(fleet(10, "small"), Path("small"))
    stack = "-f", "small/fleet.yaml", "--project", "small", "-n", "small"
    run(*UP, *stack)
    yield "alone", timed(KUBEWRIGHT, "plan", *stack)
    crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    maps = (json.dumps({"metadata": {"name": f"other-{number}"}}).encode() for number in range(20_000))
    direct.send(
        kubeconfig,
        [direct.ApiCall("POST", direct.collection("ConfigMap", "small"), body) for body in maps],
        [direct.ApiCall("POST", crds, _crd(f"team{number}.example.com")) for number in range(500)],
    )
    time.sleep(30)  # The API server needs time to build the OpenAPI documents of the new CRDs.
    yield "beside 500 CRDs, and 20,000 ConfigMaps in its namespace", timed(KUBEWRIGHT, "plan", *stack)


def _crd(group: str) -> bytes:
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [version],
    }
    return json.dumps({"metadata": {"name": f"widgets.{group}"}, "spec": spec}).encode()


def report(title: str, measure: Callable[[Path], Iterator[Row]]) -> None:
    """Measure on a fresh control plane, and print a table that compares each row with the first."""
    with TemporaryDirectory(prefix="kubewright-bench-") as folder:
        os.chdir(folder)
        sandbox = Sandbox(Path(folder, "cluster"))
        try:
            kubeconfig = sandbox.up(SandboxOptions(controllers=False))
            os.environ.update(KUBECONFIG=str(kubeconfig), XDG_STATE_HOME=folder, KUBECACHEDIR=folder)
            rows = list(measure(kubeconfig))
        finally:
            sandbox.down()
    click.echo(f"\n| {title} | Seconds | Ratio |\n| --- | ---: | ---: |")
    for name, seconds in rows:
        click.echo(f"| {name} | {seconds:.2f} | {seconds / rows[0][1]:.1f} |")


@click.command()
@click.argument(
    "parts", nargs=-1, type=click.Choice(["interfaces", "corpus", "crowded", "pulumi", "charts", "clusters"])
)
@click.option("--corpus", envvar="KUBEWRIGHT_CORPUS", type=click.Path(True, resolve_path=True, path_type=Path))
@click.option("--pulumi-venv", type=click.Path(True, resolve_path=True, path_type=Path), help="With pulumi-kubernetes.")
@click.option(
    "--charts", type=click.Path(True, resolve_path=True, path_type=Path), help="A folder, as for `make bench`."
)
@click.option("--bucket", metavar="URL", help="A place for state, such as s3://BUCKET/PREFIX.")
def main(
    parts: tuple[str, ...], corpus: Path | None, pulumi_venv: Path | None, charts: Path | None, bucket: str | None
) -> None:
    """Time these parts, or all, and print Markdown."""
    if "interfaces" in parts or not parts:
        report("10 objects", lambda kubeconfig: interfaces(kubeconfig, 10, bucket))
        report("1,000 objects", lambda kubeconfig: interfaces(kubeconfig, 1000, bucket))
    if corpus and ("corpus" in parts or not parts):
        report("kube-prometheus", lambda _: prometheus(corpus))
    if pulumi_venv and ("pulumi" in parts or not parts):
        report("1,000 objects from Pulumi's Python SDK", lambda kubeconfig: pulumi(kubeconfig, pulumi_venv))
    if "charts" in parts or not parts:
        report("A ConfigMap of 0.9 MB, in processor time", lambda _: large.large_config_map())
        if charts:
            report("50 charts, in processor time", lambda kubeconfig: large.many_charts(kubeconfig, charts))
    if "clusters" in parts or not parts:
        report("100 objects in each cluster, 20 ms round trip", lambda _: large.many_clusters())
    if "crowded" in parts or not parts:
        report("Plan of 10 objects", crowded)


if __name__ == "__main__":
    main()
