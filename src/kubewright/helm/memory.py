"""What the vault keeps of a chart: its last render, its generated values, and all that these depended on."""

import msgspec
from msgspec import Struct

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Path
from kubewright.helm.generated.values import Generated, NewValue
from kubewright.helm.objects import Rendered

FORMAT = 2
_SHORTEST_SECRET = 6


class ClusterFacts(Struct):
    """What the templates could see of the cluster."""

    kubernetes: str = ""
    apis: list[tuple[str, str]] = []
    lookups: dict[str, str] = {}
    """By path, a digest of what was found."""


class Memory(Struct, kw_only=True):
    format: int = FORMAT
    inputs: str
    """A digest of the chart and its values."""
    revision: int
    upgrade: bool
    objects: list[Rendered]
    digest: str
    """Changes when an upgrade changes the objects. Hooks run when it does."""
    rendered: str = ""
    """A digest of kubewright's own render. Empty while `objects` are only what Helm or format 1 left."""
    facts: ClusterFacts = msgspec.field(default_factory=ClusterFacts)
    secret_inputs: list[Path] = []
    values: list[Generated] = []
    complete: bool = False
    """Whether `values` has every generated value of `objects`."""
    news: list[NewValue] = []
    """What this render generated. It is told until the revision is applied."""
    notes: str = ""
    """NOTES.txt, masked."""
    on_upgrade: dict[int, Rendered | None] = {}
    """After an install, by index: the objects that an upgrade would render otherwise, or not at all."""
    renewal: float | None = None
    """When the first generated certificate is due."""

    def only_values(self) -> "Memory":
        """What is kept of a chart that has left the stack."""
        values = [msgspec.structs.replace(value, retired=True) for value in self.values if not value.transient]
        return Memory(inputs="", revision=1, upgrade=False, objects=[], digest="", values=values)

    def secret_texts(self) -> list[str]:
        """The generated values that must not show in running text, such as a log."""
        secret = (value for value in self.values if not value.is_public and value.places)
        parts = (part for value in secret for part in value.parts.items())
        return [text for name, text in parts if name != "Cert" and len(text) >= _SHORTEST_SECRET]

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()


class _Format(Struct):
    format: int = 1


class _Format1(Struct):
    """It kept no values apart from the objects, and `.Release.Revision` was always 1."""

    inputs: str
    upgrade: bool
    kubernetes: str
    apis: list[tuple[str, str]]
    lookups: dict[str, str]
    objects: list[Rendered]
    revision: str


def decode_memory(text: str) -> Memory:
    match msgspec.json.decode(text, type=_Format).format:
        case 1:
            old = msgspec.json.decode(text, type=_Format1)
            facts = ClusterFacts(old.kubernetes, old.apis, old.lookups)
            return Memory(
                inputs=old.inputs,
                revision=1,
                upgrade=old.upgrade,
                objects=old.objects,
                digest=old.revision,
                facts=facts,
            )
        case 2:
            return msgspec.json.decode(text, type=Memory)
    raise KubewrightError("a newer kubewright has deployed this chart", remedy="Upgrade kubewright.")
