"""What makes two declarations the same thing: never the API version, the program's name for it, or a path."""

from typing import NamedTuple

from kubewright.graph.values import Manifest

_MOVED_GROUPS = {
    ("extensions", "DaemonSet"): "apps",
    ("extensions", "Deployment"): "apps",
    ("extensions", "ReplicaSet"): "apps",
    ("extensions", "Ingress"): "networking.k8s.io",
    ("extensions", "NetworkPolicy"): "networking.k8s.io",
    ("extensions", "PodSecurityPolicy"): "policy",
}


class Key(NamedTuple):
    group: str
    kind: str
    namespace: str
    name: str
    cluster: str = ""
    """The cluster's name in state; empty for the stack's own."""
    part: str = ""
    """Tells apart things that concern one object, such as patches of it."""

    @property
    def group_kind(self) -> tuple[str, str]:
        return self.group, self.kind

    def __str__(self) -> str:
        text = f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"
        return text + (f" ({self.part})" if self.part else "") + (f" on {self.cluster}" if self.cluster else "")


def group_of(api_version: str, kind: str) -> str:
    group = api_version.rpartition("/")[0]
    return _MOVED_GROUPS.get((group, kind), group)


def key_of(manifest: Manifest, cluster: str = "") -> Key:
    """The identity of a manifest whose namespace is resolved already."""
    kind, metadata = manifest["kind"], manifest["metadata"]
    return Key(group_of(manifest["apiVersion"], kind), kind, metadata.get("namespace", ""), metadata["name"], cluster)
