"""Builds the graph of a YAML program."""

from collections.abc import Callable
from functools import partial

from kubewright.graph.errors import KubewrightError, Source, raise_all
from kubewright.graph.nodes import Graph, Invocation
from kubewright.hosts.yaml.declarations import Declarations
from kubewright.hosts.yaml.definitions import Definitions
from kubewright.hosts.yaml.expressions import Compiler
from kubewright.hosts.yaml.settings import read_config
from kubewright.manifest.lines import Located
from kubewright.project.fields import check_keys, read_mapping_file
from kubewright.project.files import PROGRAM_KEYS, find_project_file
from kubewright.project.stacks import find_file

_MAX_PROBLEMS = 20


def build_graph(invocation: Invocation) -> Graph:
    file = _read_program(invocation)
    try:
        return _build(file, invocation)
    except RecursionError:
        message = "variables or components refer to each other in a chain that is too long"
        raise KubewrightError(message, source=Source(file.source.file)) from None


def _read_program(invocation: Invocation) -> Located:
    """Read the program from the project file, or from Main.yaml if the project file holds no program."""
    project_file, main = find_project_file(invocation.directory), find_file(invocation.directory, "Main")
    if project_file and not (main and read_mapping_file(project_file).value.keys().isdisjoint(PROGRAM_KEYS)):
        return read_mapping_file(project_file)
    file = read_mapping_file(main or invocation.directory / "Main.yaml")
    check_keys(file, file.value, ("name", "runtime", "description", "config", *PROGRAM_KEYS))
    return file


def _build(file: Located, invocation: Invocation) -> Graph:
    directory = str(invocation.directory)
    run_info = {"project": invocation.project, "stack": invocation.stack, "cwd": directory, "rootDirectory": directory}
    built_in = {"pulumi": run_info | {"organization": "organization"}, "kubewright": run_info}
    declared = Declarations(Compiler(file, invocation.directory), invocation.project, built_in)
    root = declared.declare_program(read_config(file, invocation))
    definitions = Definitions(file, declared.nodes, declared.resources, invocation.project)
    problems: dict[tuple[Source | None, str], KubewrightError] = {}

    def attempt(step: Callable[[], object], name: str, source: Source | None) -> None:
        """Run one step and collect its error.

        An error in a variable or component recurs at each use, but is kept once.
        """
        try:
            step()
        except KubewrightError as error:
            located = error.about(name, source)
            problems.setdefault((located.source, located.message), located)
            if len(problems) == _MAX_PROBLEMS or root.compiler.is_too_large:
                raise_all(list(problems.values()))

    for scope in declared.scopes:
        for name, entry in [*scope.variables.items(), *scope.outputs.items()]:
            if entry.size is None:
                attempt(entry.get, name, file.source_of(entry.container, name))
    for resource, node in zip(declared.resources, declared.nodes, strict=True):
        attempt(partial(definitions.define, resource), node.name, node.source)
    raise_all(sorted(problems.values(), key=lambda error: (error.source and error.source.line) or 0))
    return Graph(declared.nodes, {name: output.value for name, output in root.outputs.items()})
