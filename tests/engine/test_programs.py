"""References, deferral and options, which only a program can express."""

import json

from guards.shop import plain
from support.stacks import claim, config_map, events_of, pod_template, widgets


def test_a_literal_input_adds_no_wait_and_an_allocated_value_defers(program):
    stack = program(
        "db = service('db', type='LoadBalancer')",
        "core.ConfigMap('literal', data={'name': db.metadata.name, 'namespace': db.metadata.namespace})",
        "late = core.ConfigMap('late', data={'ip': db.spec.cluster_ip, 'lb': db.status.load_balancer.ingress[0].ip})",
        "web('db', {'envFrom': [{'configMapRef': {'name': 'late'}}]})",
        "kw.export('uid', late.metadata.uid)",
    )
    assert stack.actions() == {
        "Service/db": "create",
        "ConfigMap/literal": "create",
        "Deployment/db": "create",
        "ConfigMap/late": "deferred",
    }
    started = [one["name"] + one["kind"] for one in events_of(stack.up("--json")) if one["event"] == "started"]
    assert started.index("lateConfigMap") < started.index("dbDeployment")
    live = stack.live("service/db")
    assert stack.live("configmap/late")["data"] == {
        "ip": live["spec"]["clusterIP"],
        "lb": live["status"]["loadBalancer"]["ingress"][0]["ip"],
    }
    assert stack.run("output", "uid").stdout.strip() == stack.uid("configmap/late")
    assert stack.actions() == {}


def test_a_workload_may_use_the_address_of_its_own_service(program):
    stack = program("ip = service('web').spec.cluster_ip", "web('web', {'env': [{'name': 'IP', 'value': ip}]})")
    stack.up()
    assert stack.actions() == {}


def test_a_deferred_component_keeps_its_children(program):
    text = "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: %s}}, data: {{ip: {}}}}}"
    group = f"kw.ConfigGroup('g', yaml=kw.format({text!r}, db.spec.cluster_ip))"
    stack = program("db = service('one')", group % "child")
    stack.up()
    program("db = service('two')", group % "renamed")
    assert stack.actions() == {
        "Service/two": "create",
        "Service/one": "delete",
        "ConfigGroup/g": "deferred",
        "ConfigMap/child": "deferred",
    }
    stack.up()
    assert stack.live("configmap/renamed") and not stack.live("configmap/child")


def test_a_late_plan_never_loses_data_on_yes_alone(program):
    stack = program(f"kw.ConfigGroup('g', objs=[{claim('data')}])")
    stack.up()
    program("kw.ConfigGroup('g', objs=service('db').spec.cluster_ip.apply(lambda _: []))")
    assert "--allow-data-loss" in stack.up(code=1).stderr
    assert stack.live("pvc/data")


def test_references_that_wait_for_one_another_are_named(program):
    stack = program(
        "with kw.Component('c') as c:",
        "    core.ConfigMap('a', data={'uid': core.ConfigMap('b', opts=kw.Options(depends_on=[c])).metadata.uid})",
    )
    assert "these wait for one another" in stack.plan(code=1).stderr


def test_restart_on_rolls_the_pods_and_keeps_both_uids(program):
    lines = "config = core.ConfigMap('a', data={'level': '%s'})", "web('web', restart_on=[config])"
    stack = program(lines[0] % "info", lines[1])
    stack.up()
    uids = stack.uid("configmap/a"), stack.uid("deployment/web")
    assert "restarts on it" in program(lines[0] % "debug", lines[1]).plan("--target", "web", code=1).stderr
    stack.up("--target", "web", "--target", f"ConfigMap/{stack.namespace}/a")
    assert (stack.uid("configmap/a"), stack.uid("deployment/web")) == uids
    assert len(stack.kubectl("get", "replicasets", "-o", "name").split()) == 2


def test_restart_on_reaches_a_custom_workload_and_is_never_ignored(stack):
    crd, widget = widgets()

    def plan(manifest, code=0):
        objects = {"crd": crd, "config": config_map("a")}
        resources = {name: plain(body) for name, body in objects.items()}
        resources["web"] = plain(manifest, restartOn=["${config}"])
        project = {"name": "shop", "runtime": "yaml", "resources": resources}
        (stack.folder / "kubewright.yaml").write_text(json.dumps(project))
        return stack.run("plan", "--json", code=code)

    (rollout,) = (
        change["manifest"]
        for change in plan(widget("web", template=pod_template("web"))).json["changes"]
        if change["kind"] == "Widget"
    )
    assert list(rollout["spec"]["template"]["metadata"]["annotations"]) == ["kubewright.dev/restart-on"]
    assert "no Pod template" in plan(widget("web", size=1), code=1).stdout


def test_protect_retain_ignore_and_replace(program):
    objects = (
        "core.ConfigMap('kept', opts=kw.Options(retain_on_delete=True))",
        "core.ConfigMap('loose', data={'a': '%s', 'b': '%s'}, opts=kw.Options(ignore_changes=['data.a']))",
        "core.ConfigMap('fresh', data={'a': '%s'}, opts=kw.Options(replace_on_changes=['data']))",
        "core.ConfigMap('safe', opts=kw.Options(protect=%s))",
    )
    stack = program("\n".join(objects) % (1, 1, 1, True))
    stack.up()
    stack.kubectl("patch", "configmap/loose", "-p", '{"data": {"a": "theirs"}}')
    assert stack.actions() == {} and stack.run("refresh", "--json").json["objects"] == []
    assert "protected" in stack.destroy("--allow-data-loss", code=1).stderr
    assert stack.live("configmap/loose")
    program("\n".join(objects) % (2, 2, 2, False))
    assert stack.actions() == {"ConfigMap/loose": "update", "ConfigMap/fresh": "replace"}
    stack.up()
    assert stack.live("configmap/loose")["data"] == {"a": "theirs", "b": "2"}
    stack.destroy()
    assert stack.live("configmap/kept") and not stack.live("configmap/safe")


def test_a_secret_output_stays_in_the_vault(program):
    stack = program("kw.export('url', kw.format('db://{}', kw.config.secret('password')))", "core.ConfigMap('a')")
    (stack.folder / "kubewright.yaml").write_text("name: shop\nruntime: python\nstate: file:state.json\n")
    assert "canary" not in stack.up(env={"KUBEWRIGHT_SECRET_PASSWORD": "canary"}).stdout
    assert "canary" not in (stack.folder / "state.json").read_text()
    assert stack.run("output", "--json").json == {"url": "(hidden)"}
    assert stack.run("output", "url", "--show-secrets").stdout == "db://canary\n"


def test_refresh_updates_an_output_from_state_alone(program):
    stack = program("kw.export('generation', web('web').metadata.generation)")
    stack.up()
    stack.kubectl("scale", "deployment/web", "--replicas", "2")
    elsewhere = stack.sibling()
    elsewhere.run("refresh")
    assert elsewhere.run("output", "generation").stdout == "2\n"
