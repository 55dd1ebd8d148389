"""What can be told of a graph before any value is known: each node's place, its children and inherited options."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from kubewright.contracts.dialogue import Dialogue
from kubewright.contracts.snapshot import Snapshot
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.nodes import Graph, Node, Options, inherit
from kubewright.state.document import Origin

if TYPE_CHECKING:
    from kubewright.engine.resolve.supplies import Supplies


def _no_secrets(name: str) -> str:
    raise KubewrightError(f"the secret setting {name} is not set")


class Program(Struct):
    graph: Graph
    read_secret: Callable[[str], str] = _no_secrets
    snapshot: Snapshot | None = None
    """For a rollback: what the nodes yielded, which takes the place of their inputs."""
    caveats: list[str] = []
    """For a rollback: what it is known not to undo."""
    dialogue: Dialogue | None = None
    """Set, with an empty graph, for a program that gets values while it runs."""
    is_partial: bool = False
    """For the preview of such a program: it may declare more once the run has made its values known."""
    hidden: frozenset[Key] = frozenset()
    """For such a preview: what it lacks, and the program does declare with the values that are live now."""
    supplies: "Supplies | None" = None
    """For a test: what takes the place of a cluster."""


def label(node: Node) -> str:
    """The node's kind, or else its type, such as `Chart`. It is part of origins, so a class's name cannot be."""
    kind = node.inputs.get("kind") if isinstance(node.inputs, dict) else None
    return kind if isinstance(kind, str) else node.type[0].upper() + node.type[1:]


def shown_label(node: Node) -> str:
    """Like `label`, but a user's component goes by its class."""
    return (node.component or "Component") if node.type == "group" else label(node)


def component_of(origin: Origin, key: Key) -> str:
    """In words, what the object is part of. Its origin ends with its own node, unless a component has yielded it."""
    labelled = [part.partition(":") for part in origin]
    if labelled and labelled[-1][0] == key.kind:
        labelled.pop()
    return " / ".join(f"{'Component' if kind == 'Group' else kind} {name}" for kind, _, name in labelled)


class Tree:
    def __init__(self, graph: Graph) -> None:
        self.nodes = graph.nodes
        self.children: dict[int, list[int]] = defaultdict(list)
        self.options: dict[int, Options] = {}
        self.origins: dict[int, Origin] = {}
        self._taken: Counter[Origin] = Counter()
        for index in range(len(self.nodes)):
            self._place(index)

    def add(self, node: Node) -> int:
        self.nodes.append(node)
        self._place(len(self.nodes) - 1)
        return len(self.nodes) - 1

    def _place(self, index: int, below: tuple[int, ...] = ()) -> None:
        node = self.nodes[index]
        if index in below:
            raise KubewrightError("it is its own parent", subject=self.name(index), source=node.source)
        if index in self.origins:
            return
        origin: Origin = ()
        self.options[index] = node.options
        if node.parent is not None:
            self._place(node.parent, (*below, index))
            origin = self.origins[node.parent]
            if node.type != "child":  # A lookup names a part of its parent, and adds nothing to it.
                self.children[node.parent].append(index)
                self.options[index] = inherit(self.options[node.parent], node.options)
        path = (*origin, f"{label(node)}:{node.name}")
        if node.type != "child":
            self._taken[path] += 1
        self.origins[index] = path if self._taken[path] < 2 else (*origin, f"{path[-1]}#{self._taken[path]}")

    def name(self, index: int) -> str:
        return f"{shown_label(self.nodes[index])} {self.nodes[index].name}"

    def shown_origin(self, index: int) -> Origin:
        """The node's origin, with each of the user's components under the name of its class."""
        node, step = self.nodes[index], self.origins[index][-1]
        above = () if node.parent is None else self.shown_origin(node.parent)
        return (*above, shown_label(node) + step.removeprefix(label(node)) if node.type == "group" else step)

    def target_steps(self, index: int) -> Origin:
        """The steps that `--target` may name the node by."""
        return self.origins[index] + self.shown_origin(index)

    def subtree(self, index: int) -> Iterator[int]:
        yield index
        for child in self.children.get(index, ()):
            yield from self.subtree(child)
