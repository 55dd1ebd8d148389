"""A program that gets each resource's values while it runs, and may declare further resources from them.

Such a program runs twice. Its preview is answered at once, with `Unknown` for what the run has yet to bring, and gives
the plan. In the second run each answer is held until the resource is ready, and what appears is planned late.
"""

from collections.abc import Awaitable, Callable, Iterable
from typing import Protocol, TypeAlias

from msgspec import Struct

from kubewright.graph.events import Emit
from kubewright.graph.identity import Key
from kubewright.graph.nodes import Node
from kubewright.graph.secrets import Redactor
from kubewright.graph.values import Manifest, Secret, Unknown, Value


class ObjectState(Struct, frozen=True):
    """An object as the cluster has it, or as a dry-run shows it. Any part may be `Unknown` or `Secret`."""

    key: Key
    value: Value
    exists: bool = True


def holds_unknown(value: Value) -> bool:
    if isinstance(value, dict | list):
        return any(map(holds_unknown, value.values() if isinstance(value, dict) else value))
    return holds_unknown(value.value) if isinstance(value, Secret) else isinstance(value, Unknown)


class Engine(Protocol):
    """What the engine offers to the program."""

    is_preview: bool
    has_cluster: bool
    """False for `render` and `graph`."""
    secrets: Redactor
    emit: Emit
    namespace: str
    """The stack's."""

    def declare(self, node: Node) -> int:
        """Add a node to the program, and return its index."""

    async def objects(self, node: int) -> list[ObjectState] | None:
        """What the node stands for. None where a preview does not know that."""

    async def evaluate(self, node: int, value: Value) -> Value:
        """A value that refers to the node, as far as it is known."""

    async def render(self, node: Node) -> list[Manifest] | None:
        """The objects of a component that is no part of the program. None where a preview does not know them."""

    def name_of(self, handles: Iterable[str]) -> str | None:
        """The name that state has for the first of these handles that it knows. See `Node.handle`."""


Dialogue: TypeAlias = Callable[[Engine], Awaitable[dict[str, Value]]]
"""Runs the program to its end, and returns its exports. Cancelling it ends the program."""
