"""A program's result as a revision keeps it: enough to plan it again with no program."""

from msgspec import Struct

from kubewright.contracts.revisions import Kept
from kubewright.graph.identity import Key
from kubewright.graph.nodes import NodeType
from kubewright.graph.values import Json, Path


class KeptNode(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """A node without its inputs. The nodes give resources their origins and their order."""

    type: NodeType
    name: str
    label: str
    parent: int | None = None
    depends_on: tuple[int, ...] = ()
    looks_up: tuple[Key, ...] = ()
    component: str | None = None
    handle: str = ""


class KeptOutput(Struct, frozen=True, omit_defaults=True, rename="camel"):
    value: Json = None
    is_secret: bool = False
    field: tuple[int, Path] | None = None
    """The node and the path that it mirrors, which a rollback reads anew."""


class Snapshot(Struct):
    """Each cluster keeps only its own resources, so that no secret is copied to another cluster."""

    nodes: list[KeptNode]
    resources: list[Kept] = []
    outputs: dict[str, KeptOutput] = {}
    secrets: list[str] = []
    """The secret values that its resources hold, for masking."""
