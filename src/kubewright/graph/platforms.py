"""What platforms and service meshes put in every namespace. They create it again, so deleting it loses nothing."""

import re
from collections.abc import Collection

from kubewright.graph.kinds import AUTOMATIC
from kubewright.graph.values import Manifest, dig

_ANYWHERE = {
    *AUTOMATIC,
    ("ResourceQuota", "gke-resource-quotas"),
    ("ConfigMap", "istio-ca-root-cert"),
    ("ConfigMap", "istio-ca-crl"),
}

# On another cluster, an object with one of these names is somebody's own.
_ON_OPENSHIFT = {
    ("ServiceAccount", "builder"),
    ("ServiceAccount", "deployer"),
    ("ServiceAccount", "pipeline"),
    ("RoleBinding", "system:deployers"),
    ("RoleBinding", "system:image-builders"),
    ("RoleBinding", "system:image-pullers"),
    ("RoleBinding", "openshift-pipelines-edit"),
    ("RoleBinding", "pipelines-scc-rolebinding"),
    ("ConfigMap", "config-service-cabundle"),
    ("ConfigMap", "config-trusted-cabundle"),
}
_OPENSHIFT_GROUP = "project.openshift.io"
_ACCOUNT_ANNOTATIONS = (
    "kubernetes.io/service-account.name",
    "openshift.io/internal-registry-auth-token.service-account",
)


def is_from_platform(kind: str, metadata: Manifest, served_groups: Collection[str]) -> bool:
    if (kind, metadata["name"]) in _ANYWHERE:
        return True
    return _OPENSHIFT_GROUP in served_groups and (
        (kind, metadata["name"]) in _ON_OPENSHIFT
        or (kind == "Secret" and _is_generated_for_account(metadata))
        or (kind == "ClusterServiceVersion" and bool(dig(metadata, "labels", "olm.copiedFrom")))
    )


def _is_generated_for_account(secret: Manifest) -> bool:
    """OpenShift gives each ServiceAccount a pull secret and, in older versions, a token."""
    generated = re.fullmatch(r"(.+)-(?:dockercfg|token)-[a-z0-9]{5}", secret["name"])
    return generated is not None and any(
        dig(secret, "annotations", name) == generated[1] for name in _ACCOUNT_ANNOTATIONS
    )
