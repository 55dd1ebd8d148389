"""Finds the control plane's programs, fetches them, or says how to get them on this machine."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from kubewright.graph.errors import KubewrightError
from kubewright.sandbox.settings import USE_KIND, VERSION_VARIABLE
from kubewright.tools import programs
from kubewright.tools.catalog import ETCD, KUBERNETES, KUBERNETES_SERVER, PinnedProgram
from kubewright.tools.installer import NotBuilt
from kubewright.tools.platforms import choose_platform, runnable_platforms

UPSTREAM_ETCD = "3.6.5"
LINUX_ARCHITECTURES = {"linux-64": "amd64", "linux-aarch64": "arm64", "linux-ppc64le": "ppc64le"}


def kubernetes_version() -> str:
    version = os.environ.get(VERSION_VARIABLE) or KUBERNETES
    if not re.fullmatch(r"\d+\.\d+\.\d+", version):
        remedy = f"Give a full version of Kubernetes, such as {KUBERNETES}."
        raise KubewrightError(f"{VERSION_VARIABLE} cannot be {version!r}", remedy=remedy)
    return version


def find_binaries(names: Sequence[str]) -> dict[str, Path]:
    """Return the path of each named program: etcd, or one of Kubernetes' servers."""
    version = kubernetes_version()
    packages = {name: ETCD if name == "etcd" else replace(KUBERNETES_SERVER, version=version) for name in names}
    found = {name: path for name, package in packages.items() if (path := _on_this_machine(name, package))}
    to_fetch = [name for name in names if name not in found]
    # Check every package first, so that nothing is downloaded for a sandbox that cannot start.
    if unbuilt := [name for name in to_fetch if not choose_platform(packages[name], runnable_platforms())]:
        raise _unavailable(unbuilt, version)
    for name in to_fetch:
        try:
            found[name] = programs.pinned(name, packages[name])
        except NotBuilt as error:
            raise _unavailable([other for other in to_fetch if other not in found], version) from error
    return found


def _own_folder() -> Path:
    """The user's own downloads may go here, so that PATH need not change."""
    return programs.cache_dir() / "bin"


def _on_this_machine(name: str, package: PinnedProgram) -> Path | None:
    """A package that was fetched before comes first: a sandbox's data may not open with another version of etcd."""
    if programs.is_installed(package):
        return programs.pinned(name, package)
    for folder in str(_own_folder()), *os.get_exec_path():
        if found := shutil.which(name, path=folder):
            path = Path(found).absolute()
            if is_suitable(programs.version_of(path, package.version_arguments), package):
                return path
    return None


def is_suitable(version: tuple[int, ...], package: PinnedProgram) -> bool:
    """etcd may be newer than the pinned one. Kubernetes must have the minor version that was asked for."""
    if package.minimum_version:
        return version >= package.minimum_version
    return version == programs.parse_version(package.version.encode())


def _unavailable(missing: Sequence[str], version: str) -> KubewrightError:
    platform = runnable_platforms()[0]
    needs = {"etcd 3.4 or later" if name == "etcd" else f"the servers of Kubernetes {version}" for name in missing}
    message = f"the sandbox needs {' and '.join(sorted(needs))}, which neither PATH nor conda-forge has for {platform}"
    if command := install_command(missing, platform, version, _own_folder()):
        return KubewrightError(message, remedy=f"Run this command, then try again:\n    {command}\n  {USE_KIND}")
    return KubewrightError(message, remedy=f"Put {', '.join(missing)} on PATH. {USE_KIND}")


def install_command(missing: Sequence[str], platform: str, version: str, folder: Path) -> str | None:
    """Return one shell command that gets the missing programs from their makers, if we know one for the platform."""
    servers, target = [name for name in missing if name != "etcd"], shlex.quote(str(folder))
    steps = [f"mkdir -p {target}"] if servers or platform in LINUX_ARCHITECTURES else []
    if architecture := LINUX_ARCHITECTURES.get(platform):
        if servers:
            release = f"https://dl.k8s.io/v{version}/bin/linux/{architecture}"
            get = f'curl -fLo {target}/"$name" {release}/"$name" && chmod +x {target}/"$name"'
            steps.append(f"for name in {' '.join(servers)}; do {get}; done")
        if "etcd" in missing:
            archive = f"etcd-v{UPSTREAM_ETCD}-linux-{architecture}"
            url = f"https://github.com/etcd-io/etcd/releases/download/v{UPSTREAM_ETCD}/{archive}.tar.gz"
            steps.append(f"curl -fL {url} | tar -xz -C {target} --strip-components=1 {archive}/etcd")
    elif platform.startswith("osx-"):
        if "etcd" in missing:
            steps.append("brew install etcd")
        if servers:  # Kubernetes publishes no servers for macOS, so they are built from source.
            source = shlex.quote(str(folder.parent / f"kubernetes-{version}"))
            steps += [
                "brew install bash go",
                f"git clone --depth 1 --branch v{version} https://github.com/kubernetes/kubernetes {source}",
                f"make -C {source} WHAT='{' '.join(f'cmd/{name}' for name in servers)}'",
                f"cp {source}/_output/bin/kube-* {target}",
            ]
    else:
        return None
    return " && ".join(steps)
