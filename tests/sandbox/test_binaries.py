"""Where the control plane's programs come from on each kind of machine."""

import subprocess
import tarfile

import pytest

from kubewright.graph.errors import KubewrightError
from kubewright.sandbox import binaries
from kubewright.sandbox.settings import VERSION_VARIABLE
from kubewright.tools.catalog import ETCD, KUBERNETES, KUBERNETES_SERVER, PROGRAMS
from kubewright.tools.platforms import choose_platform

APPLE_SILICON, WITHOUT_ROSETTA = ("osx-arm64", "osx-64"), ("osx-arm64",)
INTEL_MAC, ARM_LINUX, INTEL_LINUX = ("osx-64",), ("linux-aarch64",), ("linux-64",)
SERVERS = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"]


def put_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def new_machine(tmp_path, monkeypatch):
    """A machine with an empty cache and an empty PATH, which runs the given platforms."""
    monkeypatch.setenv("KUBEWRIGHT_CACHE_DIR", str(tmp_path / "my cache"))
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    monkeypatch.delenv(VERSION_VARIABLE, raising=False)
    return lambda platforms: monkeypatch.setattr(binaries, "runnable_platforms", lambda: platforms)


@pytest.mark.parametrize(
    ("machine", "etcd", "kubernetes"),
    [
        (INTEL_LINUX, "linux-64", "linux-64"),
        (ARM_LINUX, None, None),
        (APPLE_SILICON, "osx-64", "osx-arm64"),
        (WITHOUT_ROSETTA, None, "osx-arm64"),
        (INTEL_MAC, "osx-64", None),
    ],
)
def test_each_package_gets_a_platform_that_runs(machine, etcd, kubernetes):
    assert (choose_platform(ETCD, machine), choose_platform(KUBERNETES_SERVER, machine)) == (etcd, kubernetes)
    assert {choose_platform(program, machine) for program in PROGRAMS.values()} == {machine[0]}


@pytest.mark.parametrize(
    ("machine", "command"),
    [
        (ARM_LINUX, f"v{KUBERNETES}/bin/linux/arm64/"),
        (WITHOUT_ROSETTA, "\n    brew install etcd\n"),
        (INTEL_MAC, "WHAT='cmd/kube-apiserver cmd/kube-controller-manager cmd/kube-scheduler'"),
        (("freebsd-64",), "Put etcd, kube-apiserver, kube-controller-manager, kube-scheduler on PATH."),
    ],
)
def test_what_is_missing_is_named_before_anything_is_fetched(new_machine, tmp_path, machine, command):
    new_machine(machine)
    with pytest.raises(KubewrightError, match=f"neither PATH nor conda-forge has for {machine[0]}") as raised:
        binaries.find_binaries(["etcd", *SERVERS])
    assert command in raised.value.remedy and "kind" in raised.value.remedy
    assert not (tmp_path / "my cache").exists()


def test_programs_on_path_serve_if_their_versions_suit(new_machine, tmp_path, monkeypatch):
    new_machine(ARM_LINUX)
    etcd = put_script(tmp_path / "path/etcd", "echo etcd Version: 3.6.5")
    server = put_script(tmp_path / "path/kube-apiserver", "echo Kubernetes v1.31.9")
    with pytest.raises(KubewrightError, match=f"needs the servers of Kubernetes {KUBERNETES}, which"):
        binaries.find_binaries(["etcd", "kube-apiserver"])
    monkeypatch.setenv(VERSION_VARIABLE, "1.31.0")
    assert binaries.find_binaries(["etcd", "kube-apiserver"]) == {"etcd": etcd, "kube-apiserver": server}
    put_script(etcd, "echo etcd Version: 3.3.25")
    with pytest.raises(KubewrightError, match=r"needs etcd 3\.4 or later, which"):
        binaries.find_binaries(["etcd", "kube-apiserver"])


def test_a_fetched_etcd_keeps_its_place_when_another_is_installed(new_machine, tmp_path):
    fetched = put_script(tmp_path / f"my cache/programs/etcd-{ETCD.version}/bin/etcd", "")
    put_script(tmp_path / "path/etcd", "echo etcd Version: 3.6.5")
    assert binaries.find_binaries(["etcd"]) == {"etcd": fetched}


def test_the_command_for_linux_puts_the_programs_where_they_are_found(new_machine, tmp_path):
    new_machine(ARM_LINUX)
    with pytest.raises(KubewrightError) as raised:
        binaries.find_binaries(["etcd", *SERVERS])
    with tarfile.open(tmp_path / "etcd.tgz", "w:gz") as archive:
        etcd = put_script(tmp_path / "etcd", "echo etcd Version: 3.6.5")
        archive.add(etcd, f"etcd-v{binaries.UPSTREAM_ETCD}-linux-arm64/etcd")
    put_script(tmp_path / "server", f"echo Kubernetes v{KUBERNETES}")
    put_script(tmp_path / "stubs/curl", 'if [ "$1" = -fLo ]; then cat server > "$2"; else cat etcd.tgz; fi')
    command = raised.value.remedy.splitlines()[1]
    subprocess.run(["/bin/sh", "-c", command], cwd=tmp_path, env={"PATH": "stubs:/usr/bin:/bin"}, check=True)
    assert {path.parent for path in binaries.find_binaries(["etcd", *SERVERS]).values()} == {tmp_path / "my cache/bin"}
