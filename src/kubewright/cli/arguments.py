"""From a command line to a project, a program, a place and settings."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import click
from msgspec import Struct

from kubewright import hosts
from kubewright.engine import gke
from kubewright.engine.session import Place
from kubewright.engine.tree import Program
from kubewright.graph.errors import KubewrightError
from kubewright.graph.nodes import Graph, Node
from kubewright.kube.config import Connection, load_connection
from kubewright.manifest.sources import read_location
from kubewright.project.files import Project, bare_project, has_project, load_project
from kubewright.project.live import LiveValues
from kubewright.project.stacks import check_namespace
from kubewright.providers.context import Settings


class Arguments(Struct):
    directory: Path = Path()
    project: str | None = None
    stack: str = "default"
    namespace: str | None = None
    context: str | None = None
    kubeconfig: Path | None = None
    sandbox: bool = False
    files: tuple[str, ...] = ()
    kustomize: tuple[str, ...] = ()
    chart: str | None = None
    version: str | None = None
    values: tuple[str, ...] = ()
    assignments: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    adopt: bool = False
    force_conflicts: bool = False
    allow_data_loss: bool = False
    no_hooks: bool = False
    no_wait: bool = False
    timeout: float | None = None
    show_secrets: bool = False
    json: bool = False
    yes: bool = False

    def __post_init__(self) -> None:
        if self.sandbox and (self.kubeconfig or self.context):
            raise click.UsageError("--sandbox cannot be combined with --kubeconfig or --context.")
        if (self.version or self.values or self.assignments) and not self.chart:
            raise click.UsageError("--version, --values and --set go with --chart.")

    @property
    def has_inputs(self) -> bool:
        return bool(self.files or self.kustomize or self.chart)

    def load_project(self) -> Project:
        """The folder's project, unless --project names another."""
        if self.project is None:
            if self.has_inputs and not has_project(self.directory):
                raise click.UsageError("Name the project with --project NAME, so that later runs find its objects.")
            return load_project(self.directory, self.stack)
        found = load_project(self.directory, self.stack) if has_project(self.directory) else None
        return found if found and found.name == self.project else bare_project(self.project, self.directory, self.stack)

    def place(self, project: Project) -> Place:
        @cache
        def connect(context: str | None) -> Connection:
            if self.sandbox:
                from kubewright.sandbox.control import ensure

                return load_connection(ensure(), context)
            return load_connection(self.kubeconfig, context or self.context or project.context)

        directory = project.directory if self.has_inputs else project.invocation().directory
        if namespace := self.namespace or project.namespace:
            check_namespace(namespace)
        return Place(project.name, project.stack, connect, namespace, directory, project.state, project.directory)

    def settings(self, writing: bool) -> Settings:
        return Settings(
            writing=writing,
            wait=not self.no_wait,
            timeout=self.timeout,
            targets=self.targets or None,
            adopt=self.adopt,
            force_conflicts=self.force_conflicts,
            allow_data_loss=self.allow_data_loss,
            show_secrets=self.show_secrets,
            hooks=not self.no_hooks,
        )

    def secret_reader(self, project: Project) -> Callable[[str], str]:
        place = self.place(project)
        live = LiveValues(project.secrets.values(), partial(place.connect, None), place.namespace)
        return partial(project.read_secret, read_live=live.read)

    @contextmanager
    def program(self, project: Project) -> Iterator[Program]:
        if self.has_inputs:
            if project.runtime and self.project is None:
                raise KubewrightError(
                    f"-f, -k and --chart would take the place of the {project.runtime} program of {project.name}, "
                    "and delete its objects",
                    remedy=f"Add them to the program, or name a project with --project: {project.name} to replace it.",
                )
            if "-" in self.files:
                read_location("-", self.directory)  # Before the run, where Ctrl-C can end the wait.
            yield Program(Graph(self._nodes(project.name)))
        elif project.runtime:
            with hosts.run(project.runtime, project.invocation()) as graph:
                gke.require_outside_state(graph, project.state)
                yield Program(graph, self.secret_reader(project))
        else:
            remedy = "Give manifests with -f, a kustomization with -k or a chart with --chart."
            if project.file:
                remedy += f" Or add `runtime:` to {project.file.name}, with python, go, typescript or yaml."
            raise KubewrightError(f"the project {project.name} has no program", remedy=remedy)

    def _nodes(self, project: str) -> list[Node]:
        nodes = [Node("configGroup", "manifests", {"files": list(self.files)})] if self.files else []
        nodes += [Node("directory", "kustomization", {"directory": directory}) for directory in self.kustomize]
        if self.chart:
            given = {"version": self.version, "valueYamlFiles": list(self.values), "set": list(self.assignments)}
            nodes.append(Node("chart", project, {"chart": self.chart} | {k: v for k, v in given.items() if v}))
        return nodes
