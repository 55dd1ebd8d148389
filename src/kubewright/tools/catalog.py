"""The programs that kubewright runs, with the versions that it fetches from conda-forge."""

from msgspec import Struct

KUBERNETES = "1.34.3"


class PinnedProgram(Struct, frozen=True):
    """A program and the conda-forge package that provides it."""

    package: str
    version: str
    minimum_version: tuple[int, int] | None = None
    """If set, a copy on PATH is preferred when it has this version or a later one."""
    version_arguments: tuple[str, ...] = ("version",)
    platforms: tuple[str, ...] | None = None
    """The only conda platforms that have the package, if one of the usual Linux and Mac platforms lacks it."""


PROGRAMS = {
    "go": PinnedProgram("go-nocgo", "1.26.3", (1, 24)),
    "helm": PinnedProgram("kubernetes-helm", "4.2.0", (3, 17), ("version", "--short")),
    "kustomize": PinnedProgram("kustomize", "5.8.1", (5, 0)),
    "node": PinnedProgram("nodejs", "24.16.0", (22, 18), ("--version",)),
    "sops": PinnedProgram("go-sops", "3.13.1", (3, 8), ("--version", "--disable-version-check")),
}

# The sandbox's control plane. conda-forge has no later etcd.
ETCD = PinnedProgram("etcd", "3.4.16", (3, 4), ("--version",), platforms=("linux-64", "osx-64"))
KUBERNETES_SERVER = PinnedProgram(
    "kubernetes-server", KUBERNETES, version_arguments=("--version",), platforms=("linux-64", "osx-arm64")
)
