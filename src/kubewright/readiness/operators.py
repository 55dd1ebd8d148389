"""How well-known operators report readiness. Each comment names the file of the operator's source that says so."""

from kubewright.readiness.signals import ConditionIs, FieldIs, OperatorRule

READY = ConditionIs("Ready")
_PHASE = ("status", "phase")

CONVENTIONS = OperatorRule(
    # Crossplane's kinds may be in any group. See crossplane-runtime, apis/common/v1/condition.go.
    paused=(ConditionIs("Synced", "False", "ReconcilePaused"),),
    # Reconciling and Stalled are kstatus's, and NotReady is Strimzi's.
    pending=(ConditionIs("Reconciling"), ConditionIs("Synced", "False"), ConditionIs("NotReady")),
    broken=(ConditionIs("Stalled"),),
)
"""What holds for every custom resource, besides its own rule."""


def _kinds(group: str, kinds: str, rule: OperatorRule) -> dict[tuple[str, str], OperatorRule]:
    return {(group, kind): rule for kind in kinds.split()}


OPERATORS = {
    # kubernetes-sigs/gateway-api: apis/v1/gateway_types.go, gatewayclass_types.go and shared_types.go.
    **_kinds(
        "gateway.networking.k8s.io",
        "Gateway ListenerSet",
        OperatorRule(pending=(ConditionIs("Accepted", "False"),), ready=(ConditionIs("Programmed"),)),
    ),
    **_kinds("gateway.networking.k8s.io", "GatewayClass", OperatorRule(ready=(ConditionIs("Accepted"),))),
    **_kinds(
        "gateway.networking.k8s.io",
        "HTTPRoute GRPCRoute TLSRoute TCPRoute UDPRoute",
        OperatorRule(
            pending=(ConditionIs("ResolvedRefs", "False"),), ready=(ConditionIs("Accepted"),), conditions_in="parents"
        ),
    ),
    # strimzi/strimzi-kafka-operator: StatusUtils.java in operator-common.
    **_kinds(
        "kafka.strimzi.io",
        "Kafka KafkaBridge KafkaConnect KafkaConnector KafkaMirrorMaker2 KafkaTopic KafkaUser",
        OperatorRule(
            paused=(FieldIs(("metadata", "annotations", "strimzi.io/pause-reconciliation"), "true"),),
            ready=(READY,),
            reports_late=True,
        ),
    ),
    # argoproj/argo-rollouts: utils/rollout/rolloututil.go.
    **_kinds(
        "argoproj.io",
        "Rollout",
        OperatorRule(
            paused=(FieldIs(_PHASE, "Paused"),),
            # An invalid spec is also Degraded, but may only lack a Service or a template that is on its way.
            pending=(ConditionIs("InvalidSpec"),),
            broken=(FieldIs(_PHASE, "Degraded"),),
            ready=(FieldIs(_PHASE, "Healthy"),),
        ),
    ),
    # prometheus-operator/prometheus-operator: pkg/apis/monitoring/v1/types.go.
    **_kinds(
        "monitoring.coreos.com",
        "Prometheus PrometheusAgent Alertmanager ThanosRuler",
        OperatorRule(pending=(ConditionIs("Reconciled", "False"),), ready=(ConditionIs("Available"),)),
    ),
    # crossplane/crossplane: apis/pkg/v1/conditions.go.
    **_kinds(
        "pkg.crossplane.io",
        "Provider Configuration Function",
        OperatorRule(ready=(ConditionIs("Installed"), ConditionIs("Healthy"))),
    ),
    # cert-manager/cert-manager: pkg/apis/certmanager/v1/types_*.go.
    **_kinds("cert-manager.io", "Certificate Issuer ClusterIssuer", OperatorRule(ready=(READY,))),
    **_kinds(
        "cert-manager.io",
        "CertificateRequest",
        OperatorRule(
            broken=(ConditionIs("Denied"), ConditionIs("InvalidRequest"), ConditionIs("Ready", "False", "Failed")),
            ready=(READY,),
        ),
    ),
    # cloudnative-pg/cloudnative-pg: api/v1/*_types.go and pkg/resources/status/transactions.go.
    **_kinds(
        "postgresql.cnpg.io",
        "Cluster",
        OperatorRule(
            paused=(FieldIs(_PHASE, "Waiting for user action", "phaseReason"),),
            broken=(FieldIs(_PHASE, "Cluster is unrecoverable and needs manual intervention", "phaseReason"),),
            ready=(FieldIs(_PHASE, "Cluster in healthy state", "phaseReason"),),
        ),
    ),
    **_kinds(
        "postgresql.cnpg.io",
        "Database DatabaseRole Publication Subscription",
        OperatorRule(ready=(FieldIs(("status", "applied"), True),)),
    ),
    # knative/serving: IsReady and IsFailed in pkg/apis/serving/v1/service_lifecycle.go.
    **_kinds("serving.knative.dev", "Service", OperatorRule(broken=(ConditionIs("Ready", "False"),), ready=(READY,))),
    # kedacore/keda: apis/keda/v1alpha1/condition_types.go. Active says only whether there is work to scale for.
    **_kinds("keda.sh", "ScaledObject ScaledJob", OperatorRule(paused=(ConditionIs("Paused"),), ready=(READY,))),
    # external-secrets/external-secrets: apis/externalsecrets/v1, and GetResourceVersion in pkg/controllers/util.
    **_kinds(
        "external-secrets.io",
        "ExternalSecret PushSecret",
        OperatorRule(ready=(READY,), version_field="syncedResourceVersion"),
    ),
    **_kinds(
        "external-secrets.io", "SecretStore ClusterSecretStore ClusterExternalSecret", OperatorRule(ready=(READY,))
    ),
}
