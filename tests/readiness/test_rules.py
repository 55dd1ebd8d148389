import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubewright.readiness.rules import assess, describe
from kubewright.readiness.verdict import Broken, Pending, Ready, Unreported

VERSIONS = {
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"), "apps/v1"),
    "Job": "batch/v1",
    "CustomResourceDefinition": "apiextensions.k8s.io/v1",
    "APIService": "apiregistration.k8s.io/v1",
    "PodDisruptionBudget": "policy/v1",
    "Ingress": "networking.k8s.io/v1",
    "Widget": "example.com/v1",
}


def make(kind, spec=None, *conditions, **status):
    return {
        "apiVersion": VERSIONS.get(kind, "v1"),
        "kind": kind,
        "metadata": {"name": "x", "generation": 2},
        "spec": spec or {},
        "status": {"observedGeneration": 2, "conditions": list(conditions)} | status,
    }


def has(type_, status="True", reason=None, **more):
    return {"type": type_, "status": status, "reason": reason} | more


THREE = {"replicas": 3}
DEADLINE = has("Progressing", "False", "ProgressDeadlineExceeded")
ON_DELETE = {"updateStrategy": {"type": "OnDelete"}}
PARTITION = THREE | {"updateStrategy": {"rollingUpdate": {"partition": 2}}}
ROLLED = {"replicas": 3, "updatedReplicas": 3, "availableReplicas": 3, "readyReplicas": 3, "fullyLabeledReplicas": 3}
REVISIONS = {"currentRevision": "a", "updateRevision": "b"}
TOKEN = {"type": "kubernetes.io/service-account-token"}


@pytest.mark.parametrize(
    ("obj", "verdict", "words"),
    [
        (make("Deployment", THREE, **ROLLED), Ready, None),
        (make("Deployment", THREE, DEADLINE, **ROLLED), Ready, None),
        (make("Deployment", {"replicas": 0}), Ready, None),
        (make("Deployment"), Pending, "0 of 1 replicas updated"),
        (make("Deployment", THREE, **ROLLED, observedGeneration=1), Pending, "not seen"),
        (make("Deployment", {"replicas": 0}, observedGeneration=None), Pending, "not seen"),
        (make("Deployment", THREE, **ROLLED | {"replicas": 4}), Pending, "1 old replica still"),
        (make("Deployment", THREE, **ROLLED | {"availableReplicas": 2}), Pending, "2 of 3 replicas available"),
        (make("Deployment", THREE, DEADLINE), Broken, "progress deadline"),
        (make("Deployment", THREE, DEADLINE, observedGeneration=1), Pending, "not seen"),
        (make("Deployment", THREE, has("ReplicaFailure", reason="FailedCreate")), Pending, "FailedCreate"),
        (make("Deployment", {"paused": True}), Ready, "paused"),
        (make("StatefulSet", THREE, **ROLLED), Ready, None),
        (make("StatefulSet", THREE, **ROLLED, **REVISIONS), Pending, "not finished"),
        (make("StatefulSet", THREE, **ROLLED | {"availableReplicas": 2}), Pending, "2 of 3 replicas available"),
        (make("StatefulSet", {"replicas": 2}, **ROLLED), Pending, "1 old replica"),
        (make("StatefulSet", PARTITION, **ROLLED | {"updatedReplicas": 1}, **REVISIONS), Ready, "keeps 2 of 3"),
        (make("StatefulSet", PARTITION, **ROLLED | {"updatedReplicas": 0}), Pending, "0 of 1 replicas updated"),
        (make("StatefulSet", THREE | ON_DELETE, **ROLLED | {"updatedReplicas": 0}, **REVISIONS), Ready, "OnDelete"),
        (make("StatefulSet", THREE | ON_DELETE, replicas=3), Pending, "0 of 3 replicas ready"),
        (make("DaemonSet"), Ready, None),
        (make("DaemonSet", observedGeneration=None), Pending, "not seen"),
        (make("DaemonSet", desiredNumberScheduled=2, numberAvailable=2), Pending, "0 of 2 Pods updated"),
        (make("DaemonSet", ON_DELETE, desiredNumberScheduled=2, numberAvailable=2), Ready, "OnDelete"),
        (make("ReplicaSet", THREE, **ROLLED), Ready, None),
        (make("ReplicaSet", THREE, has("ReplicaFailure", reason="FailedDelete"), **ROLLED), Pending, "FailedDelete"),
        (make("Pod", None, has("Ready")), Ready, None),
        (make("Pod", phase="Succeeded"), Ready, None),
        (make("Pod", phase="Failed", reason="Evicted"), Broken, "Evicted"),
        (make("Pod", None, has("PodScheduled", "False", "Unschedulable")), Pending, "cannot be scheduled"),
        (make("Job", None, has("Complete")), Ready, None),
        (make("Job", None, has("Failed", reason="PodFailurePolicy")), Broken, "PodFailurePolicy"),
        (make("Job", None, has("FailureTarget"), failed=2), Pending, "2 failed"),
        (make("Job", None, has("SuccessCriteriaMet")), Pending, "0 of 1"),
        (make("Job", {"suspend": True}), Ready, "suspended"),
        (make("PersistentVolumeClaim", phase="Bound"), Ready, None),
        (make("PersistentVolumeClaim", phase="Lost"), Broken, "gone"),
        (make("Service", {"type": "LoadBalancer", "clusterIP": "127.96.0.9"}), Pending, "no address"),
        (make("Service", {"type": "LoadBalancer"}, loadBalancer={"ingress": [{"hostname": "a"}]}), Ready, None),
        (make("Ingress"), Ready, None),
        (make("CustomResourceDefinition", None, has("Established")), Ready, None),
        (make("CustomResourceDefinition", None, has("Established", "False", "Installing")), Pending, "established"),
        (make("CustomResourceDefinition", None, has("NamesAccepted", "False", "KindConflict")), Broken, "Conflict"),
        (make("APIService", None, has("Available", "False", "MissingEndpoints")), Pending, "MissingEndpoints"),
        (make("Namespace", phase="Active"), Ready, None),
        (make("Secret") | TOKEN | {"data": {"ca.crt": "YQ=="}}, Pending, "token"),
        (make("Secret") | TOKEN | {"data": {"token": "YQ=="}}, Ready, None),
        (make("PodDisruptionBudget", disruptionsAllowed=0), Ready, None),
        (make("PodDisruptionBudget", observedGeneration=None), Pending, "not seen"),
        (make("Widget") | {"status": None}, Ready, None),
        (make("Widget", None, has("Ready"), observedGeneration=1), Unreported, "not seen"),
        (make("Widget", None, has("Ready"), observedGeneration="7c5f"), Ready, None),
        (make("Widget", None, has("Ready", observedGeneration=1)), Unreported, "not seen"),
        (make("Widget", None, has("Ready", "Unknown", "Issuing")), Pending, "Ready is Unknown: Issuing"),
        (make("Widget", None, has("Ready"), has("Reconciling")), Pending, "Reconciling"),
        (make("Widget", None, has("Stalled", reason="BadSpec")), Broken, "BadSpec"),
        (make("Widget", None, has("Stalled", observedGeneration=1)), Pending, "not seen"),
        (make("Job", None, has("Complete")) | {"metadata": {"deletionTimestamp": "now"}}, Ready, None),
        (make("ConfigMap") | {"metadata": {"deletionTimestamp": "now"}}, Pending, "being deleted"),
    ],
)
def test_verdicts(obj, verdict, words):
    found = assess(obj)
    assert type(found) is verdict
    said = found.note if verdict is Ready else found.reason
    assert said is None if words is None else words in said


def test_a_custom_kind_does_not_take_the_rule_of_its_namesake():
    assert assess(make("Service", None, has("Ready", "False")) | {"apiVersion": "serving.knative.dev/v1"}) != Ready()
    assert "condition" in describe("gateway.networking.k8s.io", "Gateway")
    assert describe("networking.k8s.io", "Ingress") == "Ready as soon as it is applied."


WORDS = st.sampled_from(["conditions", "type", "status", "observedGeneration", "reason", "Ready", "Stalled", "True"])
SHAPES = st.recursive(
    WORDS | st.none() | st.booleans() | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner)
)


@given(SHAPES, SHAPES)
def test_a_custom_status_of_any_shape_gets_a_verdict(status, conditions):
    for shape in (status, {"conditions": conditions}):
        assert isinstance(assess(make("Widget") | {"status": shape}), Ready | Pending | Broken)


def test_the_manual_gives_each_kinds_rule():
    page = (Path(__file__).parents[2] / "docs" / "reference/readiness.md").read_text()
    rows = re.findall(r"^\| (\w+) \| ((?:when|at once) .*?) \|", page, re.MULTILINE)
    assert len(rows) >= 13
    for kind, rule in rows:
        assert describe(VERSIONS.get(kind, "v1").rpartition("/")[0], kind) == f"Ready {rule}."
