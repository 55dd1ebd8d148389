"""Python programs, run by the real commands against a real control plane."""

import json
from functools import partial

import pytest
from support.programs import mypy, write_project

DATABASE = """
apiVersion: v1
kind: Service
metadata: {name: db}
spec: {ports: [{port: 5432}]}
---
apiVersion: v1
kind: Pod
metadata: {name: db, annotations: {sandbox.kubewright.dev/start-delay: "1"}}
spec: {containers: [{name: db, image: postgres, readinessProbe: {tcpSocket: {port: 5432}}}]}
"""


@pytest.fixture
def run(kw, tmp_path):
    return partial(kw, cwd=tmp_path)


@pytest.fixture
def up(run, tmp_path, namespace):
    def deploy(program, *flags, **options):
        write_project(tmp_path, program, namespace)
        return run("up", "--yes", *flags, **options)

    return deploy


@pytest.fixture
def live(kubectl, namespace):
    return lambda name: json.loads(kubectl("get", name, "-n", namespace, "-o", "json", "--ignore-not-found") or "null")


def order(result):
    events = map(json.loads, result.stdout.splitlines())
    return [(event["event"], event["kind"], event["name"]) for event in events if "kind" in event]


def test_values_flow_from_a_component_which_is_ready_first_and_deleted_last(up, run, live, tmp_path):
    (tmp_path / "db.yaml").write_text(DATABASE)
    program = """
        db = kw.ConfigGroup("db", files=["db.yaml"])
        db_service = db.get(core.Service, "db")
        labels = {"app": "web"}
        web = apps.Deployment(
            "web",
            spec={
                "selector": {"matchLabels": labels},
                "template": {
                    "metadata": {"labels": labels},
                    "spec": {"containers": [{
                        "name": "web",
                        "image": "nginx:1.27",
                        "readinessProbe": {"tcpSocket": {"port": 80}},
                        "env": [{"name": "DB_HOST", "value": db_service.spec.cluster_ip}],
                    }]},
                },
            },
            opts=kw.Options(depends_on=[db]),
        )
        kw.export("revision", web.metadata.generation)
        kw.export("kinds", kw.Output.all(db.resources).apply(lambda all: [item["kind"] for item in all[0]]))
    """
    events = order(up(program, "--json"))
    assert events.index(("done", "Pod", "db")) < events.index(("started", "Deployment", "web"))
    [container] = live("deployment/web")["spec"]["template"]["spec"]["containers"]
    assert container["env"][0]["value"] == live("service/db")["spec"]["clusterIP"]
    assert run("output", "--json").json == {"revision": 1, "kinds": ["Service", "Pod"]}
    assert run("plan", "--json").json["changes"] == []
    events = order(run("destroy", "--yes", "--json"))
    assert events.index(("done", "Deployment", "web")) < events.index(("started", "Pod", "db"))


def test_an_object_keeps_its_uid_across_languages_names_and_parents(up, run, live, tmp_path, namespace):
    (tmp_path / "a.yaml").write_text("{apiVersion: v1, kind: ConfigMap, metadata: {name: kept}, data: {a: b}}")
    run("up", "--yes", "--project", "shop", "-n", namespace, "-f", "a.yaml")
    before = live("configmap/kept")["metadata"]
    resource = {
        "type": "kubernetes:core/v1:ConfigMap",
        "properties": {"metadata": {"name": "kept"}, "data": {"a": "b"}},
    }
    project = {"name": "shop", "runtime": "yaml", "namespace": namespace, "resources": {"first": resource}}
    (tmp_path / "kubewright.yaml").write_text(json.dumps(project))
    run("up", "--yes")
    up('core.ConfigMap("kept", data={"a": "b"})')
    up(f"""
        with kw.Component("group"):
            core.ConfigMap("renamed", metadata={{"name": "kept", "namespace": "{namespace}"}}, data={{"a": "b"}})
    """)
    assert live("configmap/kept")["metadata"] == before


def test_a_patch_and_a_read_leave_the_object_to_its_owner(up, kubectl, live, namespace):
    kubectl("create", "configmap", "theirs", "-n", namespace, "--from-literal=a=old", "--from-literal=b=kept")
    mine = 'core.ConfigMap("mine", data={"b": core.ConfigMap.read("theirs").data["b"]})\n'
    up(mine + 'core.ConfigMap.patch("theirs", data={"a": "new", "c": "added"}, opts=kw.Options(force_conflicts=True))')
    assert live("configmap/theirs")["data"] == {"a": "new", "b": "kept", "c": "added"}
    assert live("configmap/mine")["data"] == {"b": "kept"}
    up(mine)
    assert live("configmap/theirs")["data"] == {"a": "old", "b": "kept"}


def test_a_retained_object_keeps_the_namespace_that_was_made_for_state(run, kubectl, tmp_path, namespace):
    made = f"{namespace}-made"
    write_project(tmp_path, 'core.ConfigMap("kept", opts=kw.Options(retain_on_delete=True))', made)
    try:
        run("up", "--yes")
        run("destroy", "--yes")
        assert kubectl("get", "namespace", made, "-o", "jsonpath={.status.phase}") == "Active"
        kubectl("get", "configmap", "kept", "-n", made)
    finally:
        kubectl("delete", "namespace", made, "--wait=false", "--ignore-not-found")


def test_a_target_covers_a_components_descendants(up, run, live, kubectl, namespace):
    program = """
        with kw.Component("outer"), kw.Component("inner"):
            core.ConfigMap("inside", data={"a": "b"})
        core.ConfigMap("outside", data={"a": "b"})
    """
    up(program, "--target", "outer")
    assert live("configmap/inside") and not live("configmap/outside")
    kubectl("patch", "configmap", "inside", "-n", namespace, "-p", '{"data": {"a": "drifted"}}')
    assert "inside" in run("refresh", "--target", "outer").stdout


def test_a_component_goes_by_its_class_and_renaming_that_changes_nothing(up, run):
    def place():
        return [entry["origin"] for entry in run("state", "list", "--json").json["objects"]]

    program = """
        class Backend(kw.Component):
            pass
        with Backend("web"):
            core.ConfigMap("settings")
    """
    up(program, "--target", "Backend/web")
    assert place() == ["Backend/web > ConfigMap/settings"]
    assert "No changes" in up(program.replace("Backend", "Api"), "--target", "Group/web").stdout
    assert place() == ["Api/web > ConfigMap/settings"]


def test_a_components_children_follow_its_cluster(up, kubectl, kubeconfig, namespace):
    up(f"""
        space = core.Namespace("{namespace}-other")
        other = kw.Cluster("other", kubeconfig={str(kubeconfig)!r}, namespace=space.metadata.name)
        text = "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: twice}}}}"
        kw.ConfigGroup("here", yaml=text)
        kw.ConfigGroup("there", yaml=text, opts=kw.Options(cluster=other))
    """)
    try:
        for each_namespace in (namespace, f"{namespace}-other"):
            kubectl("get", "configmap", "twice", "-n", each_namespace)
    finally:
        kubectl("delete", "namespace", f"{namespace}-other", "--wait=false")


def test_a_secret_stays_masked_through_callbacks_and_their_errors(up, run, live):
    env = {"KUBEWRIGHT_SECRET_TOKEN": "canary-7f3a"}
    program = """
        token = kw.config.secret("token")
        core.ConfigMap("web", data={"header": kw.format("Bearer {}", token.apply(str.upper))})
        kw.export("length", kw.unsecret(token.apply(len)))
        kw.export("token", token)
    """
    results = [up(program, env=env), run("output", "--json"), run("render", env=env)]
    assert live("configmap/web")["data"] == {"header": "Bearer CANARY-7F3A"}
    assert results[1].json == {"length": 11, "token": "(hidden)"}
    results.append(up('core.ConfigMap("web", data={"a": kw.config.secret("token").apply(int)})', env=env, code=1))
    assert "__main__.py:4" in results[-1].stderr and "ValueError" in results[-1].stderr
    assert all("canary" not in (result.stdout + result.stderr).lower() for result in results)


def test_an_exception_shows_only_the_users_frames_and_changes_nothing(up, live):
    result = up('core.ConfigMap("early")\nprint("noise")\ndef check():\n    1 / 0\ncheck()', code=1)
    assert result.stdout == "" and live("configmap/early") is None
    assert result.stderr.splitlines() == [
        "noise",
        "error: __main__.py:7: ZeroDivisionError: division by zero",
        "  at __main__.py:7: 1 / 0",
        "  at __main__.py:8: check()",
    ]


@pytest.mark.parametrize("language", ["python", "yaml"])
def test_a_new_project_works_at_once(language, run, live, tmp_path, namespace):
    folder = namespace.upper().replace("-", " ")
    assert f"-C '{folder}'" in run("new", language, folder).stdout
    run("up", "--yes", "-C", folder)
    assert run("output", "url", "-C", folder).stdout == f"http://{live('service/web')['spec']['clusterIP']}\n"
    assert live("deployment/web")["status"]["availableReplicas"] == 1
    if language == "python":
        assert mypy(tmp_path / folder, "__main__.py") == []


@pytest.mark.parametrize("existing", ["__main__.py", "Pulumi.yaml"])
def test_new_overwrites_nothing(existing, run, tmp_path):
    (tmp_path / existing).write_text("mine")
    assert f"{existing}: this file exists already" in run("new", "python", code=1).stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(existing, "mine")]
