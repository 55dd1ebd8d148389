"""Telling what controllers and tools made for themselves from what somebody declared. Pure."""

from kubewright.graph.kinds import AUTOMATIC
from kubewright.graph.values import Manifest
from kubewright.providers.objects import fields
from kubewright.state.labels import is_bookkeeping

_MAKERS_ANNOTATIONS = {"helm.sh/hook", "cert-manager.io/certificate-name"}
# `kubectl get` leaves out managedFields, and reading its output drops the owners, but these labels remain.
_MAKERS_LABELS = {
    "Pod": {"pod-template-hash", "controller-revision-hash", "batch.kubernetes.io/controller-uid"},
    "ReplicaSet": {"pod-template-hash"},
}


def is_automatic(manifest: Manifest) -> bool:
    """Of a live object."""
    metadata = manifest["metadata"]
    return (
        (manifest["kind"], metadata["name"]) in AUTOMATIC
        or bool(metadata.get("ownerReferences") or metadata.get("deletionTimestamp"))
        or not _MAKERS_ANNOTATIONS.isdisjoint(metadata.get("annotations", ()))
        or _is_record(manifest)
        or _only_kubernetes_wrote(manifest)
    )


def is_exported_copy(manifest: Manifest) -> bool:
    """Of what is in a file: whether it is a controller's, caught up in an export."""
    kind, metadata = manifest["kind"], manifest["metadata"]
    return (
        not _MAKERS_LABELS.get(kind, set()).isdisjoint(metadata.get("labels", ()))
        or (kind == "ConfigMap" and (kind, metadata["name"]) in AUTOMATIC)
        or _is_record(manifest)
    )


def _is_record(manifest: Manifest) -> bool:
    return manifest.get("type") == "helm.sh/release.v1" or is_bookkeeping(manifest)


def _only_kubernetes_wrote(live: Manifest) -> bool:
    """Such as a StatefulSet's claims, to which others add no more than annotations and finalizers."""
    entries = fields.entries(live)
    others = [entry for entry in entries if not fields.is_kubernetes(entry)]
    return len(others) < len(entries) and not any(
        fields.is_deploy_tool(entry) or entry.get("fieldsV1", {}).keys() - {"f:metadata"} for entry in others
    )
