"""A program's objects, components and dependencies as a Mermaid flowchart."""

import re
from collections.abc import Callable, Iterator

from kubewright.engine.plan.relations import uses
from kubewright.engine.resolve.catalog import Catalog
from kubewright.graph.identity import Key
from kubewright.graph.values import Expr, Ref, Value


def _text(words: object) -> str:
    """Mermaid reads markup, Markdown and its own directives in a label, but not in numbered characters."""
    return re.sub(r"[^\w ./()-]|_", lambda found: f"#{ord(found[0])};", str(words))


def _referred(value: Value) -> Iterator[int]:
    if isinstance(value, Ref):
        yield value.node
    elif isinstance(value, Expr | dict | list | tuple):
        parts = (
            vars(value).values() if isinstance(value, Expr) else value.values() if isinstance(value, dict) else value
        )
        for part in parts:
            yield from _referred(part)


def mermaid(catalog: Catalog, redact: Callable[[str], str]) -> str:
    """An arrow leads to what a thing needs: a solid one by the program's word, a dotted one by a Pod's use."""
    tree = catalog.tree
    ids = {key: f"o{number}" for number, key in enumerate(catalog.resources)}

    def is_one_object(node: int) -> bool:
        return tree.nodes[node].type in ("object", "patch", "child") and len(catalog.keys.get(node, ())) == 1

    def id_of(node: int) -> str:
        if is_one_object(node) and node not in tree.children:
            return ids[catalog.keys[node][0]]
        parent = tree.nodes[node].parent
        return id_of(parent) if tree.nodes[node].type == "child" and parent is not None else f"n{node}"

    def box(key: Key) -> str:
        return f'{ids[key]}["{_text(key)}"]'

    def draw(node: int) -> list[str]:
        inside = list(map(box, catalog.keys.get(node, ())))
        inside += [line for child in tree.children.get(node, ()) for line in draw(child)]
        if id_of(node) != f"n{node}":
            return inside
        head = f'n{node}["{_text(redact(tree.name(node)))}"]'
        return [f"subgraph {head}", *(f"  {line}" for line in inside), "end"] if inside else [head]

    drawn = [index for index, node in enumerate(tree.nodes) if node.type != "child"]
    lines = [line for node in drawn if tree.nodes[node].parent is None for line in draw(node)]
    arrows: dict[tuple[str, str], str] = {}
    for key, resource in catalog.resources.items():
        arrows |= {(ids[key], ids[used]): "-.->" for used in sorted(uses(resource)) if used in ids}
        awaited = (*resource.waits_for, key._replace(part=""))
        arrows |= {(ids[key], ids[other]): "-->" for other in awaited if other in ids}
    for index in drawn:
        options = tree.nodes[index].options
        needed = *options.depends_on, *options.restart_on, options.cluster, *_referred(tree.nodes[index].inputs)
        arrows |= {(id_of(index), id_of(other)): "-->" for other in needed if other is not None}
    lines += [f"{start} {arrow} {end}" for (start, end), arrow in arrows.items() if start != end]
    return "\n".join(["flowchart LR", *(f"  {line}" for line in lines)])
