"""Custom resources, with the statuses that their operators write."""

import pytest

from kubewright.manifest.documents import read_manifests
from kubewright.readiness.custom import rule_of_crd
from kubewright.readiness.rules import assess
from kubewright.readiness.signals import ConditionIs
from kubewright.readiness.verdict import Broken, Pending, Ready, Unconfirmed, Unreported

GATEWAY, ROUTE = "Gateway.gateway.networking.k8s.io", "HTTPRoute.gateway.networking.k8s.io"
KAFKA, ROLLOUT, PROMETHEUS = "Kafka.kafka.strimzi.io", "Rollout.argoproj.io", "Prometheus.monitoring.coreos.com"
BUCKET, PROVIDER = "Bucket.s3.aws.upbound.io", "Provider.pkg.crossplane.io"
POSTGRES, SCALED = "Cluster.postgresql.cnpg.io", "ScaledObject.keda.sh"
EXTERNAL, WIDGET = "ExternalSecret.external-secrets.io", "Widget.example.com"


def make(kind_and_group, *conditions, annotations=None, **status):
    kind, _, group = kind_and_group.partition(".")
    if conditions:
        status["conditions"] = list(conditions)
    metadata = {"name": "x", "generation": 2, "annotations": annotations or {}}
    return {"apiVersion": f"{group}/v1", "kind": kind, "metadata": metadata} | ({"status": status} if status else {})


def has(type_, status="True", reason=None, **more):
    return {"type": type_, "status": status, "reason": reason} | more


def parent(*conditions):
    return {"conditions": list(conditions)}


DEFAULTED = has("Programmed", "Unknown", "Pending", lastTransitionTime="1970-01-01T00:00:00Z")
LEFT_BEHIND = parent(has("Accepted", "False", observedGeneration=1))
PAUSE = {"strimzi.io/pause-reconciliation": "true"}


@pytest.mark.parametrize(
    ("obj", "verdict", "words"),
    [
        (make(GATEWAY, has("Accepted"), has("Programmed")), Ready, ""),
        (make(GATEWAY, has("Accepted"), has("Programmed", "False", "AddressNotAssigned")), Pending, "AddressNot"),
        (make(GATEWAY, DEFAULTED), Unreported, "no controller"),
        (make(ROUTE), Unreported, "no controller"),
        (make(ROUTE, parents=[LEFT_BEHIND, parent(has("Accepted", observedGeneration=2))]), Ready, ""),
        (make(ROUTE, parents=[parent(has("Accepted")), parent(has("Accepted", "False", "No"))]), Pending, "No"),
        (make(ROUTE, parents=[parent(has("Accepted"), has("ResolvedRefs", "False"))]), Pending, "ResolvedRefs"),
        (make(KAFKA, has("Ready"), has("Warning"), observedGeneration=2), Ready, ""),
        (make(KAFKA, has("NotReady", reason="Creating"), observedGeneration=2), Pending, "NotReady is True: Creating"),
        (make(KAFKA, has("Ready"), observedGeneration=1), Pending, "has not seen"),
        (make(KAFKA, has("ReconciliationPaused"), annotations=PAUSE), Unconfirmed, "paused"),
        (make(ROLLOUT, phase="Healthy", observedGeneration="2"), Ready, ""),
        (make(ROLLOUT, phase="Degraded", message="RolloutAborted", observedGeneration="2"), Broken, "RolloutAborted"),
        (make(ROLLOUT, phase="Degraded", observedGeneration="1"), Pending, "has not seen"),
        (make(ROLLOUT, has("InvalidSpec"), phase="Degraded"), Pending, "InvalidSpec"),
        (make(ROLLOUT, phase="Progressing"), Pending, "phase is Progressing"),
        (make(ROLLOUT, phase="Paused", message="CanaryPauseStep"), Unconfirmed, "CanaryPauseStep"),
        (make(PROMETHEUS, has("Available"), has("Reconciled")), Ready, ""),
        (make(PROMETHEUS, has("Available", "False", "NoPodReady")), Pending, "NoPodReady"),
        (make(PROMETHEUS, has("Available", "Degraded")), Pending, "Available is Degraded"),
        (make(PROMETHEUS, has("Available"), has("Reconciled", "False")), Pending, "Reconciled is False"),
        (make(BUCKET, has("Ready"), has("Synced")), Ready, ""),
        (make(BUCKET, has("Ready"), has("Synced", "False", "ReconcileError")), Pending, "ReconcileError"),
        (make(BUCKET, has("Ready"), has("Synced", "False", "ReconcilePaused")), Unconfirmed, "paused"),
        (make(PROVIDER, has("Installed")), Pending, "no condition Healthy"),
        (make("Certificate.cert-manager.io"), Unreported, "no controller"),
        (make("Certificate.cert-manager.io", has("Ready", "False", "DoesNotExist")), Pending, "DoesNotExist"),
        (make("CertificateRequest.cert-manager.io", has("Ready", "False", "Failed")), Broken, "Failed"),
        (make(POSTGRES, has("Ready"), phase="Cluster in healthy state"), Ready, ""),
        (make(POSTGRES, phase="Setting up primary", phaseReason="Creating db-1"), Pending, "Creating db-1"),
        (make("Database.postgresql.cnpg.io", applied=False, message="no such role"), Pending, "no such role"),
        (make("Service.serving.knative.dev", has("Ready", "Unknown", "OutOfDate")), Pending, "OutOfDate"),
        (make("Service.serving.knative.dev", has("Ready", "False", "RevisionMissing")), Broken, "RevisionMissing"),
        (make(SCALED, has("Ready"), has("Active", "False")), Ready, ""),
        (make(SCALED, has("Ready", "Unknown"), has("Paused")), Unconfirmed, "paused"),
        (make(EXTERNAL, has("Ready", "False", "SecretSyncedError")), Pending, "SecretSyncedError"),
        (make(WIDGET, has("Available", "False")), Pending, "Available is False"),
        (make(WIDGET), Ready, ""),
    ],
)
def test_verdicts(obj, verdict, words):
    found = assess(obj)
    assert type(found) is verdict
    assert words in ((found.note or "") if isinstance(found, Ready) else found.reason)


@pytest.mark.parametrize(
    ("obj", "verdict"),
    [
        (make(SCALED, has("Ready")), Unreported),
        (make(WIDGET, has("Ready")), Unreported),
        (make(WIDGET, has("Stalled")), Pending),
        (make(WIDGET, has("Ready", observedGeneration=2)), Ready),
        (make(WIDGET, users=3), Ready),
        (make(EXTERNAL, has("Ready"), syncedResourceVersion="1-f00d"), Unreported),
        (make(EXTERNAL, has("Ready"), syncedResourceVersion="2-f00d"), Ready),
    ],
)
def test_a_status_from_before_an_update_confirms_nothing(obj, verdict):
    assert type(assess(obj, outdated=True)) is verdict


def crd(*columns, **status_fields):
    schema = {"openAPIV3Schema": {"properties": {"status": {"properties": status_fields}}}}
    version = {"name": "v1", "additionalPrinterColumns": columns, "schema": schema, "subresources": {"status": {}}}
    return {"spec": {"versions": [version]}}


READY_COLUMN = {"name": "READY", "type": "string", "jsonPath": ".status.conditions[?(@.type=='Ready')].status"}
FLAG_COLUMN = {"name": "Ready", "type": "boolean", "jsonPath": ".status.up"}


@pytest.mark.parametrize(
    ("definition", "obj", "verdict"),
    [
        (crd(), make(WIDGET), Ready),
        (crd(users={}), make(WIDGET), Ready),
        (crd(conditions={}), make(WIDGET), Unreported),
        (crd(conditions={}), make(WIDGET, has("Accepted")), Ready),
        (crd(READY_COLUMN), make(WIDGET, has("Synced")), Unreported),
        (crd(FLAG_COLUMN), make(WIDGET, up=False), Pending),
        (crd(FLAG_COLUMN), make(WIDGET, up=True), Ready),
    ],
)
def test_a_crd_shows_whether_to_expect_a_report(definition, obj, verdict):
    assert type(assess(obj, crd_rule=rule_of_crd(definition, "v1"))) is verdict


@pytest.mark.parametrize(
    ("file", "signals"),
    [
        ("strimzi/kafka-crd.yaml", (ConditionIs("Ready"),)),
        ("kube-prometheus/manifests/setup/0thanosrulerCustomResourceDefinition.yaml", (ConditionIs("Available"),)),
        ("kube-prometheus/manifests/setup/0servicemonitorCustomResourceDefinition.yaml", ()),
    ],
)
def test_published_crds(corpus, file, signals):
    [document] = read_manifests((corpus / file).read_bytes(), file)
    rule = rule_of_crd(document.manifest, document.manifest["spec"]["versions"][0]["name"])
    assert (rule.ready, rule.writes_status) == (signals, bool(signals))
