"""The programs that kubewright can install, with their pinned versions."""

from msgspec import Struct

KUBERNETES = "1.34.3"


class Program(Struct, frozen=True):
    """A program and the conda-forge package that provides it."""

    package: str
    version: str
    minimum_version: tuple[int, int] | None = None
    """If set, a copy on PATH is preferred when it has this version or a later one."""
    version_arguments: tuple[str, ...] = ("version",)
    pattern: str | None = None
    """A glob that finds the program in its package, if it is not in the usual folder of executables."""


PROGRAMS = {
    "actionlint": Program("actionlint", "1.7.12", (1, 7), ("-version",)),
    "crane": Program("crane", "0.21.6"),
    "etcd": Program("etcd", "3.4.16"),
    "go": Program("go-nocgo", "1.26.3", (1, 24)),
    "helm": Program("kubernetes-helm", "4.2.0", (3, 17), ("version", "--short")),
    "helm-3": Program("kubernetes-helm", "3.19.0", pattern="**/bin/helm*"),
    "kube-apiserver": Program("kubernetes-server", KUBERNETES),
    "kube-controller-manager": Program("kubernetes-server", KUBERNETES),
    "kube-scheduler": Program("kubernetes-server", KUBERNETES),
    "kubectl": Program("kubernetes-client", KUBERNETES, (1, 33), ("version", "--client")),
    "kustomize": Program("kustomize", "5.8.1", (5, 0)),
    "node": Program("nodejs", "24.16.0", (22, 18), ("--version",)),
    "sops": Program("go-sops", "3.13.1", (3, 8), ("--version", "--disable-version-check")),
    "terraform": Program("terraform", "1.15.5"),
    "terraform-provider-kubernetes": Program(
        "terraform-provider-kubernetes", "3.1.0", pattern="**/terraform-provider-kubernetes*"
    ),
    "weed": Program("seaweedfs", "4.18"),
}
