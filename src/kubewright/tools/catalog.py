"""The programs that kubewright can install, with their pinned versions."""

from msgspec import Struct

KUBERNETES = "1.34.3"


class PinnedProgram(Struct, frozen=True):
    """A program and the conda-forge package that provides it."""

    package: str
    version: str
    minimum_version: tuple[int, int] | None = None
    """If set, a copy on PATH is preferred when it has this version or a later one."""
    version_arguments: tuple[str, ...] = ("version",)
    pattern: str | None = None
    """A glob that finds the program in its package, if it is not in the usual folder of executables."""


PROGRAMS = {
    "actionlint": PinnedProgram("actionlint", "1.7.12", (1, 7), ("-version",)),
    "conftest": PinnedProgram("conftest", "0.68.0"),
    "crane": PinnedProgram("crane", "0.21.6"),
    "etcd": PinnedProgram("etcd", "3.4.16"),
    "go": PinnedProgram("go-nocgo", "1.26.3", (1, 24)),
    "helm": PinnedProgram("kubernetes-helm", "4.2.0", (3, 17), ("version", "--short")),
    "helm-3": PinnedProgram("kubernetes-helm", "3.19.0", pattern="**/bin/helm*"),
    "kube-apiserver": PinnedProgram("kubernetes-server", KUBERNETES),
    "kube-controller-manager": PinnedProgram("kubernetes-server", KUBERNETES),
    "kube-scheduler": PinnedProgram("kubernetes-server", KUBERNETES),
    "kubectl": PinnedProgram("kubernetes-client", KUBERNETES, (1, 33), ("version", "--client")),
    "kustomize": PinnedProgram("kustomize", "5.8.1", (5, 0)),
    "node": PinnedProgram("nodejs", "24.16.0", (22, 18), ("--version",)),
    "sops": PinnedProgram("go-sops", "3.13.1", (3, 8), ("--version", "--disable-version-check")),
    "terraform": PinnedProgram("terraform", "1.15.5"),
    "terraform-provider-kubernetes": PinnedProgram(
        "terraform-provider-kubernetes", "3.1.0", pattern="**/terraform-provider-kubernetes*"
    ),
    "weed": PinnedProgram("seaweedfs", "4.18"),
}
