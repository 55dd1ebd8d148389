"""The program's side of a comparison, and the digests of it that state keeps."""

from collections.abc import Collection, Iterable
from hashlib import sha256
from itertools import takewhile

import msgspec
from msgspec import UNSET, Struct

from kubewright.graph.fieldpath import parse
from kubewright.graph.secrets import Shape
from kubewright.graph.values import Json, Manifest, dig, overlap
from kubewright.providers.gke.equivalence import VERSIONS, is_added_by_gke, is_initial_only
from kubewright.providers.gke.inputs import Leaf
from kubewright.providers.gke.rules import Rule

FieldDigests = dict[str, list[str]]
"""For each declared field: the digests of its value and of GKE's answer. A digest that is not kept is empty."""


class Wanted(Struct):
    """The declared fields of a cluster or pool, with the options that affect how they are compared."""

    values: dict[Leaf, Json]
    rules: dict[str, Rule]
    ignored: Collection[str] = ()
    replace_on: Collection[str] = ()
    secret: Collection[Shape] = ()

    def rule_path(self, leaf: Leaf) -> str | None:
        """Return the longest prefix of the field's path that has a rule."""
        paths = (".".join(leaf[:length]) for length in range(len(leaf), 0, -1))
        return next((path for path in paths if path in self.rules), None)

    def value(self, leaf: Leaf, live: Manifest) -> Json:
        """Return the declared value, with the live value wherever changes are ignored."""
        value, actual = self.values.get(leaf), dig(live, *leaf)
        for path in map(_field_names, self.ignored):
            if path[: len(leaf)] == leaf and len(path) > len(leaf) and isinstance(value, dict):
                ignored_key = path[len(leaf)]
                value = {key: item for key, item in value.items() if key != ignored_key}
                if ignored_key in (actual or ()):
                    value[ignored_key] = actual[ignored_key]
            elif overlap(path, leaf):
                return actual
        return value

    def asks_for_replacement(self, leaf: Leaf) -> bool:
        return any(overlap(_field_names(path), leaf) for path in self.replace_on)

    def is_secret(self, leaf: Leaf) -> bool:
        return any(overlap(shape, leaf) for shape in self.secret)

    def digest(self, leaf: Leaf) -> str:
        """A secret gets no digest, because there is no vault here to key it."""
        return "" if self.is_secret(leaf) else _digest(self.values.get(leaf))

    def digests(self, live: Manifest) -> FieldDigests:
        """Return what to record once `live` is GKE's answer to these values."""
        digests = {}
        for leaf, value in self.values.items():
            is_ignored = any(overlap(_field_names(path), leaf) for path in self.ignored)
            may_change = is_ignored or leaf in VERSIONS or is_initial_only(leaf, value)
            answer = "" if may_change or self.is_secret(leaf) else live_digest(live, leaf)
            digests[".".join(leaf)] = [self.digest(leaf), answer]
        return digests


def drifted(recorded: FieldDigests, live: Manifest) -> list[str]:
    """Return the fields whose live value has changed since it was recorded."""
    return [
        name
        for name, (_, answer) in recorded.items()
        if answer and live_digest(live, name.split(".")) not in ("", answer)
    ]


def live_digest(live: Manifest, leaf: Iterable[str]) -> str:
    value = dig(live, *leaf)
    if isinstance(value, dict):
        value = {key: item for key, item in value.items() if not is_added_by_gke(key)}
    return _digest(value)


def _digest(value: Json) -> str:
    return "" if value is UNSET else sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:12]


def _field_names(path: str) -> Leaf:
    """Return the names of a field path, up to its first index or wildcard."""
    return tuple(map(str, takewhile(lambda step: isinstance(step, str), parse(path))))
