"""Changes made by others: shown, repaired, or left with those they belong to."""

from support.stacks import config_map, deployment, service, thing, widgets
from support.waiting import eventually


def test_edits_and_deletions_show_and_are_repaired(stack):
    stack.write(deployment("web"), deployment("api"), service("web")).up()
    stack.kubectl("set", "image", "deployment/web", "app=nginx:9")
    stack.kubectl("scale", "deployment/api", "--replicas", "3")
    stack.kubectl("delete", "service/web")
    changes = stack.changes()
    image = {"path": "spec.template.spec.containers[name=app].image", "before": "nginx:9", "after": "nginx:1"}
    assert changes["Deployment/web"]["diff"] == [image | {"drift": "kubectl-set"}]
    assert changes["Deployment/api"]["diff"] == [{"path": "spec.replicas", "before": 3, "after": 1, "drift": "kubectl"}]
    assert changes["Service/web"]["action"] == "create"
    drift = {one["name"] + one["kind"]: one["drift"] for one in stack.run("refresh", "--json").json["objects"]}
    assert drift["webDeployment"] == "changed, last by kubectl-set" and drift["webService"] == "deleted"
    stack.up()
    assert stack.actions() == {} and stack.live("deployment/api")["spec"]["replicas"] == 1


def test_a_field_added_by_hand_stays_and_is_pointed_out(stack):
    stack.write(deployment("web")).up()
    stack.kubectl("set", "env", "deployment/web", "DEBUG=1")
    shown = stack.plan("--detailed-exitcode").stdout
    assert "kubectl-set set fields" in shown and "env[name=DEBUG]" in shown


def test_an_edit_through_string_data_is_drift_and_removed_keys_go(stack):
    stack.write(thing("v1", "Secret", "s", stringData={"a": "one", "b": "two"})).up()
    stack.kubectl("patch", "secret/s", "-p", '{"stringData": {"a": "edited"}}')
    assert stack.actions() == {"Secret/s": "update"}
    stack.write(thing("v1", "Secret", "s", stringData={"a": "one"})).up()
    assert stack.live("secret/s")["data"] == {"a": "b25l"}


def test_another_applier_stops_the_plan(stack):
    stack.write(config_map("a")).up()
    theirs = config_map("a", key="theirs")
    stack.kubectl("apply", "--server-side", "--force-conflicts", "--field-manager", "rival", "-f", "-", input=theirs)
    error = stack.plan(code=1).stderr
    assert "data.key belongs to rival" in error and "--force-conflicts" in error
    forced = config_map("a", {"annotations": {"pulumi.com/patchForce": "true"}})
    assert stack.actions("--force-conflicts") == stack.write(forced).actions() == {"ConfigMap/a": "update"}
    stack.up()
    assert stack.live("configmap/a")["data"] == {"key": "value"}


def test_an_autoscaler_keeps_the_replicas(stack):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    scaler = thing(
        "autoscaling/v2",
        "HorizontalPodAutoscaler",
        "web",
        spec={"scaleTargetRef": target, "minReplicas": 3, "maxReplicas": 5},
    )
    stack.write(deployment("web"), scaler).up()
    eventually(lambda: stack.live("deployment/web")["spec"]["replicas"] == 3)
    assert stack.actions() == {}
    stack.write(deployment("web", image="nginx:2"), scaler).up()
    assert stack.live("deployment/web")["spec"]["replicas"] == 3
    stack.write(deployment("web", image="nginx:2")).up()
    stack.up()
    assert stack.live("deployment/web")["spec"]["replicas"] == 1


def test_handing_replicas_to_an_autoscaler_does_not_reset_them(stack):
    stack.write(deployment("web", spec={"replicas": 3})).up()
    stack.kubectl("autoscale", "deployment/web", "--min", "1", "--max", "5")
    stack.write(deployment("web", spec={"replicas": None})).up()
    assert stack.live("deployment/web")["spec"]["replicas"] == 3


def test_aggregated_rules_and_injected_bundles_stay_with_their_controllers(stack, kubeconfig):
    name, rbac = stack.namespace, "rbac.authorization.k8s.io/v1"
    rule = {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}
    part = thing(rbac, "ClusterRole", f"{name}-part", {"labels": {"part": name}}, rules=[rule])
    whole = thing(
        rbac, "ClusterRole", name, rules=[], aggregationRule={"clusterRoleSelectors": [{"matchLabels": {"part": name}}]}
    )
    hook = {"name": "a.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"]}
    hook["clientConfig"] = {"service": {"namespace": name, "name": "hook"}, "caBundle": "Cg=="}
    hooks = thing("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", name, webhooks=[hook])
    stack.write(part, whole, hooks).up()
    eventually(lambda: stack.live(f"clusterrole/{name}")["rules"] == [rule])
    patch = '[{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": "aW5qZWN0ZWQ="}]'
    stack.kubectl(
        "patch", f"validatingwebhookconfiguration/{name}", "--type=json", "--field-manager=injector", "-p", patch
    )
    hook["timeoutSeconds"], whole["metadata"]["labels"] = 3, {"edited": "yes"}
    stack.write(part, whole, hooks).up()
    assert stack.live(f"clusterrole/{name}")["rules"] == [rule]
    assert (
        stack.live(f"validatingwebhookconfiguration/{name}")["webhooks"][0]["clientConfig"]["caBundle"]
        == "aW5qZWN0ZWQ="
    )
    stack.destroy()


def test_what_the_server_normalises_is_no_change(stack):
    web = deployment("web", resources={"limits": {"cpu": "1000m", "memory": "1.5Gi"}}, stdin=False, args=[])
    web["spec"]["template"]["metadata"]["creationTimestamp"] = None
    stack.write(web, config_map("odd", text="😀 \x85 \x7f")).up()
    assert stack.actions() == {}
    stack.kubectl("delete", "secret", "-l", "kubewright.dev/role=vault")
    assert stack.actions() == {}, "also without digests to go by"


def test_empty_values_stay_distinct(stack):
    fields = {
        "nullable": {"type": "string", "nullable": True},
        "plain": {"type": "string"},
        "count": {"type": "integer"},
    }
    fields |= {"list": {"type": "array", "items": {"type": "string"}}, "map": {"type": "object"}}
    crd, widget = widgets({"type": "object", "properties": fields})
    stack.write(crd, widget("w", nullable=None, plain=None, list=[], map={}, count=2**53 + 1)).up()
    assert stack.live(f"{crd['metadata']['name']}/w")["spec"] == {
        "nullable": None,
        "list": [],
        "map": {},
        "count": 2**53 + 1,
    }
    assert stack.actions() == {}
    stack.destroy()


def test_an_inserted_variable_is_one_change_and_old_readers_are_named(stack):
    env = [{"name": name, "value": name} for name in "AC"]
    uses = {"envFrom": [{"configMapRef": {"name": "a"}}]}
    stack.write(deployment("web", env=env), deployment("api", **uses), config_map("a")).up()
    stack.write(
        deployment("web", env=[env[0], {"name": "B"}, env[1]]), deployment("api", **uses), config_map("a", key="new")
    )
    changes = stack.changes()
    assert changes["Deployment/web"]["diff"] == [
        {"path": "spec.template.spec.containers[name=app].env[name=B]", "after": {"name": "B"}}
    ]
    assert f"Deployment {stack.namespace}/api" in changes["ConfigMap/a"]["notes"][0]
