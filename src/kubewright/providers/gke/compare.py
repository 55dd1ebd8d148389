"""What must be done to make a live cluster or pool what the program says. No I/O."""

from collections.abc import Collection, Iterable
from functools import reduce
from hashlib import sha256
from itertools import takewhile

import msgspec
from msgspec import UNSET, Struct

from kubewright.graph.diff import Difference, differences
from kubewright.graph.fieldpath import parse
from kubewright.graph.secrets import Shape, mask
from kubewright.graph.values import Json, Manifest, dig
from kubewright.providers.gke.equivalence import VERSIONS, is_added, is_start_only, is_unset, matches
from kubewright.providers.gke.inputs import Leaf
from kubewright.providers.gke.rules import CARRIED, Call, Rule

Memory = dict[str, list[str]]
"""For each field that the program gave: digests of its value and of GKE's answer, each empty if it is not kept."""


class Wanted(Struct):
    """The program's side of a comparison."""

    values: dict[Leaf, Json]
    rules: dict[str, Rule]
    ignored: Collection[str] = ()
    replace_on: Collection[str] = ()
    secret: Collection[Shape] = ()

    def rule_path(self, leaf: Leaf) -> str | None:
        paths = (".".join(leaf[:length]) for length in range(len(leaf), 0, -1))
        return next((path for path in paths if path in self.rules), None)

    def value(self, leaf: Leaf, live: Manifest) -> Json:
        """With the live value wherever changes are ignored."""
        value, held = self.values.get(leaf), dig(live, *leaf)
        for path in map(_names, self.ignored):
            if path[: len(leaf)] == leaf and len(path) > len(leaf) and isinstance(value, dict):
                key = path[len(leaf)]
                value = {k: v for k, v in value.items() if k != key} | ({key: held[key]} if key in (held or ()) else {})
            elif _overlap(path, leaf):
                return held
        return value

    def digest(self, leaf: Leaf, value: Json) -> str:
        """None is taken of a secret: a cluster has no vault that could key it."""
        return "" if any(_overlap(shape, leaf) for shape in self.secret) else _digest(value)

    def memory(self, live: Manifest) -> Memory:
        """What to record once `live` is GKE's answer to these values."""
        memory = {}
        for leaf, value in self.values.items():
            moves = (
                leaf in VERSIONS or is_start_only(leaf, value) or any(_overlap(_names(p), leaf) for p in self.ignored)
            )
            memory[".".join(leaf)] = [self.digest(leaf, value), "" if moves else self.digest(leaf, _held(live, leaf))]
        return memory


def drifted(memory: Memory, live: Manifest) -> list[str]:
    """The fields that are no longer as they were last seen."""
    now = {name: _digest(_held(live, name.split("."))) for name in memory}
    return [name for name, (_, seen) in memory.items() if seen and now[name] not in ("", seen)]


class Edit(Struct):
    """One call."""

    paths: list[str]
    """Of its rules."""
    changed: list[Leaf]

    def call(self, wanted: Wanted, live: Manifest, writable: Manifest) -> Call | None:
        """None if `live` needs it no more. `writable` is `live` without outputs, and fills in what is not given."""
        if all(matches(leaf, wanted.value(leaf, live), dig(live, *leaf)) for leaf in self.changed):
            return None
        method = str(wanted.rules[self.paths[0]].method)
        layers: list[Manifest] = [{"name": live["fullName"]}]
        layers += [_nested(to.split("."), dig(live, *at.split("."))) for to, at in CARRIED.get(method, {}).items()]
        for path in self.paths:
            rule, at = wanted.rules[path], tuple(path.split("."))
            field, held = rule.field.split("."), dig(writable, *at)
            layers.append(_nested(field, type(held)() if rule.resets and held is not None else held))
            for leaf in (leaf for leaf in wanted.values if leaf[: len(at)] == at):
                value = wanted.value(leaf, live)
                if method == "set_labels":  # It replaces them all, the stack's own and Google's too.
                    value = {key: item for key, item in (held or {}).items() if is_added(key)} | (value or {})
                layers.append(_nested([*field, *leaf[len(at) :]], value))
        return Call(method, layers)


class Comparison(Struct):
    diff: list[Difference] = []
    edits: list[Edit] = []
    replace: list[str] = []
    """The fields that cannot be updated."""
    unknown: list[Leaf] = []
    """The changed fields that no rule covers."""
    released: list[str] = []
    """The fields that the program has stopped giving, and that stay as they are."""
    respelled: list[str] = []
    """The fields of which GKE made something else."""


def compare(wanted: Wanted, live: Manifest, memory: Memory | None) -> Comparison:
    """`memory` is None for what the stack has never finished writing."""
    result = Comparison()
    changed: dict[str, list[Leaf]] = {}
    for leaf in dict.fromkeys([*wanted.values, *(tuple(name.split(".")) for name in memory or ())]):
        name, path, value, held = ".".join(leaf), wanted.rule_path(leaf), wanted.value(leaf, live), dig(live, *leaf)
        rule = wanted.rules.get(path or "")
        given, seen = (memory or {}).get(name, (None, None))
        unedited = given == wanted.digest(leaf, wanted.values.get(leaf))
        if matches(leaf, value, held) or value == held:
            continue
        if leaf not in wanted.values and not (rule and rule.resets):
            result.released.append(name)
        elif (held is UNSET or is_start_only(leaf, value)) and (memory is None or unedited):
            continue
        elif unedited and seen == _digest(_held(live, leaf)):
            result.respelled.append(f"{name} as {msgspec.json.encode(mask(held, wanted.secret, leaf)).decode()}")
        elif isinstance(value, str) and is_unset(value) and not (rule and (rule.method or rule.resets)):
            continue  # It leaves the choice to GKE.
        else:
            drift = "another client" if unedited and given else None
            result.diff += [field._replace(drift=drift) for field in differences(*_sides(held, value), leaf, leaf)]
            if (rule and not rule.method) or any(_overlap(_names(one), leaf) for one in wanted.replace_on):
                result.replace.append(name)
            elif path:
                changed.setdefault(path, []).append(leaf)
            else:
                result.unknown.append(leaf)
    result.edits = _edits(wanted, changed)
    return result


def _edits(wanted: Wanted, changed: dict[str, list[Leaf]]) -> list[Edit]:
    edits: dict[str, Edit] = {}
    # A network policy needs its add-on: it is turned on after that, and off before.
    first = [] if wanted.values.get(("networkPolicy", "enabled")) else ["networkPolicy"]
    for path in (path for path in dict.fromkeys([*first, *wanted.rules]) if path in changed):
        edit = edits.setdefault("" if wanted.rules[path].together else path, Edit([], []))
        edit.paths.append(path)
        edit.changed += changed[path]
    return list(edits.values())


def _sides(held: Json, value: Json) -> tuple[Json, Json]:
    """As the plan shows them: without the keys that GKE adds."""
    if isinstance(held, dict):
        value = value or {}
        held = {key: item for key, item in held.items() if key in value or not is_added(key)}
    return UNSET if held is None else held, UNSET if value is None else value


def _held(live: Manifest, leaf: Iterable[str]) -> Json:
    value = dig(live, *leaf)
    return {key: item for key, item in value.items() if not is_added(key)} if isinstance(value, dict) else value


def _digest(value: Json) -> str:
    return "" if value is UNSET else sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:12]


def _names(path: str) -> Leaf:
    """A field path, as far as it goes by names."""
    return tuple(map(str, takewhile(lambda step: isinstance(step, str), parse(path))))


def _overlap(one: Leaf, other: Leaf) -> bool:
    return one[: len(other)] == other[: len(one)]


def _nested(path: Iterable[str], value: Json) -> Manifest:
    return {} if value is None else reduce(lambda inner, name: {name: inner}, reversed(list(path)), value)
