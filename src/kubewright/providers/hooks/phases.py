"""What a Chart tells the provider of its hooks, and what state keeps of their progress."""

from typing import Literal

import msgspec
from msgspec import Struct

from kubewright.graph.identity import Key
from kubewright.graph.values import Manifest
from kubewright.helm.hooks import hooks_for
from kubewright.state.document import Record

Time = Literal["pre", "post"]


def hooks_key(release: str, namespace: str, cluster: str, time: Time) -> Key:
    return Key("helm.sh", "Hooks", namespace, f"{release}.{time}", cluster)


def memory_entry(release: str, namespace: str) -> str:
    """In the vault: the chart's last render."""
    return f"chart {namespace}/{release}"


def hooks_entry(release: str, namespace: str, event: str) -> str:
    """In the vault: the hooks of a delete event, until they have run."""
    return f"{event} hooks {namespace}/{release}"


class Adoption(Struct):
    """A release of the same name that Helm keeps."""

    installed: bool
    same: bool
    """The chart renders just what Helm has deployed."""
    left: list[str]
    """Its objects that the chart no longer has."""


class Phases(Struct):
    release: str
    namespace: str
    revision: str
    """Changes when the chart's objects or hooks do."""
    hooks: list[Manifest]
    adoption: Adoption | None = None

    def bodies(self) -> tuple[Manifest, Manifest]:
        """Of the two resources. The first also brings the delete hooks."""
        return self._body("pre", "pre-delete", "post-delete"), self._body("post")

    def _body(self, time: Time, *more: str) -> Manifest:
        wanted = {
            id(hook) for event in (f"{time}-install", f"{time}-upgrade", *more) for hook in hooks_for(event, self.hooks)
        }
        key = hooks_key(self.release, self.namespace, "", time)
        head = {
            "apiVersion": "helm.sh/v1",
            "kind": key.kind,
            "metadata": {"name": key.name, "namespace": key.namespace},
        }
        own = msgspec.structs.replace(self, hooks=[hook for hook in self.hooks if id(hook) in wanted])
        return head | dict(msgspec.to_builtins(own))


class Progress(Struct, omit_defaults=True):
    """The `data` of a record. The `post` one speaks for the whole chart."""

    installed: bool = False
    revision: str = ""
    """The last that got to its end; empty while a run is under way, and after one that failed."""
    retiring: bool = False
    """Helm's record of the release is yet to be deleted."""
    left: list[tuple[str, str, str, str]] = []
    """Hook objects that may exist: apiVersion, kind, namespace and name."""

    @staticmethod
    def of(record: Record | None) -> "Progress":
        return msgspec.convert(record.data if record else {}, Progress)

    def write(self, record: Record) -> None:
        record.data = msgspec.json.decode(msgspec.json.encode(self))
