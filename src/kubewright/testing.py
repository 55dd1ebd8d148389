"""Unit tests of a program, with no cluster."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from kubewright import hosts
from kubewright.api.registry import REGISTRY
from kubewright.contracts.steps import Resource
from kubewright.engine import render as engine
from kubewright.engine.resolve.evaluate import UNKNOWN
from kubewright.engine.resolve.supplies import Supplies
from kubewright.engine.resolve.tree import Program
from kubewright.graph.errors import did_you_mean
from kubewright.graph.identity import group_of
from kubewright.graph.nodes import Graph, Invocation, Options
from kubewright.graph.secrets import Redactor
from kubewright.graph.values import Json, Manifest
from kubewright.project.files import load_project
from kubewright.sdk import program as sdk
from kubewright.sdk.objects import Object
from kubewright.tools.loop import run_to_end

__all__ = ["UNKNOWN", "Rendered", "render"]


class Rendered:
    """What a program yields, unmasked. A value that only a cluster would know, and that is not given, is `UNKNOWN`."""

    def __init__(self, rendered: engine.Offline) -> None:
        self.objects: list[Manifest] = [resource.body for resource in rendered.resources]
        self.outputs: dict[str, Json] = rendered.outputs
        self.left_out: list[str] = rendered.left_out
        """What yields no objects without a cluster, such as a Release."""
        self._resources = rendered.resources

    def get(self, kind: type[Object] | str, name: str) -> Manifest:
        """The object of this class or kind that is called `name` or `namespace/name`."""
        return self._find(kind, name).body

    def options(self, kind: type[Object] | str, name: str) -> Options:
        """That object's options, with those that it inherits."""
        return self._find(kind, name).options

    def _find(self, kind: type[Object] | str, name: str) -> Resource:
        if isinstance(kind, str):
            alike = [resource for resource in self._resources if resource.key.kind == kind]
        else:
            group, kind = group_of(kind._api_version, kind._kind), kind._kind
            alike = [resource for resource in self._resources if resource.key.group_kind == (group, kind)]
        found = [
            resource
            for resource in alike
            if name in (resource.key.name, f"{resource.key.namespace}/{resource.key.name}")
        ]
        if len(found) > 1:
            raise LookupError(
                f"{name} names more than one object: {', '.join(str(resource.key) for resource in found)}"
            )
        if not found:
            near = did_you_mean(name, (resource.key.name for resource in alike))
            raise LookupError(f"the program has no {kind} {name}. {near or ''}".strip())
        return found[0]


def render(
    program: str | Path | Callable[[], object],
    *,
    stack: str = "default",
    namespace: str | None = None,
    config: Mapping[str, Json] = {},
    secrets: Mapping[str, str] = {},
    live: Mapping[str, Manifest] = {},
    stacks: Mapping[str, Mapping[str, Json]] = {},
) -> Rendered:
    """Run a project's folder, in any language, or a function that declares resources.

    `config` goes over the stack's settings. Real secrets are never read: one that `secrets` lacks is `secret-NAME`.
    `live` has what a cluster would, by `Kind/name` or `Kind/namespace/name`: objects that the program reads, and fields
    that the server would set. `stacks` has other stacks' outputs, by `project` or `project/stack`.
    A Password is `password-NAME`, and a Certificate has `cert-NAME` and `key-NAME`.
    A mistake in the program raises KubewrightError.
    """

    def with_settings(base: Invocation) -> Invocation:
        names = base.secret_names.difference(config).union(secrets)
        return replace(base, config={**base.config, **config}, secret_names=names)

    running: AbstractContextManager[Graph]
    if callable(program):
        invocation = with_settings(Invocation("test", stack, Path.cwd()))
        running = nullcontext(sdk.GraphBuilder(invocation).run(program))
    else:
        project = load_project(Path(program), stack)
        assert project.runtime
        invocation, namespace = with_settings(project.invocation()), namespace or project.namespace
        running = hosts.run(project.runtime, invocation)
    with running as graph:
        declared = Program(
            graph, lambda name: secrets.get(name, f"secret-{name}"), supplies=Supplies(stack, live, stacks)
        )
        work = engine.render(declared, REGISTRY, invocation.directory, namespace or "default", Redactor())
        return Rendered(run_to_end(work))
