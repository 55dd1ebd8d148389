"""Directory: the objects that the real kustomize builds."""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct

from kubewright.components.kustomization import fingerprint
from kubewright.contracts.component import Child, Contents, Request
from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.inputs import typed
from kubewright.graph.nodes import Options
from kubewright.graph.values import Manifest
from kubewright.manifest.documents import read_manifests
from kubewright.manifest.serializer import to_json
from kubewright.manifest.sources import describe_location, without_credentials
from kubewright.state.vault import Vault
from kubewright.tools import programs
from kubewright.tools.process import LESS_GARBAGE_COLLECTION, run

_GIT = re.compile(r"[a-z][a-z+]*://|git::|\w[\w.-]*@[\w.-]+:|github\.com[/:]", re.IGNORECASE)
_PLUGINS_OFF = ("plugins disabled", "must specify --enable-helm", "no external plugins", "--enable-exec")


class Inputs(Struct, rename="camel"):
    directory: str
    namespace: str = ""
    enable_plugins: bool = False
    skip_await: bool | None = None
    resource_prefix: str = ""
    """Pulumi's; a name in the program is no part of an identity."""


async def expand(request: Request) -> Contents:
    inputs = typed(request.inputs, Inputs)
    source = Source(describe_location(inputs.directory))
    if _GIT.match(inputs.directory):
        manifests = await _build(inputs, ["--", inputs.directory], source)
    elif (folder := (request.directory / source.file).absolute()).is_dir():
        build = partial(_build, inputs, ["--load-restrictor=LoadRestrictionsNone", "--", folder], source)
        manifests = await (_cached(request.cluster.vault, folder, build) if request.cluster else build())
    else:
        raise KubewrightError(f"no such folder in {request.directory.absolute()}", source=source)
    options, namespace = Options(skip_await=inputs.skip_await), inputs.namespace or None
    return Contents([Child(manifest, source, namespace=namespace, options=options) for manifest in manifests])


async def _cached(vault: Vault, folder: Path, build: Callable[[], Awaitable[list[Manifest]]]) -> list[Manifest]:
    """What unchanged files build is kept in the vault, since it may hold Secrets."""
    if (files := fingerprint(folder)) is None:
        return await build()
    kustomize = programs.find("kustomize").stat().st_size, programs.version_found("kustomize")
    name = f"kustomization {vault.digest(files + to_json(kustomize))}"
    if (text := vault.cached(name)) is not None:
        return msgspec.json.decode(text, type=list[Manifest])
    manifests = await build()
    if fingerprint(folder) == files:  # Someone may have saved a file meanwhile.
        vault.cache(name, to_json(manifests).decode())
    return manifests


async def _build(inputs: Inputs, arguments: list[str | Path], source: Source) -> list[Manifest]:
    command: list[str | Path] = [programs.find("kustomize"), "build"]
    if inputs.enable_plugins:
        command += ["--enable-alpha-plugins", "--enable-exec", "--enable-helm"]
        command.append(f"--helm-command={programs.find('helm')}")
    try:
        output = await run([*command, *arguments], variables=LESS_GARBAGE_COLLECTION)
    except KubewrightError as error:
        message = without_credentials(error.message)
        wants_plugins = any(phrase in message for phrase in _PLUGINS_OFF)
        remedy = "If you trust it to run programs, declare it as a Directory with enablePlugins."
        raise KubewrightError(message, remedy=remedy if wants_plugins else None, source=source) from None
    return [document.manifest for document in read_manifests(output, f"{source.file} (as built)")]
