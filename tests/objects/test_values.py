"""Values that an apply alone would drop, refuse or leave outdated."""

import pytest
from support.charts import write_chart
from support.stacks import config_map, deployment, job, service, thing, widgets
from support.waiting import eventually

from kubewright.api import KubewrightError
from kubewright.manifest.serializer import to_yaml_all
from kubewright.ssa import normalize
from kubewright.state import digests

REPEATED = [{"name": "PATH", "value": "/bin"}, {"name": "PATH", "value": "$(PATH):/opt"}]


def container(live):
    return live["spec"]["template"]["spec"]["containers"][0]


def test_a_null_in_a_map_of_text_is_an_empty_text(stack):
    secret = thing("v1", "Secret", "keys", data={"a": None}, stringData={"b": None})
    stack.write(secret, config_map("settings", {"annotations": {"note": None}}, a=None)).up()
    assert stack.live("secret/keys")["data"] == {"a": "", "b": ""}
    live = stack.live("configmap/settings")
    assert (live["data"], live["metadata"]["annotations"]) == ({"a": ""}, {"note": ""})


def test_repeated_keys_are_kept_through_every_edit(stack):
    ports = [{"name": "http", "containerPort": 80}, {"name": "metrics", "containerPort": 80}]

    def objects(env):
        return deployment("web", spec={"replicas": 0}, env=env, ports=ports), job(
            "once", {"suspend": True}, env=REPEATED
        )

    stack.write(*objects(REPEATED)).up()
    stack.kubectl("set", "env", "deployment/web", "BY_HAND=1")
    for env in (REPEATED[::-1], REPEATED[:1]):
        assert list(stack.write(*objects(env)).changes()) == ["Deployment/web"]
        stack.up()
        live = container(stack.live("deployment/web"))
        assert [item for item in live["env"] if item["name"] == "PATH"] == env
        assert {"name": "BY_HAND", "value": "1"} in live["env"] and len(live["ports"]) == 2
    stack.kubectl("set", "image", "deployment/web", "app=nginx:9")
    assert [field.drift for field in stack.changes()["Deployment/web"].diff] == ["kubectl-set"]


def test_another_applier_stops_an_object_with_repeated_keys(stack):
    stack.write(deployment("web", {"labels": {"tier": "ours"}}, {"replicas": 0}, env=REPEATED)).up()
    theirs = thing("apps/v1", "Deployment", "web", {"labels": {"tier": "theirs"}})
    stack.kubectl("apply", "--server-side", "--force-conflicts", "--field-manager=rival", "-f", "-", input=theirs)
    with pytest.raises(KubewrightError, match=r"metadata\.labels\.tier belongs to rival"):
        stack.changes()


def test_custom_resources_take_booleans_empty_maps_and_new_versions(stack):
    policy = {"type": "object", "properties": {"prune": {"type": "boolean"}}}
    fields = {"policy": policy, "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    crd, widget = widgets({"type": "object", "properties": fields})
    newer, _ = widgets({"type": "object", "properties": fields | {"mode": {"type": "string", "default": "calm"}}})
    crd["spec"]["versions"][0]["storage"] = False
    crd["spec"]["versions"].append(newer["spec"]["versions"][0] | {"name": "v2"})
    group = crd["spec"]["group"]

    def live(name):
        return stack.live(f"widgets.v2.{group}/{name}")["spec"]

    stack.write(
        crd, widget("a", free={"flags": [0, 1]}), widget("b", policy={"prune": True}), widget("c", free={"n": 1})
    )
    stack.up()
    edited = [crd, widget("a", free={"flags": [False, True]}), widget("b", policy={})]
    stack.write(*edited, widget("c", free={"n": 1}) | {"apiVersion": f"{group}/v2"}).up()
    assert repr(live("a")["free"]["flags"]) == "[False, True]" and live("b")["policy"] == {}
    stack.write(*edited, widget("c", free={"m": 2}) | {"apiVersion": f"{group}/v2"}).up()
    assert live("c") == {"free": {"m": 2}, "mode": "calm"} and stack.changes() == {}
    stack.api.destroy(wait=False)


def test_defaults_follow_what_they_are_derived_from(stack):
    def objects(image, volume, **policy):
        web = deployment("web", spec={"replicas": 0}, image=image)
        web["spec"]["template"]["spec"]["volumes"] = [{"name": "data", **volume}]
        return web, thing("networking.k8s.io/v1", "NetworkPolicy", "web", spec={"podSelector": {}, **policy})

    stack.write(*objects("nginx:1", {})).up()
    stack.write(*objects("nginx:latest", {"configMap": {"name": "files"}}, egress=[{}])).up()
    live = stack.live("deployment/web")
    assert container(live)["imagePullPolicy"] == "Always"
    assert "emptyDir" not in live["spec"]["template"]["spec"]["volumes"][0]
    assert stack.live("networkpolicy/web")["spec"]["policyTypes"] == ["Ingress", "Egress"]


def test_a_release_keeps_repeated_keys_and_filled_placeholders(stack):
    def release(level):
        web = deployment("web", spec={"replicas": 0}, env=[*REPEATED, {"name": "LEVEL", "value": level}])
        write_chart(stack.folder / "chart", {"all.yaml": to_yaml_all([web, config_map("trust", ca="", level=level)])})
        stack.program('kw.Release("app", chart="./chart")').up()

    release("info")
    stack.kubectl("patch", "configmap/trust", "--field-manager=injector", "-p", '{"data": {"ca": "filled"}}')
    release("debug")
    assert container(stack.live("deployment/web"))["env"] == [*REPEATED, {"name": "LEVEL", "value": "debug"}]
    assert stack.live("configmap/trust")["data"] == {"ca": "filled", "level": "debug"}


def test_a_replacement_shows_only_what_changes(stack):
    def database(size):
        env = [{"name": "ME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]
        body = deployment("db", spec={"replicas": 0}, env=env, resources={"limits": {"cpu": "1000m"}})
        claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
        body["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim}]
        return body | {"kind": "StatefulSet"}

    stack.write(database("1Gi")).up()
    diff = stack.write(database("2Gi")).changes()["StatefulSet/db"].diff
    assert [field.path for field in diff] == ["spec.volumeClaimTemplates[0].spec.resources.requests.storage"]


def test_a_misspelled_field_is_named_with_its_near_match(stack):
    stack.write(deployment("web", ports=[{"container_port": 80}], imagePullPolcy="Always"))
    with pytest.raises(KubewrightError) as raised:
        stack.changes()
    assert [(error.message, error.remedy) for error in raised.value.errors] == [
        (
            "unknown field spec.template.spec.containers[name=app].ports[0].container_port",
            "Did you mean containerPort?",
        ),
        ("unknown field spec.template.spec.containers[name=app].imagePullPolcy", "Did you mean imagePullPolicy?"),
    ]


def test_a_job_has_the_labels_that_kubectl_gives_it(stack):
    once = job("once", {"suspend": True})
    stack.write(once).up()
    assert stack.live("job/once")["metadata"]["labels"]["app"] == "once"
    del once["spec"]["template"]["metadata"]
    stack.write(once).up()
    labels = stack.live("job/once")["spec"]["template"]["metadata"]["labels"]
    assert "app" not in labels and labels["job-name"] == "once"
    once["spec"]["template"]["spec"]["containers"][0]["image"] = "example.com/once:2"
    (changed,) = stack.write(once).changes()["Job/once"].diff
    assert changed.path.endswith(".image")


def test_adopting_repeated_keys_changes_nothing(stack):
    web = deployment("web", spec={"replicas": 0}, env=REPEATED)
    stack.kubectl("apply", "-f", "-", input=web)
    eventually(lambda: "deployment.kubernetes.io/revision" in stack.live("deployment/web")["metadata"]["annotations"])
    assert stack.write(web).changes(adopt=True)["Deployment/web"].diff == ()
    stack.up(adopt=True)
    assert container(stack.live("deployment/web"))["env"] == REPEATED and stack.changes() == {}


def test_digests_of_earlier_rules_do_not_hide_a_dropped_key(stack, monkeypatch):
    stack.write(thing("v1", "Secret", "keys", data={"a": "YQ==", "b": None}), config_map("settings"))
    with monkeypatch.context() as earlier_rules:
        earlier_rules.setattr(normalize, "with_empty_texts", lambda _, declared: declared)
        earlier_rules.setattr(digests, "_RULES", b"")
        stack.up()
    ((name, change),) = stack.changes().items()
    assert (name, [field.path for field in change.diff], change.notes) == ("Secret/keys", ["data.b"], ())


def test_a_headless_service_has_the_ip_families_that_go_with_its_selector(stack):
    stack.write(service("web", clusterIP="None")).up()
    for selector, families in ((None, 2), ({"app": "web"}, 1)):
        stack.write(service("web", clusterIP="None", selector=selector)).up()
        assert len(stack.live("service/web")["spec"]["ipFamilies"]) == families
    stack.write(service("web", type="NodePort")).up()
    assert stack.live("service/web")["spec"]["clusterIP"] != "None"


def test_a_secret_that_names_a_list_item_stays_out_of_state(stack):
    def bind(user):
        role = '{"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"}'
        return stack.program(
            "from kubewright.k8s.rbac import v1 as rbac\n"
            f'rbac.RoleBinding("readers", role_ref={role}, subjects=[{{"kind": "User", "name": {user}}}])'
        )

    bind('kw.secret("canary-user")').up()
    assert "canary" not in repr(stack.api.state.read())
    assert stack.up().revision is None
    assert "canary" not in repr(bind('"someone-else"').changes())


def test_an_empty_item_beside_repeated_keys_is_not_multiplied(stack):
    def deploy(image):
        web = deployment("web", spec={"replicas": 0}, image=image)
        web["spec"]["template"]["spec"]["imagePullSecrets"] = [{"name": "mirror"}, None, {"name": "mirror"}]
        stack.write(web).up()

    if '"minor": "29"' in stack.kubectl("get", "--raw", "/version"):  # It keeps no field managers for such an object.
        with pytest.raises(KubewrightError, match="remove the empty item"):
            deploy("nginx:1")
            deploy("nginx:2")
        return
    deploy("nginx:1")
    deploy("nginx:2")
    pod = stack.live("deployment/web")["spec"]["template"]["spec"]
    assert pod["imagePullSecrets"] == [{"name": "mirror"}, {}, {"name": "mirror"}]
