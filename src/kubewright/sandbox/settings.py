"""A sandbox's options and ports."""

from pathlib import Path

import msgspec
from msgspec import Struct

LOOPBACK = "127.0.0.1"
NODE_NAME = "sandbox"
VERSION_VARIABLE = "KUBEWRIGHT_SANDBOX_VERSION"
USE_KIND = "You can also make a local cluster with kind (https://kind.sigs.k8s.io) and leave out --sandbox."
SETTINGS_FILE = "kubewright-sandbox.json"
"""Also marks a folder as a sandbox, which may be deleted."""


class SandboxOptions(Struct, frozen=True):
    controllers: bool = True
    """Whether the controller manager, the scheduler and the simulated node run."""
    webhooks: bool = False
    """Whether admission webhooks are called. Their Pods do not really run, so most would refuse every write."""
    all_apis: bool = False
    """Whether every alpha and beta API is served."""
    apiserver_flags: tuple[str, ...] = ()


class Ports(Struct, frozen=True):
    apiserver: int
    etcd: int
    etcd_peer: int
    kubelet: int


class SandboxSettings(Struct, frozen=True):
    options: SandboxOptions
    ports: Ports

    @staticmethod
    def load(directory: Path) -> "SandboxSettings | None":
        try:
            return msgspec.json.decode((directory / SETTINGS_FILE).read_bytes(), type=SandboxSettings)
        except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
            return None

    def save(self, directory: Path) -> None:
        write_private(directory / SETTINGS_FILE, msgspec.json.encode(self))


def write_private(path: Path, data: bytes) -> None:
    """Replace a file in one step with one that only its owner can read."""
    partial = path.with_name(f"{path.name}.partial")
    partial.touch(mode=0o600)
    partial.write_bytes(data)
    partial.replace(path)


def url(port: int) -> str:
    return f"https://{LOOPBACK}:{port}"
