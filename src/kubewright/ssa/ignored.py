"""Ignored fields, which are set on creation and have their live values from then on."""

from base64 import b64decode
from collections.abc import Collection, Iterable
from copy import deepcopy

from kubewright.graph import fieldpath
from kubewright.graph.fieldpath import FieldPath, find
from kubewright.graph.identity import Key
from kubewright.graph.kinds import SECRET
from kubewright.graph.values import Manifest, Path, dig
from kubewright.ssa import managers
from kubewright.ssa.normalize import counterpart, delete_at, omit

REPLICAS = "spec.replicas"


def as_stored(key: Key, text: str) -> str:
    """The path of a field in the live object. What a Secret declares in `stringData` is stored in `data`."""
    first, *rest = fieldpath.parse(text)
    return fieldpath.spell(("data", *rest)) if (key.group_kind, first) == (SECRET, "stringData") else text


def spellings(key: Key, ignored: Iterable[str]) -> list[FieldPath]:
    """Every path under which a declaration may have one of these stored fields."""
    paths = [fieldpath.parse(text) for text in ignored]
    return paths + [("stringData", *path[1:]) for path in paths if (key.group_kind, path[0]) == (SECRET, "data")]


def with_string_data(key: Key, live: Manifest, declared: Manifest) -> Manifest:
    """A live Secret with the keys that its declaration has in `stringData` there too. Other objects are unchanged."""
    if key.group_kind != SECRET or not isinstance(names := declared.get("stringData"), dict):
        return live
    stored = live.get("data", {})
    texts = {name: b64decode(stored[name] or "").decode(errors="replace") for name in names if name in stored}
    return live | {"stringData": texts}


def with_live_values(key: Key, declared: Manifest, live: Manifest, ignored: Iterable[str]) -> Manifest:
    """Return a copy of a declaration in which the ignored fields have their live values."""
    manifest, live = deepcopy(declared), with_string_data(key, live, declared)
    for path in spellings(key, ignored):
        _copy_live_values(manifest, live, path)
    return manifest


def keep_live_values(manifest: Manifest, live: Manifest, ignored: Iterable[str], *own_managers: str) -> None:
    """Give the ignored fields of an update their live values. Leaving out a field that only we own would reset it."""
    for text in ignored:
        path = fieldpath.parse(text)
        if text == REPLICAS and set(managers.managers_of(live, path)) - set(own_managers):
            for place, _ in list(find(manifest, path)):
                delete_at(manifest, place)
            continue
        for place, value in find(live, path):
            if not set(own_managers).isdisjoint(managers.managers_of(live, place)):
                _add_if_missing(manifest, live, place, value)
        _copy_live_values(manifest, live, path)
        for place, _ in reversed(list(find(manifest, path))):
            if _is_left_to_others(live, counterpart(manifest, place, live), own_managers):
                omit(manifest, place)


def _is_left_to_others(live: Manifest, place: Path | None, own_managers: Collection[str]) -> bool:
    """Sending such a field would make us a second owner, and its next change a conflict."""
    if not place or not any(find(live, place)):
        return False
    holders, depth = managers.holders_of(live, place)
    return bool(holders) and set(holders).isdisjoint(own_managers) and depth == len(place)


def _add_if_missing(manifest: Manifest, live: Manifest, place: Path, value: object) -> None:
    """The maps above the field are added too, but not an item of a list that the manifest has dropped."""
    depth = max((index + 1 for index, step in enumerate(place) if isinstance(step, int)), default=0)
    item = counterpart(live, place[:depth], manifest)
    if item is None or depth == len(place):
        return
    parent = dig(manifest, *item)
    for name in place[depth:-1]:
        parent = parent.setdefault(name, {}) if isinstance(parent, dict) else None
    if isinstance(parent, dict):
        parent.setdefault(place[-1], value)


def _copy_live_values(manifest: Manifest, live: Manifest, path: FieldPath) -> None:
    for place, _ in reversed(list(find(manifest, path))):
        theirs = counterpart(manifest, place, live)
        live_values = [value for _, value in find(live, theirs)] if theirs else []
        if live_values:
            dig(manifest, *place[:-1])[place[-1]] = deepcopy(live_values[0])
        elif theirs or not any(isinstance(step, int) for step in place):
            delete_at(manifest, place)


def without_paths(manifest: Manifest, paths: Iterable[str]) -> Manifest:
    """Return a copy without these fields."""
    manifest = deepcopy(manifest)
    for text in paths:
        for place, _ in reversed(list(find(manifest, fieldpath.parse(text)))):
            delete_at(manifest, place)
    return manifest
