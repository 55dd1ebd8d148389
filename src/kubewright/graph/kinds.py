"""What is known of Kubernetes' own kinds without asking a cluster."""

from enum import IntEnum

from kubewright.graph.identity import Key
from kubewright.graph.values import Manifest, Path, dig

RBAC = "rbac.authorization.k8s.io"
ADMISSION = "admissionregistration.k8s.io"

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
RESTART_ANNOTATION = "kubewright.dev/restart-on"

NAMESPACE = ("", "Namespace")
CONFIG_MAP = ("", "ConfigMap")
SECRET = ("", "Secret")
SERVICE = ("", "Service")
CLAIM = ("", "PersistentVolumeClaim")
VOLUME = ("", "PersistentVolume")
POD = ("", "Pod")
QUOTA = ("", "ResourceQuota")
LIMIT_RANGE = ("", "LimitRange")
STORAGE_CLASS = ("storage.k8s.io", "StorageClass")
JOB = ("batch", "Job")
DEPLOYMENT = ("apps", "Deployment")
DAEMON_SET = ("apps", "DaemonSet")
STATEFUL_SET = ("apps", "StatefulSet")
AUTOSCALER = ("autoscaling", "HorizontalPodAutoscaler")
CRD = ("apiextensions.k8s.io", "CustomResourceDefinition")
API_SERVICE = ("apiregistration.k8s.io", "APIService")

# Every built-in group, with those of its kinds that have no namespace.
_CLUSTER_KINDS = {
    "": "Namespace Node PersistentVolume ComponentStatus",
    ADMISSION: "MutatingWebhookConfiguration ValidatingWebhookConfiguration MutatingAdmissionPolicy "
    "MutatingAdmissionPolicyBinding ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding",
    "apiextensions.k8s.io": "CustomResourceDefinition",
    "apiregistration.k8s.io": "APIService",
    "apps": "",
    "authentication.k8s.io": "SelfSubjectReview TokenReview",
    "authorization.k8s.io": "SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview",
    "autoscaling": "",
    "batch": "",
    "certificates.k8s.io": "CertificateSigningRequest ClusterTrustBundle",
    "coordination.k8s.io": "",
    "discovery.k8s.io": "",
    "events.k8s.io": "",
    "flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
    "internal.apiserver.k8s.io": "StorageVersion",
    "networking.k8s.io": "IngressClass IPAddress ServiceCIDR",
    "node.k8s.io": "RuntimeClass",
    "policy": "PodSecurityPolicy",
    RBAC: "ClusterRole ClusterRoleBinding",
    "resource.k8s.io": "DeviceClass DeviceTaintRule ResourceSlice",
    "scheduling.k8s.io": "PriorityClass",
    "storage.k8s.io": "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
    "storagemigration.k8s.io": "StorageVersionMigration",
}

AUTOMATIC = {
    ("ServiceAccount", "default"),
    ("ConfigMap", "kube-root-ca.crt"),
    ("ConfigMap", "openshift-service-ca.crt"),
}
"""What controllers keep in every namespace, by kind and name."""

REPLICATED = {DEPLOYMENT, ("apps", "ReplicaSet"), STATEFUL_SET, ("", "ReplicationController")}
WORKLOADS = {*REPLICATED, DAEMON_SET, JOB}
"""The kinds whose controllers create Pods."""

POD_TEMPLATES: dict[tuple[str, str], Path] = {
    **dict.fromkeys(WORKLOADS, ("spec", "template")),
    ("batch", "CronJob"): ("spec", "jobTemplate", "spec", "template"),
    POD: (),
}

ALLOCATED = {
    SERVICE: ("spec.clusterIP", "spec.healthCheckNodePort", "spec.ports[*].nodePort"),
    CLAIM: ("spec.volumeName",),
    POD: ("spec.nodeName",),
}
"""Fields that the cluster fills in when they are empty or 0, as charts often leave them."""

# What other configuration is admitted against, or takes its defaults from.
_POLICIES = {
    *((RBAC, "Role"), (RBAC, "ClusterRole"), ("", "ServiceAccount")),
    *(QUOTA, LIMIT_RANGE, STORAGE_CLASS, ("networking.k8s.io", "IngressClass")),
}


class Phase(IntEnum):
    """The built-in order: lower phases are written first and deleted last."""

    CLUSTER = 0
    NODE_POOL = 1
    SCOPE = 2
    POLICY = 3
    CONFIGURATION = 4
    WORKLOAD = 5
    ADMISSION = 6
    CUSTOM = 7


JOB_LABELS = ("controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name")
"""What the server adds to the Pod template of a Job."""


def is_built_in(group: str) -> bool:
    return group in _CLUSTER_KINDS


def is_namespaced(group: str, kind: str) -> bool | None:
    """None for a custom kind."""
    return kind not in _CLUSTER_KINDS[group].split() if is_built_in(group) else None


def phase_of(key: Key) -> Phase:
    kind = key.group_kind
    if kind in (NAMESPACE, CRD):
        return Phase.SCOPE
    if kind in _POLICIES:
        return Phase.POLICY
    if kind in POD_TEMPLATES:
        return Phase.WORKLOAD
    if key.group == ADMISSION or kind == API_SERVICE:
        return Phase.ADMISSION
    return Phase.CONFIGURATION if is_built_in(key.group) else Phase.CUSTOM


def namespace_key(name: str, cluster: str) -> Key:
    return Key(*NAMESPACE, "", name, cluster)


def crd_key(group: str, plural: str, cluster: str) -> Key:
    return Key(*CRD, "", f"{plural}.{group}", cluster)


def defined_kind(crd: Manifest | None) -> tuple[str, str]:
    return dig(crd, "spec", "group"), dig(crd, "spec", "names", "kind")


def holds(scope: Key, live: Manifest | None, key: Key) -> bool:
    """Whether deleting this Namespace or CRD also deletes the object with that key."""
    if key.cluster != scope.cluster:
        return False
    if scope.group_kind == NAMESPACE:
        return key.namespace == scope.name
    return scope.group_kind == CRD and key.group_kind == defined_kind(live)


def pod_template(key: Key, manifest: Manifest) -> Manifest | None:
    path = POD_TEMPLATES.get(key.group_kind)
    template = None if path is None else dig(manifest, *path)
    return template if isinstance(template, dict) else None
