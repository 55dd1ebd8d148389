"""Tells objects that controllers and tools created from objects that somebody declared. It does no I/O."""

from kubewright.graph.kinds import AUTOMATIC
from kubewright.graph.values import Manifest
from kubewright.ssa import managers
from kubewright.state.labels import is_bookkeeping

_CREATOR_ANNOTATIONS = {"helm.sh/hook", "cert-manager.io/certificate-name"}
# `kubectl get` leaves out managedFields, and reading its output drops the owners, but these labels remain.
_CONTROLLER_LABELS = {
    "Pod": {"pod-template-hash", "controller-revision-hash", "batch.kubernetes.io/controller-uid"},
    "ReplicaSet": {"pod-template-hash"},
}


def is_auto_created(manifest: Manifest) -> bool:
    """Return whether a live object was created by a controller or a tool."""
    metadata = manifest["metadata"]
    return (
        (manifest["kind"], metadata["name"]) in AUTOMATIC
        or bool(metadata.get("ownerReferences") or metadata.get("deletionTimestamp"))
        or not _CREATOR_ANNOTATIONS.isdisjoint(metadata.get("annotations", ()))
        or _is_tool_state(manifest)
        or _only_kubernetes_wrote(manifest)
    )


def is_auto_created_in_export(manifest: Manifest) -> bool:
    """Return whether an object in a file was created by a controller or a tool, and only exported with the others."""
    kind, metadata = manifest["kind"], manifest["metadata"]
    return (
        not _CONTROLLER_LABELS.get(kind, set()).isdisjoint(metadata.get("labels", ()))
        or (kind == "ConfigMap" and (kind, metadata["name"]) in AUTOMATIC)
        or _is_tool_state(manifest)
    )


def _is_tool_state(manifest: Manifest) -> bool:
    return manifest.get("type") == "helm.sh/release.v1" or is_bookkeeping(manifest)


def _only_kubernetes_wrote(live: Manifest) -> bool:
    """Return whether only Kubernetes wrote the object, ignoring others' metadata.

    A StatefulSet's PVCs are like this.
    """
    entries = managers.entries(live)
    others = [entry for entry in entries if not managers.is_kubernetes(entry)]
    return len(others) < len(entries) and not any(
        managers.is_deploy_tool(entry) or entry.get("fieldsV1", {}).keys() - {"f:metadata"} for entry in others
    )
