"""Renders a program for a unit test. Run as a script, it is the other side of client.py."""

import json
import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from kubewright import hosts
from kubewright.api.registry import REGISTRY
from kubewright.engine import render as offline
from kubewright.engine.resolve.supplies import Supplies
from kubewright.engine.resolve.tree import Program
from kubewright.graph.errors import KubewrightError
from kubewright.graph.nodes import Graph, Invocation
from kubewright.graph.protocol import Conversation
from kubewright.graph.secrets import Redactor
from kubewright.project.files import load_project
from kubewright.testing.messages import RenderedObject, RenderRequest, RenderResult, error_to_json, result_to_json
from kubewright.tools.loop import run_to_end


def render(request: RenderRequest, declare: Callable[[Invocation], Graph]) -> RenderResult:
    """`declare` runs the program, if that is a function."""

    def with_settings(base: Invocation) -> Invocation:
        names = base.secret_names.difference(request.config).union(request.secrets)
        return replace(base, config={**base.config, **request.config}, secret_names=names)

    running: AbstractContextManager[Graph]
    if request.folder is None:
        invocation, namespace = with_settings(Invocation("test", request.stack, Path.cwd())), request.namespace
        running = nullcontext(declare(invocation))
    else:
        project = load_project(Path(request.folder), request.stack)
        if project.runtime is None:
            raise KubewrightError(f"the project {project.name} has no program")
        invocation, namespace = with_settings(project.invocation()), request.namespace or project.namespace
        running = hosts.run(project.runtime, invocation)
    with running as graph:
        supplies = Supplies(request.stack, request.live, request.stacks)
        program = Program(graph, lambda name: request.secrets.get(name, f"secret-{name}"), supplies=supplies)
        work = offline.render(program, REGISTRY, invocation.directory, namespace or "default", Redactor())
        rendered = run_to_end(work)
    resources = [RenderedObject(resource.key, resource.body, resource.options) for resource in rendered.resources]
    return RenderResult(resources, rendered.outputs, rendered.left_out)


def _serve(from_test: BinaryIO, to_test: BinaryIO) -> None:
    def exchange(line: bytes) -> bytes:
        to_test.write(line)
        to_test.flush()
        return from_test.readline()

    request = RenderRequest(**json.loads(from_test.readline()))
    try:
        answer = result_to_json(render(request, Conversation(exchange, str).start))
    except KubewrightError as error:
        answer = error_to_json(error)
    to_test.write(b"\n" + json.dumps(answer).encode() + b"\n")


if __name__ == "__main__":
    with suppress(BrokenPipeError, KeyboardInterrupt), open(os.dup(sys.stdout.fileno()), "wb") as channel:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Nothing that a program prints may reach the channel.
        _serve(sys.stdin.buffer, channel)
