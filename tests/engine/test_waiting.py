"""What `up` and `destroy` wait for, in which order, and how they explain a failure."""

from support.stacks import claim, config_map, deployment, events_of, job, service, thing, widgets
from support.waiting import eventually

FAIL, DELAY, LOG = (f"sandbox.kubewright.dev/{name}" for name in ("fail", "start-delay", "log"))


def after(namespace, group, kind, name):
    return {"annotations": {"config.kubernetes.io/depends-on": f"{group}/namespaces/{namespace}/{kind}/{name}"}}


def sequence(result):
    return [(one["event"], one["kind"], one["name"]) for one in events_of(result) if "kind" in one]


def test_a_bad_image_fails_with_its_reason_and_fails_again(stack):
    stack.write(deployment("web", image="nginx:does-not-exist"), service("web"))
    for _ in range(2):
        result = stack.up(code=1)
        assert "nginx:does-not-exist" in result.stdout + result.stderr and "not found" in result.stdout + result.stderr
        assert "timed out" not in result.stdout + result.stderr
    assert stack.run("status", "--detailed-exitcode", code=2)
    assert [run["result"] for run in stack.run("history", "--json").json] == ["failed"]
    stack.write(deployment("web"), service("web")).up()


def test_a_crash_loop_times_out_with_its_log_and_skip_await_does_not(stack):
    crashing = {FAIL: "crash", LOG: "cannot reach the database"}
    result = stack.write(
        deployment("web", {"annotations": {"pulumi.com/timeoutSeconds": "3"}}, annotations=crashing)
    ).up(code=1)
    assert "timed out after 3s" in result.stdout + result.stderr
    assert "cannot reach the database" in result.stdout + result.stderr
    stack.write(deployment("web", {"annotations": {"pulumi.com/skipAwait": "true"}}, annotations=crashing)).up()


def test_nothing_waits_for_the_impossible(stack):
    rules = [{"host": "shop.example.com"}]
    stack.write(
        service("nobody"),
        service("idle"),
        deployment("idle", spec={"replicas": 0}),
        service("headless", clusterIP="None"),
        service("external", type="ExternalName", externalName="example.com"),
        service("web"),
        deployment("web", after(stack.namespace, "", "Service", "web")),
        thing("networking.k8s.io/v1", "Ingress", "web", spec={"rules": rules}),
        claim("unused"),
    ).up()


def test_depends_on_waits_for_readiness_even_with_no_wait_and_is_reversed_on_delete(stack):
    slow = deployment("db", annotations={DELAY: "1"})
    stack.write(config_map("late", after(stack.namespace, "", "Service", "db")), service("db"), slow)
    stack.up("--no-wait")
    assert stack.live("deployment/db")["status"].get("readyReplicas") == 1
    order = sequence(stack.destroy("--json"))
    assert order.index(("done", "ConfigMap", "late")) < order.index(("started", "Service", "db"))


def test_a_users_edge_beats_the_built_in_order_and_a_cycle_is_named(stack):
    uses = {"envFrom": [{"configMapRef": {"name": "a", "optional": True}}]}
    stack.write(config_map("a", after(stack.namespace, "apps", "Deployment", "web")), deployment("web", **uses))
    order = sequence(stack.up("--json"))
    assert order.index(("done", "Deployment", "web")) < order.index(("started", "ConfigMap", "a"))
    stack.write(*(config_map(one, after(stack.namespace, "", "ConfigMap", other)) for one, other in ("ab", "ba")))
    error = stack.plan(code=1).stderr
    assert error.count("ConfigMap") == 3 and " -> " in error


def test_a_failed_job_runs_again_and_a_collected_one_does_not(stack):
    stack.write(job("migrate", annotations={FAIL: "exit"})).up(code=1)
    assert stack.actions() == {"Job/migrate": "replace"}
    held = {"metadata": {"name": "migrate", "finalizers": ["example.com/hold"]}}
    stack.write(job("migrate", {"ttlSecondsAfterFinished": 0}) | held).up()
    eventually(lambda: "deletionTimestamp" in stack.live("job/migrate")["metadata"])
    assert stack.actions() == {}
    stack.kubectl("patch", "job/migrate", "--type=merge", "-p", '{"metadata": {"finalizers": null}}')
    eventually(lambda: stack.live("job/migrate") is None)
    assert stack.actions() == {}
    stack.write(job("migrate", {"ttlSecondsAfterFinished": 1}, annotations={FAIL: "exit"})).up(code=1)
    eventually(lambda: stack.live("job/migrate") is None)
    assert stack.actions() == {"Job/migrate": "create"}


def test_a_custom_resources_conditions_are_awaited(stack):
    crd, widget = widgets()
    resource = f"{crd['metadata']['name']}/w"
    stack.write(crd, widget("w")).up()
    stalled = '{"status": {"conditions": [{"type": "Stalled", "status": "True", "message": "quota is used up"}]}}'
    stack.kubectl("patch", resource, "--subresource=status", "--type=merge", "-p", stalled)
    result = stack.up(code=1)
    assert "quota is used up" in result.stdout + result.stderr
    stack.write(crd, widget("w", {"annotations": {"pulumi.com/waitFor": "condition=Stalled"}})).up()
    stack.destroy()


def test_a_stuck_custom_resource_names_its_finalizer_and_keeps_its_operator(stack):
    crd, widget = widgets()
    resource = f"{crd['metadata']['name']}/w"
    stack.write(crd, deployment("operator"), widget("w", {"finalizers": ["example.com/clean-up"]})).up()
    result = stack.destroy("--timeout", "1s", "--no-wait", code=1)
    assert "example.com/clean-up" in result.stdout + result.stderr
    assert stack.live("deployment/operator") and stack.live(resource)["metadata"]["finalizers"]
    stack.kubectl("patch", resource, "--type=merge", "-p", '{"metadata": {"finalizers": null}}')
    stack.destroy()
    assert stack.live(f"crd/{crd['metadata']['name']}") is None
