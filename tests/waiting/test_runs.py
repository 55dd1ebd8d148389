"""What whole runs wait for, and what they show meanwhile."""

import base64
import json
import os
import socket
import subprocess

from support.commands import KUBEWRIGHT
from support.samples import secret
from support.stacks import config_map, deployment, events_of, job, service, stack, thing, widgets

from kubewright.cluster.waiting.log_stream import Cursor

__all__ = ["stack"]

FAIL, DELAY, LOG = (f"sandbox.kubewright.dev/{name}" for name in ("fail", "start-delay", "log"))
ADMISSION = "admissionregistration.k8s.io/v1"


def unprobed(*args, **options):
    workload = deployment(*args, **options)
    del workload["spec"]["template"]["spec"]["containers"][0]["readinessProbe"]
    return workload


def after(stack, group, kind, name):
    return {"annotations": {"config.kubernetes.io/depends-on": f"{group}/namespaces/{stack.namespace}/{kind}/{name}"}}


def sequence(result):
    return [f"{event['event']} {event['kind']}/{event['name']}" for event in events_of(result) if "kind" in event]


def assert_order(result, *wanted):
    assert sorted(wanted, key=sequence(result).index) == list(wanted)


def webhook(stack, client, resource, **fields):
    return {
        "name": "test.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": stack.namespace}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": [resource], "operations": ["CREATE"]}],
        "clientConfig": client,
        **fields,
    }


def test_watches_overlap_and_end_before_pruning_and_a_rerun_has_none(stack):
    stack.write(config_map("old")).up()
    result = stack.write(unprobed("db"), unprobed("web", after(stack, "apps", "Deployment", "db"))).up("--json")
    assert result.stdout.count("has no readiness probe") == 2
    assert_order(result, "started Deployment/web", "done Deployment/db", "started ConfigMap/old")
    assert_order(result, "done Deployment/web", "started ConfigMap/old")
    assert sequence(stack.up("--json")) == []


def test_a_crash_loop_that_looks_ready_fails_and_prunes_nothing(stack):
    stack.write(config_map("old")).up()
    stack.write(unprobed("web", annotations={FAIL: "crash"})).up("--timeout", "2s", code=1)
    assert stack.live("configmap/old")


def test_a_service_is_awaited_only_once_its_workload_is_written(stack):
    web = deployment("web", after(stack, "batch", "Job", "migrate"))
    events = sequence(stack.write(job("migrate", annotations={DELAY: "0.1"}), web, service("web")).up("--json"))
    before_the_workload = events[: events.index("applied Deployment/web")]
    assert [event for event in before_the_workload if "Service" in event][-1] == "applied Service/web"
    assert "done Service/web" in events


def test_a_workload_that_a_mutating_webhook_matches_is_written_once_it_works(stack):
    authority = json.loads(stack.kubectl("config", "view", "--flatten", "-o", "json"))["clusters"][0]["cluster"]
    client = {
        "service": {"namespace": stack.namespace, "name": "injector"},
        "caBundle": authority["certificate-authority-data"],
    }
    others = {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["exempt"]}]}
    injecting = webhook(stack, client, "pods", failurePolicy="Ignore", timeoutSeconds=1, objectSelector=others)
    result = stack.write(
        *(deployment("web"), deployment("exempt"), deployment("store")),
        *(deployment("injector", after(stack, "apps", "Deployment", "store")), service("injector")),
        thing(ADMISSION, "MutatingWebhookConfiguration", stack.namespace, webhooks=[injecting]),
    ).up("--json")
    stack.kubectl("delete", "mutatingwebhookconfiguration", stack.namespace)
    configuration = f"applied MutatingWebhookConfiguration/{stack.namespace}"
    assert_order(result, "applied Deployment/exempt", configuration, "started Deployment/web")
    assert_order(result, "done Deployment/store", "done Deployment/injector", "started Deployment/web")


def test_a_webhook_that_does_not_answer_is_named_while_the_write_is_retried(stack, kubeconfig):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        silent = webhook(stack, {"url": f"https://127.0.0.1:{closed.getsockname()[1]}"}, "services")
        configuration = thing(ADMISSION, "ValidatingWebhookConfiguration", stack.namespace, webhooks=[silent])
        stack.kubectl("create", "-f", "-", input=configuration)
        stack.write(service("web"))
        command = [*KUBEWRIGHT, "up", *stack.inputs, "--project", "shop", "-n", stack.namespace, "--yes", "--json"]
        environment = os.environ | {"KUBECONFIG": str(kubeconfig)}
        with subprocess.Popen(command, cwd=stack.folder, env=environment, stdout=subprocess.PIPE, text=True) as run:
            try:
                reason = next(event["reason"] for event in map(json.loads, run.stdout) if event["event"] == "waiting")
            finally:
                stack.kubectl("delete", "validatingwebhookconfiguration", stack.namespace)
            run.communicate()
    assert 'failed calling webhook "test.example.com"' in reason
    assert run.returncode == 0


def test_every_broken_workload_is_explained_and_its_log_is_masked_before_it_is_cut(stack):
    password = "correct-horse-battery"
    log = f"{'x' * 1990}{password}{'y' * 5000}"
    result = stack.write(
        secret(password=password),
        deployment("web", after(stack, "apps", "Deployment", "first"), image="nginx:missing"),
        deployment("first", annotations={DELAY: "1"}),
        deployment("worker", annotations={FAIL: "crash", LOG: log}),
    ).up("--json", code=1)
    failures = {event["name"]: event["message"] for event in events_of(result) if event["event"] == "failed"}
    assert failures.keys() == {"web", "worker"}
    assert "exited with code 1" in failures["worker"] and "more characters)" in failures["worker"]
    assert "correct" not in failures["worker"] and len(failures["worker"]) < 3000


def test_logs_of_jobs_and_new_pods_are_shown_once_and_masked(stack):
    key = "first-line-of-a-key\nsecond-line-of-a-key"
    encoded = base64.b64encode(key.encode()).decode()
    migrate = job("migrate", annotations={LOG: f"migrated\nsecond-line-of-a-key\n{encoded}", DELAY: "0.1"})
    stack.write(secret(key=key), migrate, deployment("web", annotations={LOG: "listening"}))
    shown = stack.up("--logs").stderr
    assert [shown.count(f" app: {line}\n") for line in ("migrated", "listening")] == [1, 1]
    assert "line-of-a-key" not in shown and encoded not in shown
    assert " app: " not in stack.up("--logs").stderr


def test_overlapping_reads_of_a_log_give_each_line_once():
    cursor = Cursor()
    assert cursor.new_lines("2027-01-01T00:00:01Z a\n2027-01-01T00:00:02Z b\n") == ["a", "b"]
    again = "2027-01-01T00:00:01Z a\n2027-01-01T00:00:02Z b\n2027-01-01T00:00:02Z b\n2027-01-01T00:00:03Z \n"
    assert cursor.new_lines(again) == ["b", ""]
    assert cursor.new_lines("unable to retrieve container logs for containerd://1") == []


def test_a_silent_custom_resource_is_never_called_ready(stack):
    definition, widget = widgets()
    column = {"name": "Ready", "type": "string", "jsonPath": '.status.conditions[?(@.type=="Ready")].status'}
    definition["spec"]["versions"][0]["additionalPrinterColumns"] = [column]
    stack.write(definition, widget("a", {"annotations": {"pulumi.com/timeoutSeconds": "1"}}))
    for _ in range(2):
        result = stack.up()
        assert "/a, not confirmed: no controller has reported on it" in result.stderr
        assert "1 not confirmed." in result.stdout
    assert [entry["status"] for entry in stack.run("status", "--json").json["objects"] if entry["name"] == "a"] == [
        "not confirmed"
    ]
