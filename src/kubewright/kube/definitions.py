"""The versions and APIs that a CustomResourceDefinition declares. Pure."""

from kubewright.graph.values import Manifest, dig
from kubewright.kube.discovery import Api


def versions_of(crd: Manifest) -> list[Manifest]:
    versions = dig(crd, "spec", "versions")
    return [version for version in versions if isinstance(version, dict)] if isinstance(versions, list) else []


def apis_of(crd: Manifest) -> list[Api]:
    group, kind, plural = (
        str(dig(crd, "spec", *path)) for path in (("group",), ("names", "kind"), ("names", "plural"))
    )
    namespaced = dig(crd, "spec", "scope") != "Cluster"
    served = [version for version in versions_of(crd) if version.get("served")]
    return [Api(group, str(version.get("name")), kind, plural, namespaced, ()) for version in served]
