"""One generated value, and all that says whose it is."""

import time
from enum import StrEnum

from msgspec import Struct

from kubewright.graph.secrets import Shape
from kubewright.graph.values import Json
from kubewright.helm.generated.functions import CERTIFICATES
from kubewright.helm.objects import Rendered

NAME: Shape = ("metadata", "name")
_TOO_LONG_FOR_CHANCE = 8


class Field(Struct, frozen=True, array_like=True):
    """A field of a rendered object. A Secret's `stringData` counts as its `data`."""

    kind: str
    object: str
    """The namespace and name or, where the name is generated, the template's path."""
    shape: Shape

    def is_of(self, rendered: Rendered, namespace: str) -> bool:
        return self.kind == rendered.manifest["kind"] and self.object in (rendered.source, name_of(rendered, namespace))


def name_of(rendered: Rendered, namespace: str) -> str:
    key = rendered.key(namespace)
    return f"{key.namespace}/{key.name}"


class Place(Struct, frozen=True, array_like=True):
    field: Field
    line: str | None = None
    """The fixed text of the value's line. None where the field is computed from the value and does not hold it."""
    layout: str | None = None
    """A digest of the fixed text of the whole field, and of the value's position in it."""
    is_whole_field: bool = False


class Generated(Struct, omit_defaults=True):
    call: str
    """The way to the call: the template, the includes and loop items, and the call's own line."""
    function: str
    value: Json
    arguments: str | None = None
    """A digest. None for a value that was read from the cluster and is not yet checked against its call."""
    items: tuple[str, ...] = ()
    """The names of the loop items that it was generated for."""
    unnamed: bool = False
    """One of its loop items has no name, and is known only by its whole content."""
    positional: bool = False
    """Its call is told from others only by a count, so `call` does not say whose it is."""
    places: list[Place] = []
    transient: bool = False
    """It only names a Job or marks a Pod template, and lasts for one revision."""
    edited: bool = False
    """It was set in the cluster, so it may be any text."""
    previous: Json = None
    """What it replaced, which an interrupted run may have left in the cluster."""
    retired: bool = False
    """The last render did not use it. It is kept in case its owner returns."""

    @property
    def is_certificate(self) -> bool:
        return self.function in CERTIFICATES

    @property
    def fields(self) -> set[Field]:
        return {place.field for place in self.places}

    @property
    def is_in_loop(self) -> bool:
        return bool(self.items) or self.unnamed or self.positional

    @property
    def is_public(self) -> bool:
        """Whether it is no secret: it is the time, is transient, or stands in an object's name."""
        return self.function == "now" or self.transient or any(field.shape == NAME for field in self.fields)

    @property
    def parts(self) -> dict[str, str]:
        """The texts that a template can print: a certificate's `Cert` and `Key`, or else the value itself."""
        parts = self.value if self.is_certificate else {"": str(self.value)}
        return {name: text for name, text in parts.items() if text}

    def is_in(self, text: str) -> bool:
        """Whether the text is this value or, if it is too long to occur by chance, holds it."""
        return any(part == text or (len(part) >= _TOO_LONG_FOR_CHANCE and part in text) for part in self.parts.values())

    @property
    def renewal_time(self) -> float | None:
        if not self.is_certificate:
            return None
        from kubewright.helm.generated.certificates import renewal_time

        return renewal_time(self.value["Cert"])

    @property
    def is_due(self) -> bool:
        return (renewal := self.renewal_time) is not None and renewal < time.time()


class Novelty(StrEnum):
    NEW = "new"
    RENEWED = "renewed"
    """A hash or certificate whose arguments changed, or a certificate near its end."""
    REGENERATED = "regenerated"
    """It replaces a value that could not be kept, since nothing tells whose that is."""


class NewValue(Struct, frozen=True, array_like=True):
    """A field that gets a generated value which it did not have."""

    kind: str
    name: str
    shape: Shape
    novelty: Novelty

    @property
    def note(self) -> str:
        field = ".".join(self.shape)
        match self.novelty:
            case Novelty.NEW:
                return f"{field} gets a new generated value"
            case Novelty.RENEWED:
                return f"{field} is renewed, as its arguments have changed or it is about to expire"
        return f"{field} is regenerated, as its old value cannot be identified; to keep that, give it in `values`"

    @property
    def loss(self) -> str | None:
        is_lost = self.novelty is Novelty.REGENERATED and self.kind == "Secret"
        return f"the generated value in {'.'.join(self.shape)} of Secret {self.name}" if is_lost else None
