"""From what the user named to a project, its program and its cluster."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from kubewright import hosts
from kubewright.api.inputs import Inputs
from kubewright.api.registry import REGISTRY
from kubewright.engine.resolve.tree import Program
from kubewright.engine.session import Location, cluster_cannot_hold_state
from kubewright.graph.errors import KubewrightError
from kubewright.graph.functions import concat
from kubewright.graph.nodes import Graph
from kubewright.graph.values import Json
from kubewright.kube.config import Connection, load_connection
from kubewright.manifest.sources import read_location
from kubewright.project.files import Project, bare_project, has_project, load_project
from kubewright.project.live import LiveValues
from kubewright.project.stacks import check_namespace

_LIVE_SECRET_STAND_IN = "InTheLiveCluster"
"""For a secret that only a cluster has. It is valid base64, and is masked like any other."""


class ClusterChoice(Struct, frozen=True):
    context: str | None = None
    kubeconfig: Path | None = None
    sandbox: bool = False

    def connect(self, context: str | None = None) -> Connection:
        """Read the kubeconfig, at the chosen context or at the one named."""
        if self.sandbox:
            from kubewright.sandbox.control import ensure

            return load_connection(ensure(), context)
        return load_connection(self.kubeconfig, context or self.context)


def cluster_choice(
    namespace: str | None, context: str | None, kubeconfig: str | os.PathLike[str] | None, sandbox: bool
) -> ClusterChoice:
    """Check the arguments that say where to run."""
    for name, value in (("namespace", namespace), ("context", context), ("kubeconfig", kubeconfig)):
        if value == "":  # As from an unset variable, which must not choose the default.
            raise KubewrightError(f"the {name} is empty", remedy="Give it a value, or pass None.")
    if sandbox and (kubeconfig or context):
        raise KubewrightError("the sandbox cannot be combined with a kubeconfig or a context")
    return ClusterChoice(context, Path(kubeconfig).absolute() if kubeconfig else None, sandbox)


def find_project(directory: Path, name: str | None, stack: str, inputs: Inputs) -> Project:
    """The folder's project, unless `name` is another's."""
    if name is None:
        if inputs and not has_project(directory):
            raise KubewrightError(
                "the project has no name", remedy="Give --project NAME, so that later runs find its objects."
            )
        return load_project(directory, stack)
    found = load_project(directory, stack) if has_project(directory) else None
    return found if found and found.name == name else bare_project(name, directory, stack)


class Workspace:
    """The project's files as one operation finds them."""

    def __init__(
        self,
        project: Project,
        cluster: ClusterChoice,
        namespace: str | None,
        config: Mapping[str, Json],
        inputs: Inputs,
        *,
        is_named: bool,
    ) -> None:
        """`is_named` tells that the user gave the project's name, and so means the inputs to replace its program."""
        # A setting that the stack keeps secret stays secret when it is given here.
        self._given_secrets = {name: concat(value) for name, value in config.items() if name in project.secrets}
        plain = {name: value for name, value in config.items() if name not in project.secrets}
        self.project = replace(project, config=project.config | plain)
        self._inputs, self._is_named = inputs, is_named
        cluster = replace(cluster, context=cluster.context or project.context)
        self.cluster_is_chosen = cluster != ClusterChoice()
        if namespace := namespace or project.namespace:
            check_namespace(namespace)
        directory = project.directory if inputs else project.invocation().directory
        self.location = Location(
            project.name, project.stack, cache(cluster.connect), namespace, directory, project.state, project.directory
        )

    def secret_reader(self, *, offline: bool = False) -> Callable[[str], str]:
        live = LiveValues(self.project.secrets.values(), partial(self.location.connect, None), self.location.namespace)

        def read(name: str) -> str:
            if name in self._given_secrets:
                return self._given_secrets[name]
            return self.project.read_secret(name, (lambda _: _LIVE_SECRET_STAND_IN) if offline else live.read)

        return read

    @contextmanager
    def program(self, *, offline: bool = False) -> Iterator[Program]:
        project = self.project
        if self._inputs:
            if project.runtime and not self._is_named:
                raise KubewrightError(
                    f"-f, -k and --chart would take the place of the {project.runtime} program of {project.name}, "
                    "and delete its objects",
                    remedy=f"Add them to the program, or name a project with --project: {project.name} to replace it.",
                )
            if "-" in self._inputs.files:
                read_location("-", project.directory)  # Before the event loop starts, so that Ctrl-C can end the wait.
            yield Program(self._inputs.graph(project.name))
        elif project.pulumi_sdk:
            from kubewright.hosts import pulumi

            read_secret = self.secret_reader(offline=offline)
            with pulumi.run(project, read_secret) as dialogue:
                yield Program(Graph(), read_secret, dialogue=dialogue)
        elif project.runtime:
            with hosts.run(project.runtime, project.invocation()) as graph:
                for node in graph.nodes if project.state in (None, "cluster") else ():
                    if error := cluster_cannot_hold_state(REGISTRY, node.type):
                        error.source = node.source
                        raise error
                yield Program(graph, self.secret_reader(offline=offline))
        else:
            remedy = "Give manifests with -f, a kustomization with -k or a chart with --chart."
            if project.file:
                remedy += f" Or add `runtime:` to {project.file.name}, with python, go, typescript or yaml."
            raise KubewrightError(f"the project {project.name} has no program", remedy=remedy)
