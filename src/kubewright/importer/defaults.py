"""The defaults that the API server fills in, by the name of the built-in type that has the field.

List a default only if the server restores exactly that value. Otherwise, adopting the object would change its Pod
template.
"""

from kubewright.graph.values import Json, Manifest

_FILE_MODE = {"defaultMode": 0o644}
_TCP = {"protocol": "TCP"}
_WEBHOOK = {
    "failurePolicy": "Fail",
    "matchPolicy": "Equivalent",
    "timeoutSeconds": 10,
    "reinvocationPolicy": "Never",
    "namespaceSelector": {},
    "objectSelector": {},
}
_CONTAINER = {"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File", "resources": {}}

# An empty default stands for an object that holds nothing but defaults.
_FIXED_DEFAULTS: dict[str, Manifest] = {
    "Container": _CONTAINER,
    "ContainerPort": _TCP,
    "Probe": {"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3},
    "HTTPGetAction": {"path": "/", "scheme": "HTTP"},
    "GRPCAction": {"service": ""},
    "ObjectFieldSelector": {"apiVersion": "v1"},
    "ResourceFieldSelector": {"divisor": "0"},
    "ConfigMapVolumeSource": _FILE_MODE,
    "SecretVolumeSource": _FILE_MODE,
    "DownwardAPIVolumeSource": _FILE_MODE,
    "ProjectedVolumeSource": _FILE_MODE,
    "HostPathVolumeSource": {"type": ""},
    "ServiceAccountTokenProjection": {"expirationSeconds": 3600},
    "PodSpec": {
        "dnsPolicy": "ClusterFirst",
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "securityContext": {},
        "terminationGracePeriodSeconds": 30,
    },
    "PodTemplateSpec": {"metadata": {}},
    "Pod": {"status": {}},
    "DeploymentSpec": {"progressDeadlineSeconds": 600, "revisionHistoryLimit": 10, "strategy": {}},
    "DeploymentStrategy": {"type": "RollingUpdate", "rollingUpdate": {}},
    "RollingUpdateDeployment": {"maxSurge": "25%", "maxUnavailable": "25%"},
    "DaemonSetSpec": {"revisionHistoryLimit": 10, "updateStrategy": {}},
    "DaemonSetUpdateStrategy": {"type": "RollingUpdate", "rollingUpdate": {}},
    "RollingUpdateDaemonSet": {"maxSurge": 0, "maxUnavailable": 1},
    "StatefulSetSpec": {
        "podManagementPolicy": "OrderedReady",
        "revisionHistoryLimit": 10,
        "updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"partition": 0}},
        "persistentVolumeClaimRetentionPolicy": {},
    },
    "StatefulSetPersistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
    "PersistentVolumeClaim": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "status": {"phase": "Pending"}},
    "PersistentVolumeClaimSpec": {"volumeMode": "Filesystem"},
    "PersistentVolumeSpec": {"volumeMode": "Filesystem"},
    "JobSpec": {"backoffLimit": 6, "completionMode": "NonIndexed", "suspend": False, "manualSelector": False},
    "JobTemplateSpec": {"metadata": {}},
    "CronJobSpec": {
        "concurrencyPolicy": "Allow",
        "suspend": False,
        "successfulJobsHistoryLimit": 3,
        "failedJobsHistoryLimit": 1,
    },
    "ServiceSpec": {
        "type": "ClusterIP",
        "sessionAffinity": "None",
        "allocateLoadBalancerNodePorts": True,
        "internalTrafficPolicy": "Cluster",
        "externalTrafficPolicy": "Cluster",
    },
    "ServicePort": _TCP,
    "NetworkPolicyPort": _TCP,
    "Secret": {"type": "Opaque", "data": {}},
    "Namespace": {"spec": {"finalizers": ["kubernetes"]}},
    "StorageClass": {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"},
    "ValidatingWebhook": _WEBHOOK,
    "MutatingWebhook": _WEBHOOK,
    "RuleWithOperations": {"scope": "*"},
    "CustomResourceDefinitionSpec": {"conversion": {"strategy": "None"}},
}


def defaults_of(shape: str, value: Manifest) -> Manifest:
    fixed = _FIXED_DEFAULTS.get(shape, {})
    match shape:
        case "Container" if isinstance(value.get("image"), str):
            return fixed | {"imagePullPolicy": _pull_policy(value["image"])}
        case "PodSpec":
            return fixed | {"serviceAccount": value.get("serviceAccountName")}
        case "ServicePort":
            return fixed | {"targetPort": value.get("port")}
        case "ServiceSpec" if value.get("selector"):  # A headless Service with no selector has another default.
            return fixed | {"ipFamilyPolicy": "SingleStack"}
        case "JobSpec":
            return _job_defaults(fixed, value)
    return fixed


def _pull_policy(image: str) -> str:
    name, has_digest, _ = image.partition("@")
    tag = name.rpartition("/")[2].partition(":")[2]
    return "Always" if tag == "latest" or not (tag or has_digest) else "IfNotPresent"


def _job_defaults(fixed: Manifest, spec: Manifest) -> dict[str, Json]:
    """The server does not default a CronJob's Job template, but it does default the Jobs created from it."""
    defaults = fixed | {"podReplacementPolicy": "Failed" if "podFailurePolicy" in spec else "TerminatingOrFailed"}
    if "backoffLimitPerIndex" in spec:
        del defaults["backoffLimit"]
    if spec.get("completions") == spec.get("parallelism") == 1:
        defaults |= {"completions": 1, "parallelism": 1}
    return defaults
