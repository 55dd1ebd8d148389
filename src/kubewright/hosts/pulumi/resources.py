"""The resources that a program has registered so far, and what their options come to."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from kubewright.contracts.dialogue import ObjectState
from kubewright.graph.durations import parse_duration
from kubewright.graph.errors import KubewrightError
from kubewright.graph.kinds import CRD
from kubewright.graph.nodes import NO_OPTIONS, Options, Timeouts
from kubewright.graph.secrets import strings_in
from kubewright.graph.values import Unknown, Value
from kubewright.hosts.pulumi.messages import Message
from kubewright.hosts.pulumi.names import identifier
from kubewright.hosts.pulumi.values import Decoder, encode, revealed, with_parts_secret, with_sdk_names
from kubewright.hosts.yaml.inputs import PROVIDER_OPTIONS


class ProviderSettings(NamedTuple):
    """What a Kubernetes provider means for the resources that use it."""

    options: Options = NO_OPTIONS
    render_directory: Value = None
    """If set, their manifests are written there, and not to a cluster."""
    namespace: Value = None

    @staticmethod
    def of(properties: dict[str, Value], cluster: int | None = None) -> "ProviderSettings":
        """A provider's properties arrive as JSON text."""
        given = revealed(properties)
        chosen: dict[str, Any] = {
            option: True for name, option in PROVIDER_OPTIONS.items() if given.get(name) in (True, "true")
        }
        directory = given.get("renderYamlToDirectory") or None
        return ProviderSettings(Options(cluster=cluster, **chosen), directory, given.get("namespace"))


@dataclass
class RegisteredResource:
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
    provider_settings: ProviderSettings = field(default_factory=ProviderSettings)
    """Set if it is a provider."""
    rolling_name: str | None = None
    """For a ConfigMap or Secret whose name we chose. Pulumi would give it another with each change."""

    @property
    def urn(self) -> str:
        return self.known_as[0]

    def take(self, found: ObjectState) -> None:
        """An empty id is unknown, so the program does not try to read what has yet to be created."""
        self.id = identifier(found.key.namespace, found.key.name) if found.exists else ""
        state = with_sdk_names(found.value) if found.key.group_kind == CRD else found.value
        self.state = dict(with_parts_secret(state))

    def encoded_state(self) -> Message:
        return encode(self.state, partial=self.takes_partial_values)


class ResourceTable:
    def __init__(self, default_provider: ProviderSettings, store_asset: Callable[[str], str]) -> None:
        self.entries: dict[str, RegisteredResource] = {"": RegisteredResource([""])}
        self._default_provider, self._store_asset = default_provider, store_asset

    def add(self, entry: RegisteredResource) -> None:
        if self.entries.setdefault(entry.urn, entry) is not entry:
            raise KubewrightError("the program has another resource of this type and name", remedy="Rename one.")

    def parent(self, urn: str) -> RegisteredResource:
        return self.entries.get(urn) or self.entries[""]

    def decoder(self, depends_on: Iterable[str]) -> Decoder:
        """The protocol says only that an unknown value comes from one of the resource's dependencies."""
        return Decoder(Unknown(self.nodes(depends_on)), self._store_asset)

    def nodes(self, urns: Iterable[str]) -> tuple[int, ...]:
        """In an order that does not depend on how the calls raced."""
        found = (self.entries[urn].node for urn in sorted(urns) if urn in self.entries)
        return tuple(dict.fromkeys(node for node in found if node is not None))

    def provider(self, reference: str) -> ProviderSettings:
        """The reference is a URN and an id, or empty for the default provider."""
        entry = self.entries.get(reference.rpartition("::")[0]) if reference else None
        return entry.provider_settings if entry else self._default_provider

    def provider_of(self, given: Message) -> ProviderSettings:
        """A component has a provider for each package instead of one of its own."""
        providers = {pair.key: pair.value for pair in given.providers}
        return self.provider(given.provider or providers.get("kubernetes", ""))

    def options(self, given: Message, entry: RegisteredResource, inputs: Value) -> Options:
        of_provider = self.provider_of(given).options
        return replace(
            with_settings(of_provider, given),
            depends_on=self.nodes(given.depends_on),
            protect=entry.protect,
            retain_on_delete=entry.retain,
            adopt=True if given.import_id else of_provider.adopt,
            restart_on=self.nodes(cited.urn for cited in self.cited_configuration(given.depends_on, inputs)),
        )

    def cited_configuration(self, depends_on: Iterable[str], inputs: Value) -> list[RegisteredResource]:
        """Of the dependencies, the ConfigMaps and Secrets whose name we chose, and which the inputs name."""
        found = (self.entries[urn] for urn in sorted(depends_on) if urn in self.entries)
        candidates = [entry for entry in found if entry.rolling_name]
        texts = {text for _, text in strings_in(revealed(inputs))} if candidates else ()
        return [entry for entry in candidates if entry.rolling_name in texts]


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
