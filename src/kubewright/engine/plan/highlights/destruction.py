"""Lost data, deletes and replacements."""

from collections.abc import Iterator

from kubewright.contracts.steps import Operation
from kubewright.graph.plan import Highlight


def highlights(operation: Operation) -> Iterator[Highlight]:
    if operation.losses:
        yield Highlight("data-loss", "loses", tuple(map(str, operation.losses)))
    if operation.action == "delete":
        yield Highlight("delete", "is deleted")
    elif operation.action == "replace":
        yield Highlight("replace", "is deleted and created again")
