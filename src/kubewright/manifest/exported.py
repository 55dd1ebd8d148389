"""Removes the fields that the API server added, so that the output of `kubectl get -o yaml` can be applied."""

from kubewright.graph.identity import group_of
from kubewright.graph.kinds import LAST_APPLIED, is_built_in
from kubewright.graph.values import Manifest

SERVER_METADATA = frozenset(
    {
        "uid",
        "resourceVersion",
        "generation",
        "creationTimestamp",
        "deletionTimestamp",
        "deletionGracePeriodSeconds",
        "managedFields",
        "selfLink",
    }
)
_SERVER_ANNOTATIONS = (LAST_APPLIED, "deployment.kubernetes.io/revision")


def drop_server_fields(manifest: Manifest) -> None:
    metadata = manifest["metadata"]
    if metadata.get("uid"):
        # These name owners by UID, and the garbage collector deletes an object whose owners it cannot find.
        metadata.pop("ownerReferences", None)
    server_fields = SERVER_METADATA.intersection(metadata)
    for field in server_fields:
        del metadata[field]
    # A custom resource with no status subresource keeps the status that its author wrote.
    if "status" in manifest and (server_fields or is_built_in(group_of(manifest["apiVersion"], manifest["kind"]))):
        del manifest["status"]
    if annotations := metadata.get("annotations"):
        for name in _SERVER_ANNOTATIONS:
            annotations.pop(name, None)
        if not annotations:
            del metadata["annotations"]
