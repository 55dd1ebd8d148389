"""The Python API, in the tests' own process."""

import asyncio
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.charts import write_chart
from support.commands import run
from support.programs import write_project
from support.stacks import claim, config_map, deployment, thing, widgets
from support.waiting import eventually
from support.worlds import Admin

from kubewright.api import Inputs, KubewrightError, RunFailed, Stack
from kubewright.graph.events import Planned
from kubewright.manifest.serializer import to_yaml_all

CANARY = "open-sesame-canary"
PROGRAM = """
    password = kw.config.secret("password")
    core.ConfigMap("settings", data={"mode": kw.config.get("mode", default="plain"), "password": password})
    core.ConfigMap("fixed")
    kw.export("password", password)
    kw.export("mode", kw.config.get("mode", default="plain"))
    """


@pytest.fixture
def project(tmp_path, namespace, monkeypatch):
    monkeypatch.setenv("KUBEWRIGHT_SECRET_PASSWORD", CANARY)
    return write_project(tmp_path / "shop", PROGRAM, namespace)


def actions(plan):
    return {change.name: change.action for change in plan.changes}


def test_a_stack_goes_through_its_life_twice_in_one_process(project, kubeconfig):
    events = []
    for _ in range(2):
        stack = Stack(project, kubeconfig=kubeconfig, on_event=events.append)
        assert actions(stack.plan()) == {"settings": "create", "fixed": "create"}
        assert stack.up().outputs == stack.outputs() == {"password": "(hidden)", "mode": "plain"}
        assert stack.outputs(show_secrets=True)["password"] == CANARY
        assert stack.plan().changes == ()

        edited = Stack(project, kubeconfig=kubeconfig, config={"mode": "fast", "password": "another-canary"})
        plan = edited.plan()
        assert [(field.before, field.after) for field in plan.changes[0].diff] == [
            ("plain", "fast"),
            ("(hidden)", "(hidden)"),
        ]
        assert "canary" not in repr(plan)
        assert stack.destroy().done == {"delete": 2}
    assert sum(isinstance(event, Planned) for event in events) == 4 and "canary" not in repr(events)


def test_it_works_inside_a_running_event_loop(project, kubeconfig):
    async def main():
        stack = Stack(project, kubeconfig=kubeconfig)
        assert stack.up().done == {"create": 2}
        assert (await asyncio.to_thread(stack.plan)).changes == ()
        with pytest.raises(KubewrightError, match="matches nothing"):
            stack.destroy(targets=["absent"])
        return stack.destroy()

    assert asyncio.run(main()).succeeded


def test_programs_on_several_threads_keep_their_own_objects(tmp_path):
    def render(name):
        program = f"import time\nfor n in range(5):\n    core.ConfigMap(f'{name}{{n}}')\n    time.sleep(0.01)\n"
        return [manifest["metadata"]["name"] for manifest in Stack(write_project(tmp_path / name, program)).render()]

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(render, "ab")) == [[f"{name}{n}" for n in range(5)] for name in "ab"]


def test_it_has_the_guards_of_the_command_line(tmp_path, namespace, kubeconfig, kubectl):
    (tmp_path / "app.yaml").write_text(to_yaml_all([claim("data")]))
    stack = Stack(
        tmp_path, project="shop", namespace=namespace, kubeconfig=kubeconfig, inputs=Inputs(files=["app.yaml"])
    )
    with pytest.raises(KubewrightError, match="declined"):
        stack.up(approve=lambda plan: False)
    assert kubectl("get", "pvc", "-n", namespace) == ""
    stack.up(wait=False)
    with pytest.raises(KubewrightError, match="would lose data"):
        stack.destroy()

    (tmp_path / "app.yaml").write_text(to_yaml_all([claim("data"), deployment("web", image="Not An/Image")]))
    with pytest.raises(RunFailed) as raised:
        stack.up()
    assert [failure.key.name for failure in raised.value.failures] == ["web"]


def test_what_a_cluster_scoped_owner_takes_along_is_a_loss(tmp_path, namespace, kubeconfig):
    (crd, tenant), (owned_crd, _), admin, theirs = widgets(), widgets(), Admin(kubeconfig), f"{namespace}-tenant"
    crd["spec"]["scope"] = "Cluster"
    (tmp_path / "app.yaml").write_text(to_yaml_all([crd, tenant("shop")]))
    stack = Stack(
        tmp_path, project="shop", namespace=namespace, kubeconfig=kubeconfig, inputs=Inputs(files=["app.yaml"])
    )
    stack.up(wait=False)
    live = admin(f"/apis/{crd['spec']['group']}/v1/widgets/shop")
    owner = {"apiVersion": live["apiVersion"], "kind": "Widget", "name": "shop", "uid": live["metadata"]["uid"]}
    owned = {"ownerReferences": [owner]}
    owned_crd["metadata"] |= owned
    volume = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadOnlyMany"], "hostPath": {"path": "/data"}}
    crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    admin(crds, "POST", owned_crd)
    admin("/api/v1/persistentvolumes", "POST", thing("v1", "PersistentVolume", theirs, owned, spec=volume))
    admin("/api/v1/namespaces", "POST", thing("v1", "Namespace", theirs, owned))
    admin(f"/api/v1/namespaces/{theirs}/persistentvolumeclaims", "POST", claim("data"))
    group = owned_crd["spec"]["group"]
    record = thing(f"{group}/v1", "Widget", "record")
    eventually(lambda: admin(f"/apis/{group}/v1/namespaces/{namespace}/widgets", "POST", record))

    (tmp_path / "app.yaml").write_text(to_yaml_all([crd]))
    (removal,) = stack.plan().changes
    assert sorted(removal.data_loss) == [
        f"PersistentVolume {theirs}",
        f"PersistentVolumeClaim {theirs}/data",
        f"Widget {namespace}/record",
    ]
    stack.destroy(allow_data_loss=True, wait=False)
    for path in (f"/api/v1/namespaces/{theirs}", f"/api/v1/persistentvolumes/{theirs}", f"{crds}/widgets.{group}"):
        admin(path, "DELETE")


def test_a_plan_that_another_run_has_changed_is_asked_about_again(tmp_path, namespace, kubeconfig):
    def checkout(name, **data):
        (tmp_path / f"{name}.yaml").write_text(to_yaml_all([config_map("settings", **data)]))
        inputs = Inputs(files=[f"{name}.yaml"])
        return Stack(tmp_path, project="shop", namespace=namespace, kubeconfig=kubeconfig, inputs=inputs)

    checkout("first", level="info", version="1").up()
    theirs, asked = checkout("theirs", level="info", version="2"), []

    def agree_to_the_first(plan):
        asked.append([field.path for field in plan.changes[0].diff])
        return len(asked) == 1 and theirs.up().succeeded

    with pytest.raises(KubewrightError, match="declined"):
        checkout("ours", level="debug", version="1").up(approve=agree_to_the_first)
    assert asked == [["data.level"], ["data.level", "data.version"]]
    assert theirs.plan().is_empty


def test_an_error_is_masked(project, kubeconfig):
    write_project(
        project,
        'core.ConfigMap("a", metadata={"labels": {"a": kw.config.secret("password").apply(lambda text: text + "!")}})',
    )
    with pytest.raises(KubewrightError, match=r"\(hidden\)") as raised:
        Stack(project, kubeconfig=kubeconfig).plan()
    assert CANARY not in str(raised.value) + repr(raised.value.errors)


def test_it_notices_a_switched_context(project, kubeconfig, new_sandbox, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
    Stack(project).up()
    monkeypatch.setenv("KUBECONFIG", str(new_sandbox(controllers=False).kubeconfig))
    with pytest.raises(KubewrightError, match="another cluster"):
        Stack(project).up()


def test_the_example_of_the_docs_runs_and_the_interpreter_exits(project, kubeconfig):
    page = (Path(__file__).parents[2] / "docs/how-to/api.md").read_text("utf-8")
    example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    printed = run([sys.executable, "-W", "error", "-c", example], kubeconfig, cwd=project.parent)
    assert "create ConfigMap" in printed.stdout and "'mode': 'plain'" in printed.stdout and printed.stderr == ""


def test_verbose_logs_requests_and_programs_with_no_secret(project, namespace, kw):
    write_chart(project / "chart", {"a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: charted}\n"})
    write_project(project, PROGRAM + 'kw.Chart("app", chart="./chart", values={"password": password})\n', namespace)
    logged = kw("up", "--yes", "--json", "--verbose", cwd=project)
    assert re.search(r"PATCH /api/v1/namespaces/\S+/configmaps/settings\S*: 201 in \d+ ms", logged.stderr)
    assert re.search(r"helm template .*: exit code 0 in \d+ ms", logged.stderr)
    assert re.search(r"__main__.py: exit code 0 in \d+ ms", logged.stderr)
    assert CANARY not in logged.stderr and all(line.startswith("{") for line in logged.stdout.splitlines())
    assert " in " not in kw("plan", cwd=project).stderr
