"""Adds a node to the running program's graph."""

from collections.abc import Mapping

from kubewright.graph import nodes
from kubewright.graph.errors import KubewrightError
from kubewright.sdk.handles import Handle
from kubewright.sdk.options import Options, to_graph
from kubewright.sdk.program import current
from kubewright.sdk.values import to_value


def declare(
    type_: nodes.NodeType, name: str, inputs: Mapping[str, object], opts: Options | None, class_name: str
) -> int:
    """Add a node and return its index. `class_name` is the kind or class that errors show."""
    if not isinstance(name, str) or not name:
        raise KubewrightError(
            f"the first argument of {class_name} is its name in the program, as plain text, not {name!r}",
            remedy='An object\'s own name can be an Output: metadata={"name": ...}.',
        )
    subject = f"{class_name} {name}"
    try:
        options = nodes.NO_OPTIONS if opts is None else to_graph(opts)
    except KubewrightError as error:
        raise error.about(subject) from None
    parent: Handle | None = opts.parent if opts else None
    value = to_value(inputs, subject)
    component = class_name if type_ == "group" else None
    parent_node = parent._node if parent else None
    return current().declare(type_, to_value(name, class_name), value, options, parent_node, component)
