"""An object before and after an operation, as highlights see it.

The server may not have checked the new manifest, and any scalar may be concealed. So no field's type is taken on trust.
"""

from dataclasses import dataclass

from msgspec import Struct

from kubewright.graph.fieldpath import FieldPath
from kubewright.graph.identity import Key
from kubewright.graph.plan import HIDDEN
from kubewright.graph.values import Json, Manifest, dig


@dataclass(frozen=True, repr=False)
class Concealed:
    """A secret scalar. It equals another of the same value, so a change is seen, but its text gives nothing away."""

    _value: Json

    def __repr__(self) -> str:
        return HIDDEN


class Transition(Struct, frozen=True):
    key: Key
    before: Manifest
    """Empty for a new object."""
    after: Manifest
    changed: tuple[FieldPath, ...] = ()
    """The paths of the operation's diff."""
    replaces_pods: bool = False
    """The old object is deleted with all that it owns."""


def mappings(value: Json, *path: str) -> list[Manifest]:
    """The mappings in the list at `path`."""
    items = dig(value, *path)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def scalars(value: Json, *path: str) -> list[Json]:
    """The scalars in the list at `path`."""
    items = dig(value, *path)
    return [item for item in items if not isinstance(item, dict | list)] if isinstance(items, list) else []


def scalar(value: Json, *path: str) -> Json:
    found = dig(value, *path)
    return None if isinstance(found, dict | list) else found


def mapping(value: Json, *path: str | int) -> Manifest:
    found = dig(value, *path)
    return found if isinstance(found, dict) else {}


def containers(pod_spec: Manifest) -> list[Manifest]:
    return [
        container
        for field in ("initContainers", "containers", "ephemeralContainers")
        for container in mappings(pod_spec, field)
    ]
