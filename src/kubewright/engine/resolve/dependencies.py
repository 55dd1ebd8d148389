"""The edges that the user drew: `depends_on`, its annotation, and references to what is not known yet."""

from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

from kubewright.engine.resolve import deferred
from kubewright.engine.resolve.catalog import Catalog
from kubewright.engine.resolve.evaluate import Need
from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key

V = TypeVar("V")
Vertex = Key | int
"""A resource, or a node standing for all that it yields."""


def needs_of(catalog: Catalog) -> Iterator[tuple[int, list[Need]]]:
    """Each node and draft that waits, with what for."""
    yield from catalog.waiting.items()
    for node, drafts in catalog.drafts.items():
        yield from ((node, draft.needs) for draft in drafts)


def user_edges(catalog: Catalog) -> dict[Vertex, list[Vertex]]:
    """From each vertex to those that come before it. Empty for a program that has no edges."""
    tree = catalog.tree
    edges: dict[Vertex, list[Vertex]] = {}
    for key, resource in catalog.resources.items():
        if resource.options.depends_on or resource.waits_for:
            edges[key] = [*resource.options.depends_on, *resource.waits_for]
    awaited = {key for resource in catalog.resources.values() for key in resource.waits_for}
    if missing := awaited - catalog.resources.keys():
        named = {name: node for node, name in deferred.known_names(catalog)}
        components = catalog.waiting_components()
        for key in missing:
            node = named.get((*key.group_kind, key.name))
            edges[key] = [*components] if node is None else [node]
    for node, needs in needs_of(catalog):
        edges.setdefault(node, list(tree.options[node].depends_on)).extend(need.key or need.node for need in needs)
    if edges:
        for node in range(len(tree.nodes)):
            edges.setdefault(node, []).extend([*tree.children.get(node, ()), *catalog.keys.get(node, ())])
    return edges


def find_cycle(edges: dict[V, list[V]]) -> list[V]:
    """Each vertex has an edge to the next, and the last is the first again."""
    try:
        TopologicalSorter(edges).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []


def refuse_cycles(catalog: Catalog, edges: dict[Vertex, list[Vertex]]) -> None:
    if cycle := find_cycle(edges):
        tree = catalog.tree
        # A node that is one object would only repeat that object.
        shown = [vertex for vertex in cycle[:-1] if isinstance(vertex, Key) or len(catalog.keys.get(vertex, ())) != 1]
        shown = shown or cycle[:1]
        names = [str(vertex) if isinstance(vertex, Key) else tree.name(vertex) for vertex in (*shown, shown[0])]
        source = catalog.resources[shown[0]].source if isinstance(shown[0], Key) else tree.nodes[shown[0]].source
        remedy = "Remove one dependency, or refer to a literal input such as the name."
        raise KubewrightError(f"these wait for one another: {' -> '.join(names)}", remedy=remedy, source=source)


def reach(edges: dict[V, list[V]], starts: Iterable[V]) -> set[V]:
    """The starts, and all that their edges lead to."""
    found = set(starts)
    frontier = list(found)
    while frontier:
        for vertex in edges.get(frontier.pop(), ()):
            if vertex not in found:
                found.add(vertex)
                frontier.append(vertex)
    return found


def reverse(edges: dict[V, list[V]]) -> dict[V, list[V]]:
    reversed_edges: dict[V, list[V]] = {}
    for vertex, targets in edges.items():
        for target in targets:
            reversed_edges.setdefault(target, []).append(vertex)
    return reversed_edges
