"""`import` of live objects."""

import base64

import pytest
from support.moving import rendered, written
from support.stacks import claim, config_map, deployment, job, pod_template, service, thing, widgets

CANARY = "canary-7b2e9d41"
BLOB = base64.b64encode(b"\xff\x00" + CANARY.encode()).decode()


def zoo():
    """Most kinds that have defaults, each as short as the server allows, and some values that only look like them."""
    probes = {"readinessProbe": {"httpGet": {"port": 80}}, "livenessProbe": {"grpc": {"port": 81}}}
    env = [{"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]
    env += [{"name": "CPU", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}}]
    web = deployment("web", ports=[{"containerPort": 80}], env=env, securityContext={}, **probes)
    web["spec"]["template"]["spec"]["volumes"] = [
        {"name": "settings", "configMap": {"name": "settings"}},
        {"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}},
        {"name": "scratch", "emptyDir": {}},
    ]
    store = {"replicas": 1, "selector": {"matchLabels": {"app": "store"}}, "template": pod_template("store")}
    store["volumeClaimTemplates"] = [{name: claim("data")[name] for name in ("metadata", "spec")}]
    agent = {"selector": {"matchLabels": {"app": "agent"}}, "template": pod_template("agent", image="agent")}
    nightly = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": job("nightly")["spec"]}}
    scaler = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "maxReplicas": 3}
    scaler |= {"minReplicas": 1, "metrics": [{"type": "Resource", "resource": {"name": "memory", "target": {}}}]}
    scaler["metrics"][0]["resource"]["target"] = {"type": "Utilization", "averageUtilization": 50}
    return [
        web,
        deployment(
            "pinned", spec={"strategy": {"type": "Recreate"}}, image="app:latest", imagePullPolicy="IfNotPresent"
        ),
        thing("apps/v1", "StatefulSet", "store", spec=store),
        thing("apps/v1", "DaemonSet", "agent", spec=agent),
        job("once") | {"metadata": {"name": "once", "labels": {"run": "once"}}},
        thing("batch/v1", "CronJob", "nightly", spec=nightly),
        thing("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=scaler),
        service("web", {"labels": {"tier": "front"}}, type="LoadBalancer"),
        service("store", clusterIP="None"),
        claim("uploads"),
        config_map("settings", {"labels": {"tier": "front"}}),
    ]


@pytest.mark.parametrize("verb", ["apply", "apply --server-side"])
def test_what_was_written_comes_back_and_nothing_else(origin, verb):
    origin.by_kubectl(zoo(), *verb.split())
    origin.kubectl("rollout", "restart", "deploy/pinned")
    before = origin.settled()
    project = origin.imported("-n", origin.namespace)
    expected = {f"{item['kind']}/{item['metadata']['name']}": item for item in zoo()}
    for item in expected.values():
        item["metadata"]["namespace"] = origin.namespace
    assert rendered(origin.kw, project) == expected
    assert origin.adoptions(project) == {name: [] for name in expected}
    assert written(origin.imported("-n", origin.namespace, out="again/yaml")) == written(project)

    dump = origin.kubectl("get", "all,cm", "-o", "yaml")
    from_dump = origin.adoptions(origin.imported("-f", "-", input=dump, out="dump"))
    assert from_dump == {name: [] for name in expected if name != "PersistentVolumeClaim/uploads"}

    origin.adopt(project)
    assert origin.identities() == before


def test_objects_are_named_as_kubectl_spells_them(origin):
    origin.by_kubectl([deployment("web"), service("web", {"labels": {"tier": origin.namespace}}), config_map("other")])

    def found(*words):
        return sorted(rendered(origin.kw, origin.imported(*words, "-n", origin.namespace, out=f"p{len(str(words))}")))

    assert found("deploy/web", "Service/web", "deployments.v1.apps/web") == ["Deployment/web", "Service/web"]
    assert found("cm,svc") == ["ConfigMap/other", "Service/web"]
    assert found("-l", f"tier={origin.namespace}") == ["Service/web"]
    for words, complaint in {"deplyment/web": "Did you mean deployment", "cm/no": "no cm/no", "job": "nothing"}.items():
        assert not origin.imported(words, "-n", origin.namespace, code=1).exists()
        assert complaint in origin.last.stderr


def test_a_namespace_is_adopted_and_outlives_the_stack(origin):
    origin.kubectl("label", "namespace", origin.namespace, "team=shop")
    project = origin.imported(f"ns/{origin.namespace}", "-n", origin.namespace)
    assert origin.adoptions(project) == {f"Namespace/{origin.namespace}": []}
    origin.adopt(project)
    origin.kw("destroy", "-C", project, "--yes")
    assert origin.live(f"ns/{origin.namespace}")["status"]["phase"] == "Active"


def test_an_object_with_no_namespace_is_not_moved_to_that_of_the_others(origin):
    origin.write(config_map("anywhere"), config_map("placed", {"namespace": "kube-system"}))
    objects = rendered(origin.kw, origin.imported("-f", "app.yaml"))
    assert [item["metadata"].get("namespace") for item in objects.values()] == [None, "kube-system"]


def test_no_file_is_overwritten(origin):
    (origin.write(config_map("settings")).folder / "__main__.py").write_text("mine")
    origin.imported("-f", "app.yaml", lang="python", out=".", code=1)
    assert "__main__.py: this file exists" in origin.last.stderr
    assert sorted(path.name for path in origin.folder.iterdir()) == ["__main__.py", "app.yaml"]


def test_a_custom_resource_loses_its_defaults_and_status(origin, kubectl):
    fields = {"size": {"type": "integer", "default": 3}, "shape": {"type": "string", "default": "round"}}
    fields["tags"] = {"type": "array", "items": {"type": "string"}, "x-kubernetes-list-type": "set"}
    crd, widget = widgets({"type": "object", "properties": fields})
    kubectl("apply", "-f", "-", input=crd)
    try:
        kubectl("wait", "--for=condition=Established", f"crd/{crd['metadata']['name']}")
        origin.by_kubectl([widget("big", size=9, tags=[])])
        name = f"{crd['metadata']['name']}/big"
        origin.kubectl("patch", name, "--subresource=status", "--type=merge", "-p", '{"status": {"seen": true}}')
        project = origin.imported(name, f"crd/{crd['metadata']['name']}", "-n", origin.namespace, lang="python")
        assert rendered(origin.kw, project)["Widget/big"] == widget(
            "big", {"namespace": origin.namespace}, size=9, tags=[]
        )
        assert list(origin.adoptions(project).values()) == [[], []]
        origin.adopt(project)
    finally:
        kubectl("delete", "crd", crd["metadata"]["name"], "--wait=false")


def test_secrets_are_never_written(origin, monkeypatch):
    data = {"stringData": {"password": f"{CANARY}\n", "empty": "", "pin": "7"}, "data": {"key.der": BLOB}}
    url = [{"name": "URL", "value": f"postgres://app:{CANARY}@db"}]
    origin.by_kubectl([thing("v1", "Secret", "db", **data), deployment("web", env=url)])
    project = origin.imported("-n", origin.namespace, lang="python")
    text = written(project) + origin.last.stdout + origin.last.stderr
    assert not any(secret in text for secret in (CANARY, BLOB, base64.b64encode(CANARY.encode()).decode()[:18]))
    assert "set KUBEWRIGHT_SECRET_WEB_URL" in origin.last.stderr
    monkeypatch.setenv("KUBEWRIGHT_SECRET_WEB_URL", url[0]["value"])
    assert origin.adoptions(project) == {"Secret/db": [], "Deployment/web": []}
    assert "Secret/db" in rendered(lambda *args: origin.kw(*args, env={"KUBECONFIG": "none"}), project)
    before = origin.live("secret/db")["data"]
    origin.adopt(project)
    assert origin.live("secret/db")["data"] == before

    assert origin.kw("config", "get", "-C", project, "web_url", "--show-secrets").stdout == url[0]["value"] + "\n"
    origin.kw("up", "-C", project, "--yes", env={"KUBEWRIGHT_SECRET_DB_PIN": "8"})
    assert origin.live("secret/db")["data"] == before | {"pin": "OA=="}
    origin.kubectl("delete", "secret/db")
    complaint = origin.kw("plan", "-C", project, code=1).stderr
    assert "secret/db" in complaint and "does not exist" in complaint and "KUBEWRIGHT_SECRET_DB_" in complaint
