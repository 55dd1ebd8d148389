"""The programs that only the tests, the benchmark and these scripts run."""

from functools import cache
from pathlib import Path

from kubewright.tools import programs
from kubewright.tools.catalog import KUBERNETES, PinnedProgram

PROGRAMS = {
    "actionlint": PinnedProgram("actionlint", "1.7.12", (1, 7), ("-version",)),
    "conftest": PinnedProgram("conftest", "0.68.0"),
    "crane": PinnedProgram("crane", "0.21.6"),
    "kubectl": PinnedProgram("kubernetes-client", KUBERNETES, (1, 33), ("version", "--client")),
    "terraform": PinnedProgram("terraform", "1.15.5"),
    "weed": PinnedProgram("seaweedfs", "4.18"),
}
HELM_3 = PinnedProgram("kubernetes-helm", "3.19.0")
TERRAFORM_PROVIDER = PinnedProgram("terraform-provider-kubernetes", "3.1.0")


@cache
def find(name: str) -> Path:
    """Return the path of one of these programs, of `helm-3`, or of a program that kubewright itself runs."""
    if name == "helm-3":
        return programs.pinned("helm", HELM_3)
    return programs.find_or_fetch(name, PROGRAMS[name]) if name in PROGRAMS else programs.find(name)


def terraform_plugins() -> Path:
    """Return the folder for `terraform init -plugin-dir` that holds the Kubernetes provider."""
    return next(programs.install(TERRAFORM_PROVIDER).glob("**/plugins"))
