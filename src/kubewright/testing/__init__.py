"""Unit tests of a program, with no cluster.

This module also loads in a project's own environment, which lacks the engine's libraries. The engine then runs in
another process.
"""

from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path

from kubewright.graph.errors import did_you_mean
from kubewright.graph.identity import group_of
from kubewright.graph.nodes import Graph, Invocation, Options
from kubewright.graph.values import UNKNOWN, Json, Manifest
from kubewright.sdk.link import engine_python
from kubewright.sdk.objects import Object
from kubewright.sdk.program import GraphBuilder
from kubewright.testing.client import render_in_subprocess
from kubewright.testing.messages import RenderedObject, RenderRequest, RenderResult

__all__ = ["UNKNOWN", "Rendered", "render"]


class Rendered:
    """What a program yields, unmasked. A value that only a cluster would know, and that is not given, is `UNKNOWN`."""

    def __init__(self, rendered: RenderResult) -> None:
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

    def _find(self, kind: type[Object] | str, name: str) -> RenderedObject:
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
    folder = None if callable(program) else str(program)
    request = RenderRequest(folder, stack, namespace, config, secrets, live, stacks)

    def declare(invocation: Invocation) -> Graph:
        assert callable(program)
        return GraphBuilder(invocation).run(program)

    if python := engine_python():
        return Rendered(render_in_subprocess(python, request, declare))
    # Type checkers do not follow this import, so they need not read the whole engine.
    return Rendered(import_module("kubewright.testing.engine").render(request, declare))
