"""How the vault holds a generated value."""

import msgspec
from msgspec import Struct

from kubewright.graph.identity import Key
from kubewright.graph.values import Manifest
from kubewright.state.vault import Vault


class Entry(Struct, frozen=True, omit_defaults=True):
    """Each value is a resource's whole body: its inputs, its outputs, and these two fields.

    `id` is random. It changes when the value is drawn anew, but not when it is renewed or renamed.
    `replaces` is the `id` of the value that it was drawn to replace.
    """

    current: Manifest
    withdrawn: tuple[Manifest, ...] = ()
    """Values that were rolled back. A database may still hold one, so the same inputs get that value again."""

    def succeeded_by(self, body: Manifest) -> "Entry":
        if body["id"] == self.current["id"]:
            return Entry(body, self.withdrawn)
        others = tuple(value for value in self.withdrawn if value["id"] != body["id"])
        if not is_successor(body, self.current):
            return Entry(body, (*others, self.current))
        was_withdrawn = others != self.withdrawn
        return Entry(body, others if was_withdrawn else ())


def is_successor(body: Manifest, current: Manifest) -> bool:
    """Whether a value was drawn to replace the current one, rather than brought back from an earlier revision."""
    return bool(body["replaces"] == current["id"])


def read(vault: Vault, key: Key) -> Entry | None:
    entry: Entry | None = msgspec.convert(vault.get(_name(key)), Entry | None)
    return entry


def write(vault: Vault, key: Key, entry: Entry) -> None:
    vault.put(_name(key), msgspec.to_builtins(entry))


def drop(vault: Vault, key: Key) -> None:
    vault.drop(_name(key))


def _name(key: Key) -> str:
    return f"generated {key.kind}/{key.name}"
