"""Real controllers react to what the simulated node reports."""

import json
from pathlib import Path

import pytest
from support.waiting import eventually

from kubewright.sandbox.node.script import PREFIX

ROOT = Path(__file__).parents[2]
SHOP = ROOT / "examples" / "shop"


@pytest.fixture
def here(kubectl, namespace):
    return lambda *args, **options: kubectl("-n", namespace, *args, **options)


def field(here, what, path):
    return here("get", what, "-o", f"jsonpath={{{path}}}")


def template(orders, **spec):
    return {
        "metadata": {"labels": {"app": "a"}, "annotations": {PREFIX + key: value for key, value in orders.items()}},
        "spec": {"containers": [{"name": "app", "image": "nginx:1.27"}], **spec},
    }


def test_the_shop_runs_grows_and_goes(here):
    here("apply", "-f", SHOP)
    here("rollout", "status", "deployment/web", "statefulset/db", "--timeout=60s")
    here("wait", "job/migrate", "--for=condition=Complete", "--timeout=60s")
    assert eventually(lambda: field(here, "service/web", ".status.loadBalancer.ingress[0].ip")).startswith("198.19.")
    assert "runs no containers" in here("logs", "db-0")

    volume = "pv/" + field(here, "pvc/data-db-0", ".spec.volumeName")
    here("patch", "pvc/data-db-0", "-p", json.dumps({"spec": {"resources": {"requests": {"storage": "2Gi"}}}}))
    eventually(lambda: field(here, "pvc/data-db-0", ".status.capacity.storage") == "2Gi")
    assert field(here, volume, ".spec.capacity.storage") == "2Gi"

    here("delete", "-f", SHOP, "--cascade=foreground", "--timeout=60s")
    assert here("get", "pods", "-o", "name") == ""
    here("delete", "pvc/data-db-0", "--timeout=60s")
    eventually(lambda: here("get", volume, "--ignore-not-found") == "")


@pytest.mark.parametrize("policy", ["Never", "OnFailure"])
def test_a_job_told_to_fail_exhausts_its_retries(here, policy):
    spec = {"backoffLimit": 0, "template": template({"fail": "exit"}, restartPolicy=policy)}
    here("create", "-f-", input={"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j"}, "spec": spec})
    reason = eventually(lambda: field(here, "job/j", '.status.conditions[?(@.type=="Failed")].reason'))
    assert reason == "BackoffLimitExceeded"


@pytest.mark.parametrize(
    ("failure", "reason", "event", "log"),
    [
        ("crash", "CrashLoopBackOff", "Back-off restarting failed container app", "no database\n"),
        ("image-pull", "ImagePullBackOff", 'Failed to pull image "nginx:1.27"', ""),
    ],
)
def test_a_failing_pod_has_a_reason_events_and_logs(here, failure, reason, event, log):
    eventually(lambda: here("get", "serviceaccounts", "-o", "name"))
    pod = {"apiVersion": "v1", "kind": "Pod", **template({"fail": failure, "log": "no database"})}
    pod["metadata"]["name"] = "p"
    here("create", "-f-", input=pod)
    eventually(lambda: field(here, "pod/p", ".status.containerStatuses[0].state.waiting.reason") == reason)
    assert event in here("describe", "pod/p")
    assert here("logs", "p", code=0 if log else 1) == log
    here("delete", "pod/p", "--timeout=20s")


def test_the_documented_job_fails_with_its_log(here):
    page = (ROOT / "docs" / "reference/sandbox.md").read_text()
    here("create", "-f-", input=page.split("```yaml")[1].split("```")[0])
    here("wait", "job/migrate", "--for=condition=Failed", "--timeout=60s")
    assert here("logs", "job/migrate") == 'relation "orders" already exists\n'
