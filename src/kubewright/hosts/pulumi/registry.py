"""The resources that a program has registered so far, and what their options come to."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from kubewright.contracts.dialogue import Seen
from kubewright.graph.durations import parse_duration
from kubewright.graph.errors import KubewrightError
from kubewright.graph.nodes import Options, Timeouts
from kubewright.graph.secrets import strings_in
from kubewright.graph.values import Unknown, Value
from kubewright.hosts.pulumi.messages import Message
from kubewright.hosts.pulumi.names import identifier
from kubewright.hosts.pulumi.values import Decoder, revealed, with_parts_secret
from kubewright.hosts.yaml.inputs import PROVIDER_OPTIONS


@dataclass
class Entry:
    known_as: list[str]
    """Its URN, then its former ones."""
    node: int | None = None
    """What depends on it waits for this node. A component of the program's own has none."""
    group: int | None = None
    """The node of the nearest such component. Only those are parents, as a node stands for all that is below it."""
    transforms: list[Message] = field(default_factory=list)
    """Its own, then those of its ancestors."""
    protect: bool | None = None
    retain: bool | None = None
    id: str = ""
    state: dict[str, Value] = field(default_factory=dict)
    takes_partial_values: bool = False
    for_its_users: Options = field(default_factory=Options)
    """For a provider: the options of the resources that use it."""
    rolling_name: str | None = None
    """For a ConfigMap or Secret whose name we chose. Pulumi would give it another with each change."""

    @property
    def urn(self) -> str:
        return self.known_as[0]

    def take(self, seen: Seen) -> None:
        """An empty id is unknown, so the program does not try to read what has yet to be created."""
        self.id = identifier(seen.key.namespace, seen.key.name) if seen.exists else ""
        self.state = dict(with_parts_secret(seen.value))


def provider_options(properties: dict[str, Value]) -> Options:
    """A provider's properties arrive as JSON text."""
    chosen = (option for name, option in PROVIDER_OPTIONS.items() if revealed(properties.get(name)) in (True, "true"))
    return replace(Options(), **dict.fromkeys(chosen, True))  # type: ignore[arg-type]


class Registry:
    def __init__(self, of_default_provider: Options) -> None:
        self.entries: dict[str, Entry] = {"": Entry([""])}
        self._of_default_provider = of_default_provider

    def add(self, entry: Entry) -> Entry:
        if self.entries.setdefault(entry.urn, entry) is not entry:
            raise KubewrightError("the program has another resource of this type and name", remedy="Rename one.")
        return entry

    def parent(self, urn: str) -> Entry:
        return self.entries.get(urn) or self.entries[""]

    def decoder(self, depends_on: Iterable[str], store: Callable[[str], str]) -> Decoder:
        """The protocol says only that an unknown value comes from one of the resource's dependencies."""
        return Decoder(Unknown(self.nodes(depends_on)), store)

    def nodes(self, urns: Iterable[str]) -> tuple[int, ...]:
        """In an order that does not depend on how the calls raced."""
        found = (self.entries[urn].node for urn in sorted(urns) if urn in self.entries)
        return tuple(dict.fromkeys(node for node in found if node is not None))

    def placed(self, provider: str) -> Options:
        """`provider` is a URN and an id, or empty."""
        entry = self.entries.get(provider.rpartition("::")[0]) if provider else None
        return entry.for_its_users if entry else self._of_default_provider

    def options(self, given: Message, entry: Entry, inputs: Value) -> Options:
        providers = {pair.key: pair.value for pair in given.providers}
        placed = self.placed(given.provider or providers.get("kubernetes", ""))
        return replace(
            with_settings(placed, given),
            depends_on=self.nodes(given.depends_on),
            protect=entry.protect,
            retain_on_delete=entry.retain,
            adopt=True if given.import_id else placed.adopt,
            restart_on=self._cited_configuration(given.depends_on, inputs),
        )

    def _cited_configuration(self, urns: Iterable[str], inputs: Value) -> tuple[int, ...]:
        names = {urn: name for urn in urns if urn in self.entries and (name := self.entries[urn].rolling_name)}
        texts = {text for _, text in strings_in(revealed(inputs))} if names else ()
        return self.nodes(urn for urn, name in names.items() if name in texts)


def with_settings(options: Options, given: Message) -> Options:
    """Set the options that name no other resource."""
    times = given.custom_timeouts
    seconds = [(parse_duration(text) or None) if text else None for text in (times.create, times.update, times.delete)]
    return replace(
        options,
        protect=given.protect if given.HasField("protect") else options.protect,
        retain_on_delete=given.retain_on_delete or options.retain_on_delete,
        ignore_changes=tuple(given.ignore_changes),
        replace_on_changes=tuple(given.replace_on_changes),
        timeouts=Timeouts(*seconds) if any(seconds) else None,
    )
