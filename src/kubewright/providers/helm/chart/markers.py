"""What a Chart tells the provider of its hooks, and what state keeps of their progress."""

from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

from kubewright.cluster.cluster import Cluster
from kubewright.graph.identity import Key
from kubewright.graph.values import Manifest
from kubewright.helm.generated.values import NewValue
from kubewright.helm.hooks import hooks_for
from kubewright.helm.memory import Memory, decode_memory
from kubewright.helm.records import hooks_key
from kubewright.providers.helm.hook import HookSecrets
from kubewright.state.document import Record

HookObject: TypeAlias = tuple[str, str, str, str]
"""An object's apiVersion, kind, namespace and name."""


def release_and_time(marker: Key) -> tuple[str, str]:
    """The release's name, and `pre` or `post`."""
    release, _, time = marker.name.rpartition(".")
    return release, time


def marker_key(marker: Key, time: str) -> Key:
    """The same chart's marker of this time."""
    return hooks_key(release_and_time(marker)[0], marker.namespace, marker.cluster, time)


def memory_entry(release: str, namespace: str) -> str:
    """The vault entry with the chart's last render."""
    return f"chart {namespace}/{release}"


def read_memory(cluster: Cluster, release: str, namespace: str) -> Memory | None:
    text = cluster.vault.get(memory_entry(release, namespace))
    return decode_memory(text) if text else None


def hooks_entry(release: str, namespace: str, event: str) -> str:
    """The vault entry with the hooks of a delete event, until they have run."""
    return f"{event} hooks {namespace}/{release}"


class Adoption(Struct, frozen=True):
    """A release of the same name that Helm keeps."""

    installed: bool
    same: bool
    """The chart renders just what Helm has deployed."""
    left: list[str]
    """Its objects that the chart no longer has."""


class Marker(Struct, frozen=True):
    """The body of a marker."""

    release: str
    namespace: str
    revision: str
    """Changes when the chart's objects or hooks do."""
    hooks: list[Manifest]
    adoption: Adoption | None = None
    inherited: "ChartData | None" = None
    """For a chart that state does not know: the progress of the earlier install that its objects came from."""
    notes: str = ""
    """NOTES.txt, masked."""
    news: list[NewValue] = []
    number: int = 1
    """`.Release.Revision`."""
    is_rollback: bool = False
    hook_secrets: HookSecrets = []

    def bodies(self) -> tuple[Manifest, Manifest]:
        """Split all of a chart's hooks between its two markers. The first also carries the delete hooks."""
        return self._body("pre", "pre-delete", "post-delete"), self._body("post")

    def _body(self, time: Literal["pre", "post"], *more_events: str) -> Manifest:
        events = (f"{time}-install", f"{time}-upgrade", f"{time}-rollback", *more_events)
        wanted = {id(hook) for event in events for hook in hooks_for(event, self.hooks)}
        key = hooks_key(self.release, self.namespace, "", time)
        head = {
            "apiVersion": "helm.sh/v1",
            "kind": key.kind,
            "metadata": {"name": key.name, "namespace": key.namespace},
        }
        own = msgspec.structs.replace(self, hooks=[hook for hook in self.hooks if id(hook) in wanted])
        return head | dict(msgspec.to_builtins(own))


class ChartData(Struct, frozen=True, omit_defaults=True):
    """The `data` of a marker's record. That of the `post` marker speaks for the whole chart."""

    installed: bool = False
    revision: str = ""
    """The last that got to its end. It is empty while a run is under way, and after one that failed."""
    retiring: bool = False
    """Helm's record of the release is yet to be deleted."""
    left: tuple[HookObject, ...] = ()
    """The hooks' objects that may exist."""
    number: int = 1
    """`.Release.Revision`, for one who cannot read the vault."""

    @staticmethod
    def of(record: Record | None) -> "ChartData":
        return msgspec.convert(record.data if record else {}, ChartData)

    def stored_in(self, record: Record) -> Record:
        return msgspec.structs.replace(record, data=msgspec.json.decode(msgspec.json.encode(self)))
