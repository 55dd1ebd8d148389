"""Changes that a plain server-side apply misses, refuses or never finishes."""

import json

from support.proxy import Answer
from support.stacks import claim, config_map, deployment, kubeconfig_with_rights, pod_template, service, thing
from support.waiting import eventually

RBAC = "rbac.authorization.k8s.io"


def pod(name, metadata=None, **spec):
    return thing("v1", "Pod", name, metadata, spec=pod_template(name)["spec"] | spec)


def test_a_service_goes_through_every_type(stack):
    def becomes(action, **spec):
        assert stack.write(service("a", **spec)).actions() == {"Service/a": action}
        stack.up()
        return stack.live("service/a")["spec"]

    stack.write(service("a", clusterIP="None")).up()
    assert becomes("replace")["clusterIP"] != "None"
    becomes("update", type="LoadBalancer", externalTrafficPolicy="Local")
    assert "clusterIP" not in becomes("update", type="ExternalName", externalName="db.example.com")
    assert becomes("update", ports=[{"port": 81}])["type"] == "ClusterIP"


def test_an_edit_that_cannot_stand_beside_the_declared_field_is_taken_back(stack):
    env = [{"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]
    stack.write(deployment("web", env=env), service("web", ports=[{"name": "http", "port": 80}])).up("--no-wait")
    stack.kubectl("set", "env", "deployment/web", "POD=fixed")
    stack.kubectl("annotate", "deployment/web", "note=mine")
    moved = [{"op": "replace", "path": "/spec/ports/0/port", "value": 81}]
    stack.kubectl("patch", "service/web", "--type", "json", "-p", json.dumps(moved))
    assert stack.actions() == {"Deployment/web": "update", "Service/web": "update"}
    stack.up("--no-wait")
    live = stack.live("deployment/web")
    assert "value" not in live["spec"]["template"]["spec"]["containers"][0]["env"][0]
    assert live["metadata"]["annotations"]["note"] == "mine"
    assert [port["port"] for port in stack.live("service/web")["spec"]["ports"]] == [80]
    assert stack.actions() == {}


def test_a_limit_that_is_eased_in_the_same_run(stack):
    def limits(level, services, storage):
        most = [{"type": "PersistentVolumeClaim", "max": {"storage": storage}}]
        return (
            thing("v1", "Namespace", stack.namespace, {"labels": {"pod-security.kubernetes.io/enforce": level}}),
            thing("v1", "ResourceQuota", "quota", spec={"hard": {"services": services}}),
            thing("v1", "LimitRange", "range", spec={"limits": most}),
        )

    stack.write(service("a"), *limits("restricted", 1, "1Mi")).up()
    eventually(lambda: stack.live("resourcequota/quota")["status"].get("used") == {"services": "1"})
    wanted = service("a"), service("b"), claim("data"), pod("plain")
    error = stack.write(*wanted, *limits("restricted", 1, "1Mi")).plan(code=1).stderr
    assert "exceeded quota" in error and "PodSecurity" in error and "maximum storage" in error
    stack.write(*wanted, *limits("baseline", 2, "1Gi")).up("--no-wait")


def test_a_claim_that_a_pod_holds_is_not_replaced(stack):
    user = pod("user", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}])
    stack.write(claim("data"), user).up()
    stack.write(claim("data", accessModes=["ReadWriteMany"]), user)
    assert "Pod user" in stack.up("--allow-data-loss", "--timeout", "3s", code=1).stderr
    assert "deletionTimestamp" not in stack.live("pvc/data")["metadata"]


def test_a_claim_counts_however_far_its_owner_is(stack):
    def owned(manifest, kind, name):
        owner = {"apiVersion": "v1", "kind": kind, "name": name, "uid": stack.uid(f"{kind}/{name}")}
        manifest["metadata"]["ownerReferences"] = [owner]
        stack.kubectl("create", "-f", "-", input=manifest)

    stack.write(config_map("root")).up()
    owned(thing("v1", "ServiceAccount", "between"), "ConfigMap", "root")
    owned(claim("data"), "ServiceAccount", "between")
    assert f"PersistentVolumeClaim {stack.namespace}/data" in stack.destroy(code=1).stderr


def test_a_user_who_may_not_escalate_binds_a_role_of_the_same_run(stack, kubeconfig):
    limited = kubeconfig_with_rights(stack, kubeconfig, ["get", "list", "watch", "create", "update", "patch", "delete"])

    def bound(name, verb):
        role = thing(f"{RBAC}/v1", "Role", name, rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": [verb]}])
        reference = {"apiGroup": RBAC, "kind": "Role", "name": name}
        return thing(f"{RBAC}/v1", "RoleBinding", "binding", roleRef=reference), role

    for name in ("first", "second"):
        stack.write(*bound(name, "get")).up("--kubeconfig", limited)
    assert "not currently held" in stack.write(*bound("third", "*")).plan("--kubeconfig", limited, code=1).stderr


def test_what_the_server_defaulted_does_not_outlive_its_cause(stack):
    def workloads(probe, volume, strategy, **account):
        web = deployment("web", livenessProbe=probe, volumeMounts=[{"name": "v", "mountPath": "/v"}])
        web["spec"]["template"]["spec"] |= {"volumes": [{"name": "v", **volume}], **account}
        return web, deployment("db", spec=strategy) | {"kind": "StatefulSet"}

    before = workloads({"httpGet": {"port": 80}}, {"secret": {"secretName": "a"}}, {}, serviceAccountName="admin")
    stack.write(*before).up("--no-wait")
    stack.write(*workloads({"tcpSocket": {"port": 80}}, {"emptyDir": {}}, {"updateStrategy": {"type": "OnDelete"}}))
    assert stack.actions() == {"Deployment/web": "update", "StatefulSet/db": "update"}
    stack.up("--no-wait")
    assert "serviceAccountName" not in stack.live("deployment/web")["spec"]["template"]["spec"]
    assert stack.live("statefulset/db")["spec"]["updateStrategy"] == {"type": "OnDelete"}
    assert stack.actions() == {}


def test_a_webhook_may_miss_what_comes_in_the_same_run(stack, proxy):
    denial = 'admission webhook "guard.example.com" denied the request: ConfigMap "needed" does not exist'
    proxy.inject(Answer(400, denial), method="PATCH", path="/deployments/", times=None)
    assert "does not exist" in stack.write(deployment("web")).plan("--kubeconfig", proxy.kubeconfig, code=1).stderr
    changes = stack.write(deployment("web"), config_map("needed")).changes("--kubeconfig", proxy.kubeconfig)
    assert changes["Deployment/web"]["unchecked"] == "its ConfigMap comes in this run"
