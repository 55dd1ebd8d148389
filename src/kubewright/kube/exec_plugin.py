"""Runs a kubeconfig's exec plugin to get a credential."""

import asyncio
import os
import shutil
import subprocess
import sys
from base64 import b64encode
from datetime import datetime
from time import perf_counter

import msgspec
from msgspec import Struct

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Json
from kubewright.kube.config import Connection
from kubewright.kube.kubeconfig import ExecConfig
from kubewright.logs import log_program


class ExecCredentialStatus(Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: datetime | None = None

    @property
    def identity(self) -> bytes | None:
        if self.client_certificate_data and self.client_key_data:
            return f"{self.client_certificate_data}\n{self.client_key_data}".encode()
        return None


class _ExecCredential(Struct, rename="camel"):
    api_version: str
    status: ExecCredentialStatus


async def run_plugin(plugin: ExecConfig, connection: Connection) -> ExecCredentialStatus:
    """No error quotes the plugin's output, because that is a credential. Its stderr goes to the user."""

    def failure(problem: str, remedy: str | None = None) -> KubewrightError:
        return KubewrightError(f"the credential plugin {plugin.command} {problem}", remedy=remedy)

    interactive = plugin.interactive_mode != "Never" and sys.stdin is not None and sys.stdin.isatty()
    if plugin.interactive_mode == "Always" and not interactive:
        raise failure("needs a terminal, and there is none")
    environment = os.environ | {variable.name: variable.value for variable in plugin.env}
    environment["KUBERNETES_EXEC_INFO"] = msgspec.json.encode(_exec_info(plugin, connection, interactive)).decode()
    # Plugins such as kubelogin take a client secret or a password as an argument, so the log hides every value.
    command, started = [plugin.command, *plugin.args], perf_counter()
    try:
        process = await asyncio.create_subprocess_exec(
            shutil.which(plugin.command) or plugin.command,
            *plugin.args,
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            env=environment,
        )
    except OSError as error:
        log_program(command, None, started, hide_values=True)
        raise failure(f"cannot be run: {error.strerror}", plugin.install_hint.strip() or None) from None
    try:
        output, _ = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
        log_program(command, process.returncode, started, hide_values=True)
    if process.returncode:
        raise failure(f"failed with exit code {process.returncode}", "You may have to log in again.")
    try:
        credential = msgspec.json.decode(output, type=_ExecCredential)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise failure("did not print an ExecCredential") from None
    if credential.api_version != plugin.api_version:
        raise failure(f"answered in {credential.api_version}, but the kubeconfig asks for {plugin.api_version}")
    if not (credential.status.token or credential.status.identity):
        raise failure("gave neither a token nor a certificate with its key")
    return credential.status


def _exec_info(plugin: ExecConfig, connection: Connection, interactive: bool) -> Json:
    """The ExecCredential that the plugin reads from KUBERNETES_EXEC_INFO."""
    spec: dict[str, Json] = {"interactive": interactive}
    if plugin.provide_cluster_info:
        cluster = {
            "server": connection.server,
            "tls-server-name": connection.tls_server_name,
            "insecure-skip-tls-verify": connection.insecure,
            "certificate-authority-data": b64encode(connection.ca or b"").decode(),
            "proxy-url": connection.proxy_url,
            "config": connection.plugin_config,
        }
        spec["cluster"] = {key: value for key, value in cluster.items() if value}
    return {"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}
