"""Turning changed fields into GKE's update calls. No I/O."""

from collections.abc import Iterable, Iterator
from functools import reduce

from msgspec import Struct

from kubewright.graph.values import Json, Manifest, dig
from kubewright.providers.gke.equivalence import is_added_by_gke, matches
from kubewright.providers.gke.inputs import Leaf
from kubewright.providers.gke.rules import REPEATED, ApiCall, ListUpdate
from kubewright.providers.gke.wanted import Wanted


class Edit(Struct):
    """One update call."""

    rule_paths: list[str]
    changed: list[Leaf]
    only_adds: bool = False
    """It is the first of the two calls for a list that cannot gain and lose items at once."""

    def call(self, wanted: Wanted, live: Manifest, writable: Manifest) -> ApiCall | None:
        """Return None if `live` no longer needs it. `writable` is `live` without outputs."""
        if all(matches(leaf, self._value(wanted, leaf, live), dig(live, *leaf)) for leaf in self.changed):
            return None
        rule = wanted.rules[self.rule_paths[0]]
        assert rule.method
        repeated = REPEATED.get(rule.method, {}) | rule.repeats
        layers: list[Manifest] = [{"name": live["fullName"]}]
        layers += [_nested(field.split("."), dig(live, *source.split("."))) for field, source in repeated.items()]
        for path in self.rule_paths:
            layers += self._layers(path, wanted, live, writable)
        return ApiCall(rule.method, layers)

    def _value(self, wanted: Wanted, leaf: Leaf, live: Manifest) -> Json:
        value = wanted.value(leaf, live)
        return sorted({*(dig(live, *leaf) or ()), *(value or ())}) if self.only_adds else value

    def _layers(self, path: str, wanted: Wanted, live: Manifest, writable: Manifest) -> Iterator[Manifest]:
        """The live setting comes first, so that the parts of it that the program does not declare are kept."""
        rule, setting = wanted.rules[path], tuple(path.split("."))
        field, actual = rule.field.split("."), dig(writable, *setting)
        if rule.list_update is ListUpdate.DIFFERENCE:
            old, new = set(actual or ()), set(wanted.value(setting, live) or ())
            yield _nested(field, sorted(new - old) or None)
            yield _nested(rule.removal_field.split("."), sorted(old - new) or None)
            return
        yield _nested(field, type(actual)() if rule.resets and actual is not None else actual)
        for leaf in (leaf for leaf in wanted.values if leaf[: len(setting)] == setting):
            value = self._value(wanted, leaf, live)
            if rule.method == "set_labels":  # It replaces them all, including the stack's own and Google's.
                value = {key: item for key, item in (actual or {}).items() if is_added_by_gke(key)} | (value or {})
            yield _nested([*field, *leaf[len(setting) :]], value)


def edits_for(wanted: Wanted, changed: dict[str, list[Leaf]]) -> list[Edit]:
    """Return the calls in the order of the rules. `changed` has the changed fields by the path of their rule."""
    edits: dict[str, Edit] = {}
    # A network policy needs its add-on: it is turned on after that, and off before.
    first = [] if wanted.values.get(("networkPolicy", "enabled")) else ["networkPolicy"]
    for path in (path for path in dict.fromkeys([*first, *wanted.rules]) if path in changed):
        rule = wanted.rules[path]
        if rule.list_update is ListUpdate.ADD_THEN_REMOVE:
            edits[f"additions to {path}"] = Edit([path], changed[path], only_adds=True)
        edit = edits.setdefault(rule.group or path, Edit([], []))
        edit.rule_paths.append(path)
        edit.changed += changed[path]
    return list(edits.values())


def _nested(path: Iterable[str], value: Json) -> Manifest:
    return {} if value is None else reduce(lambda inner, name: {name: inner}, reversed(list(path)), value)
