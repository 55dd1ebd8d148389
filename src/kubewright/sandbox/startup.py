"""Starts whichever of a sandbox's processes are not running, and waits until the cluster can be used."""

import base64
import http.client
import json
import socket
import ssl
import time
from contextlib import ExitStack, closing
from pathlib import Path

from kubewright.graph.errors import KubewrightError
from kubewright.sandbox.binaries import find_binaries
from kubewright.sandbox.commands import command, process_names
from kubewright.sandbox.credentials import create_credentials
from kubewright.sandbox.processes import Process
from kubewright.sandbox.settings import LOOPBACK, NODE_NAME, Ports, SandboxOptions, SandboxSettings, url, write_private

TIMEOUT_SECONDS = 180
# The API server answers these paths once the process has done its first work.
READINESS_PATHS = {
    "kube-apiserver": ["/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-system"],
    "kube-controller-manager": ["/api/v1/namespaces/default/serviceaccounts/default"],
    "node": [f"/api/v1/nodes/{NODE_NAME}"],
}


def start(directory: Path, options: SandboxOptions) -> None:
    if not (directory / "token").exists():
        create_credentials(directory)
    processes = [Process(directory, name) for name in process_names(options)]
    before = SandboxSettings.load(directory)
    ports = before.ports if before and any(p.is_running() for p in processes) else _free_ports(before)
    settings = SandboxSettings(options, ports)
    binaries = find_binaries([process.name for process in processes if process.name != "node"])
    settings.save(directory)
    _write_kubeconfig(directory, ports.apiserver)
    # Controllers give up on an API server that is not ready, so they start in a second wave.
    for wave in processes[:2], processes[2:]:
        for process in wave:
            if not process.is_running():
                process.start(command(process.name, settings, binaries))
        _wait_until_ready(wave, ports.apiserver)


def _free_ports(before: SandboxSettings | None) -> Ports:
    """Reuse the previous ports where they are still free, so that copies of the kubeconfig stay valid."""
    chosen = {}
    with ExitStack() as held:
        for name in Ports.__struct_fields__:
            try:
                listener = socket.create_server((LOOPBACK, getattr(before.ports, name) if before else 0))
            except OSError:
                listener = socket.create_server((LOOPBACK, 0))
            chosen[name] = held.enter_context(listener).getsockname()[1]
    return Ports(**chosen)


def _write_kubeconfig(directory: Path, port: int) -> None:
    name = f"sandbox-{directory.name}"
    authority = base64.b64encode((directory / "ca.crt").read_bytes()).decode()
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": {"server": url(port), "certificate-authority-data": authority}}],
        "users": [{"name": name, "user": {"token": (directory / "token").read_text()}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "current-context": name,
    }
    write_private(directory / "kubeconfig", json.dumps(kubeconfig, indent=2).encode())


def _wait_until_ready(wave: list[Process], port: int) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    for process in wave:
        for path in READINESS_PATHS.get(process.name, []):
            while not _answers(process.directory, port, path):
                if ended := next((other for other in wave if not other.is_running()), None):
                    raise _failure(ended, "ended while starting")
                if time.monotonic() > deadline:
                    raise _failure(process, f"is not ready after {TIMEOUT_SECONDS} s")
                time.sleep(0.05)


def _answers(directory: Path, port: int, path: str) -> bool:
    trust = ssl.create_default_context(cafile=directory / "ca.crt")
    with closing(http.client.HTTPSConnection(LOOPBACK, port, context=trust, timeout=5)) as connection:
        try:
            connection.request("GET", path, headers={"Authorization": f"Bearer {(directory / 'token').read_text()}"})
            return connection.getresponse().status == http.HTTPStatus.OK
        except (OSError, http.client.HTTPException):
            return False


def _failure(process: Process, what: str) -> KubewrightError:
    last_lines = "".join(f"\n    {line}" for line in process.log.read_text(errors="replace").splitlines()[-5:])
    return KubewrightError(
        f"the sandbox's {process.name} {what}:{last_lines}",
        remedy=f"See {process.log}. `kubewright sandbox down --name {process.directory.name}` clears the sandbox.",
    )
