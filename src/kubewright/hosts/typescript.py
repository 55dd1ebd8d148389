"""Runs a TypeScript program. Node strips the types itself, so nothing has to be installed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.nodes import Graph, Invocation
from kubewright.graph.protocol import REFRESH, SDK_FOLDER
from kubewright.hosts.channel import run_child_program
from kubewright.hosts.paths import cache_path, nearest
from kubewright.hosts.typecheck import check_types
from kubewright.tools import programs

_FLAGS = ("--disable-warning=MODULE_TYPELESS_PACKAGE_JSON", "--disable-warning=ExperimentalWarning")


@contextmanager
def run(invocation: Invocation) -> Iterator[Graph]:
    directory = invocation.directory.resolve()
    entry = directory / "index.ts"
    if not entry.is_file():
        raise KubewrightError(
            "there is no such file",
            remedy="A TypeScript project's program is index.ts, beside the project file.",
            source=Source(str(entry)),
        )
    root = nearest("package.json", directory) or directory
    launcher = root / SDK_FOLDER / "launch.ts"
    if not launcher.is_file():
        raise KubewrightError("the project has no SDK", remedy=REFRESH, source=Source(str(launcher.parent)))
    check_types(directory, root)
    command = (programs.find("node"), *_FLAGS, launcher, entry)
    environment = {"NODE_COMPILE_CACHE": str(cache_path("node", root)), **os.environ}
    with run_child_program(
        command, invocation, environment, "Let it run to its end, with no call of process.exit."
    ) as graph:
        yield graph
