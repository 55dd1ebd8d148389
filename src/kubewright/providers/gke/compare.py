"""What must be done to make a live cluster or pool what the program says. No I/O."""

from msgspec import UNSET, Struct

from kubewright.graph.diff import Difference, differences
from kubewright.graph.values import Json, Manifest, dig
from kubewright.providers.gke.edits import Edit, edits_for
from kubewright.providers.gke.equivalence import is_added_by_gke, is_inconclusive, is_unset, matches
from kubewright.providers.gke.inputs import Leaf
from kubewright.providers.gke.wanted import FieldDigests, Wanted, live_digest


class Comparison(Struct):
    diff: list[Difference] = []
    differing: list[Leaf] = []
    """Every field of the diff. Each is also in an edit or in one of the next three lists."""
    edits: list[Edit] = []
    replace: list[Leaf] = []
    """The changed fields that need a replacement."""
    not_taken: list[Leaf] = []
    """The fields that GKE gave another value at creation, and would again after a replacement."""
    unsupported: list[Leaf] = []
    """The changed fields that no call is known to change."""
    released: list[str] = []
    """The fields that the program no longer declares, and that keep their value."""


def compare(wanted: Wanted, live: Manifest, recorded: FieldDigests | None) -> Comparison:
    """`recorded` is None for what the stack has never finished writing."""
    result = Comparison()
    changed: dict[str, list[Leaf]] = {}
    for leaf in dict.fromkeys([*wanted.values, *(tuple(name.split(".")) for name in recorded or ())]):
        value, actual = wanted.value(leaf, live), dig(live, *leaf)
        if matches(leaf, value, actual) or value == actual:
            continue
        path = wanted.rule_path(leaf)
        rule = wanted.rules.get(path or "")
        if leaf not in wanted.values and not (rule and rule.resets):
            result.released.append(".".join(leaf))
            continue
        last_declared, last_answer = (recorded or {}).get(".".join(leaf), (None, None))
        is_unedited = last_declared == wanted.digest(leaf)
        if is_inconclusive(leaf, value, actual) and (recorded is None or is_unedited):
            continue
        if isinstance(value, str) and is_unset(value) and not (rule and (rule.method or rule.resets)):
            continue  # An empty value leaves the choice to GKE.

        was_not_taken = is_unedited and last_answer == live_digest(live, leaf)
        drift = "another client" if is_unedited and last_declared and not was_not_taken else None
        result.diff += [field._replace(drift=drift) for field in differences(*_as_shown(actual, value), leaf, leaf)]
        result.differing.append(leaf)
        if (rule and not rule.method) or wanted.asks_for_replacement(leaf):
            (result.not_taken if was_not_taken else result.replace).append(leaf)
        elif path and rule and not (rule.one_way and _turns_off(actual, value)):
            changed.setdefault(path, []).append(leaf)
        else:
            result.unsupported.append(leaf)
    result.edits = edits_for(wanted, changed)
    return result


def _turns_off(actual: Json, value: Json) -> bool:
    return bool(set(actual) - set(value or ())) if isinstance(actual, list) else bool(actual and not value)


def _as_shown(actual: Json, value: Json) -> tuple[Json, Json]:
    """Return both sides as the plan shows them, without the keys that GKE adds."""
    if isinstance(actual, dict):
        value = value or {}
        actual = {key: item for key, item in actual.items() if key in value or not is_added_by_gke(key)}
    return UNSET if actual is None else actual, UNSET if value is None else value
