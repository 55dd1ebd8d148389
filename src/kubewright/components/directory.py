"""Directory: the objects that the real kustomize builds."""

import re
from pathlib import Path

from msgspec import Struct

from kubewright.contracts.component import Child, Contents, Request
from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.inputs import typed
from kubewright.graph.nodes import Options
from kubewright.manifest.documents import read_manifests
from kubewright.manifest.sources import describe_location
from kubewright.tools import programs
from kubewright.tools.process import run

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
    shown = describe_location(inputs.directory)
    command: list[str | Path] = [programs.find("kustomize"), "build"]
    if inputs.enable_plugins:
        command += ["--enable-alpha-plugins", "--enable-exec", "--enable-helm"]
        command.append(f"--helm-command={programs.find('helm')}")
    if _GIT.match(inputs.directory):
        command += ["--", inputs.directory]
    elif (folder := (request.directory / shown).absolute()).is_dir():
        command += ["--load-restrictor=LoadRestrictionsNone", "--", folder]
    else:
        raise KubewrightError(f"no such folder in {request.directory.absolute()}", source=Source(shown))
    try:
        output = await run(command)
    except KubewrightError as error:
        message = re.sub(r"(?<=://)[^/\s]*@", "", error.message)
        wants_plugins = any(phrase in message for phrase in _PLUGINS_OFF)
        remedy = "If you trust it to run programs, declare it as a Directory with enablePlugins."
        raise KubewrightError(message, remedy=remedy if wants_plugins else None, source=Source(shown)) from None
    options = Options(skip_await=inputs.skip_await)
    children = [
        Child(document.manifest, Source(shown), namespace=inputs.namespace or None, options=options)
        for document in read_manifests(output, f"{shown} (as built)")
    ]
    return Contents(children)
