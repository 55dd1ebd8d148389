"""What a revision keeps of a resource, and what a provider makes of that for a rollback."""

from dataclasses import replace

from msgspec import Struct

from kubewright.contracts.steps import Resource
from kubewright.graph.identity import Key
from kubewright.graph.values import Json, Manifest
from kubewright.graph.wire import options_to_json
from kubewright.state.document import Record


class Kept(Struct, frozen=True, omit_defaults=True):
    """A resource as a revision declared it, with every value known."""

    record: Record
    body: Manifest
    node: int
    options: dict[str, Json] = {}
    """Those that are set, as `options_to_json` writes them."""
    memento: Json = None
    """What else its provider needs to bring it back. A rollback hands it over as `Resource.memento`."""
    uid: str = ""
    """Of an object whose live values another resource has read."""

    @staticmethod
    def of(resource: Resource) -> "Kept":
        """The body already shows the effect of the options that are left out."""
        options = replace(resource.options, transforms=(), restart_on=(), cluster=None)
        return Kept(resource.record, resource.body, resource.node, options_to_json(options), resource.memento)

    @property
    def key(self) -> Key:
        return self.record.key


class Revived(Struct, frozen=True):
    resources: list[Kept]
    caveats: list[str] = []
    """What the rollback cannot undo."""
    losses: dict[Key, tuple[str, ...]] = {}
    """What is lost if an object gets its earlier form back. The object may be another provider's."""
