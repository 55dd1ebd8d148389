"""Where references, targets, deferral and the built-in order meet."""

import pytest
from support.stacks import claim, events_of

CLAIM = claim("data")


def test_a_target_leaves_alone_what_refers_to_objects_that_do_not_exist(program):
    stack = program(
        "idle = service('idle')",
        "core.ConfigMap('other', data={'ip': idle.spec.cluster_ip, 'lb': idle.status.load_balancer.ingress[0].ip})",
        "core.ConfigMap('fallback', data={'ip': idle.spec.cluster_ip.or_else('none')})",
        "core.ConfigMap('after', opts=kw.Options(depends_on=[idle]))",
        "core.ConfigMap('late', metadata={'name': 'real'}, data={'ip': service('db').spec.cluster_ip})",
    )
    for target in ("fallback", "after"):
        assert "--target" in stack.up("--target", target, code=1).stderr
        assert not stack.live(f"configmap/{target}")
    stack.up("--target", "db", "--target", "ConfigMap/real")
    assert stack.live("configmap/real") and not stack.live("service/idle")


def test_the_depends_on_annotation_may_name_what_is_deferred(program, stack):
    annotations = {"config.kubernetes.io/depends-on": f"/namespaces/{stack.namespace}/ConfigMap/late"}
    program(
        "core.ConfigMap('late', data={'ip': service('db').spec.cluster_ip})",
        f"core.ConfigMap('last', metadata={{'annotations': {annotations}}})",
    ).up()
    late, last = (int(stack.live(f"configmap/{name}")["metadata"]["resourceVersion"]) for name in ("late", "last"))
    assert late < last


def test_a_service_does_not_wait_for_pods_whose_configuration_waits_for_it(program):
    program(
        "core.ConfigMap('a', opts=kw.Options(depends_on=[service('web')]))",
        "web('web', {'envFrom': [{'configMapRef': {'name': 'a'}}]})",
    ).up("--timeout", "20s")


def test_an_empty_field_that_the_cluster_fills_is_no_value(program):
    stack = program(
        "db = service('db', clusterIP='', type='NodePort', ports=[{'port': 80, 'nodePort': 0}])",
        "core.ConfigMap('a', data={'at': kw.format('{}:{}', db.spec.cluster_ip, db.spec.ports[0].node_port)})",
        f"core.PersistentVolumeClaim('data', spec={claim('data', volumeName='')['spec']})",
        "container = {'name': 'app', 'image': 'nginx:1', 'readinessProbe': {'tcpSocket': {'port': 80}}}",
        "pod = {'containers': [container], 'nodeName': ''}",
        "core.Pod('user', spec=pod | {'volumes': [{'name': 'v', 'persistentVolumeClaim': {'claimName': 'data'}}]})",
    )
    stack.up()
    spec = stack.live("service/db")["spec"]
    assert stack.live("configmap/a")["data"]["at"] == f"{spec['clusterIP']}:{spec['ports'][0]['nodePort']}"
    assert stack.actions() == {}


def test_only_an_ignored_field_is_no_literal(program):
    stack = program(
        "a = core.ConfigMap('a', data={'x': '1', 'y': '2'}, opts=kw.Options(ignore_changes=['data.x']))",
        "core.ConfigMap('known', data={'name': a.metadata.name, 'y': a.data['y']})",
        "core.ConfigMap('live', data=a.data)",
    )
    assert stack.actions() == {"ConfigMap/a": "create", "ConfigMap/known": "create", "ConfigMap/live": "deferred"}


def test_renaming_a_deferred_component_plans_no_delete(program):
    stack = program(f"kw.ConfigGroup('old', objs=[{CLAIM}])")
    stack.up()
    uid = stack.uid("pvc/data")
    program(f"kw.ConfigGroup('new', objs=service('db').spec.cluster_ip.apply(lambda _: [{CLAIM}]))").up()
    assert stack.uid("pvc/data") == uid


@pytest.mark.parametrize("backend", ["{'args': [hook.spec.cluster_ip]}", "depends_on=[web('first')]"])
def test_a_webhook_comes_after_a_backend_that_has_to_wait(program, stack, backend):
    webhook = {
        "name": "guard.example.com",
        "clientConfig": {"service": {"name": "hook", "namespace": stack.namespace}},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    kind = "api_version='admissionregistration.k8s.io/v1', kind='ValidatingWebhookConfiguration'"
    program(
        "hook = service('hook')",
        f"web('hook', {backend})",
        f"kw.CustomResource('{stack.namespace}', {kind}, webhooks=[{webhook}])",
    )
    events = [(one["event"], one.get("kind"), one.get("name")) for one in events_of(stack.up("--json", "--no-wait"))]
    stack.destroy("--no-wait")
    started = events.index(("started", "ValidatingWebhookConfiguration", stack.namespace))
    assert events.index(("applied", "Deployment", "hook")) < started


def test_a_protected_claim_does_not_go_with_its_owner(program):
    owner = "{'apiVersion': 'v1', 'kind': 'ConfigMap', 'name': 'root', 'uid': core.ConfigMap('root').metadata.uid}"
    options = f"metadata={{'ownerReferences': [{owner}]}}, opts=kw.Options(protect=True)"
    stack = program(f"core.PersistentVolumeClaim('data', spec={CLAIM['spec']}, {options})")
    stack.up()
    assert "which is protected" in stack.destroy("--target", "root", "--allow-data-loss", code=1).stderr


def test_an_ingress_address_is_awaited_only_where_it_is_used(program):
    ingress = "kw.CustomResource('a', api_version='networking.k8s.io/v1', kind='Ingress', spec={'rules': [{}]})"
    stack = program(ingress)
    stack.up()
    program(f"core.ConfigMap('a', data={{'ip': {ingress}.status['loadBalancer']['ingress'][0]['ip']}})")
    assert "status.loadBalancer.ingress[0].ip" in stack.up("--timeout", "1s", code=1).stderr
    address = '{"status": {"loadBalancer": {"ingress": [{"ip": "127.0.0.9"}]}}}'
    stack.kubectl("patch", "ingress/a", "--subresource", "status", "--type", "merge", "-p", address)
    stack.up()
    assert stack.live("configmap/a")["data"] == {"ip": "127.0.0.9"}


def test_a_reference_to_what_a_transform_drops_fails_the_plan(program):
    dropped = "core.ConfigMap('a', opts=kw.Options(transforms=[lambda child: child.drop()]))"
    assert "has dropped" in program(f"core.ConfigMap('b', data={{'uid': {dropped}.metadata.uid}})").plan(code=1).stderr
