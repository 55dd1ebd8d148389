"""Transforms without code: which objects to `match`, and what to `set`, or to `drop` them, or their `options`."""

import copy
from collections.abc import Callable
from typing import Any

from msgspec import Struct, structs

from kubewright.graph import fieldpath
from kubewright.graph.errors import KubewrightError
from kubewright.graph.fieldpath import FieldPath
from kubewright.graph.nodes import Options
from kubewright.graph.values import Json, Manifest, Value, dig
from kubewright.hosts.yaml.evaluation import is_known
from kubewright.project.fields import unknown

_KEYS = {"match": dict, "set": dict, "drop": bool, "options": dict}


class Rule(Struct, frozen=True):
    match: list[tuple[FieldPath, Json]]
    changes: list[tuple[FieldPath, Value]]
    drop: bool
    options: dict[str, Any]

    def __call__(self, manifest: Manifest, options: Options) -> tuple[Value, Options] | None:
        if not all(wanted in (found for _, found in fieldpath.find(manifest, path)) for path, wanted in self.match):
            return manifest, options
        if self.drop:
            return None
        manifest = copy.deepcopy(manifest)
        for path, value in self.changes:
            _set(manifest, path, value)
        own = structs.asdict(options)
        added = {name: own[name] + new if isinstance(new, tuple) else new for name, new in self.options.items()}
        return manifest, structs.replace(options, **added)


def read_transform(written: Value, read_options: Callable[[dict[str, Value]], dict[str, Any]]) -> Rule:
    if not isinstance(written, dict):
        raise KubewrightError("takes a list of mappings with match, and set, drop or options")
    for key, value in written.items():
        if key not in _KEYS:
            raise unknown("key", key, _KEYS, None)
        if not isinstance(value, _KEYS[key]) or (key == "match" and not is_known(value)):
            raise KubewrightError(
                f"{key} must be {'true or false' if key == 'drop' else 'a mapping'}, known before the run"
            )
    match, changes = (
        [(fieldpath.parse(path), value) for path, value in written.get(key, {}).items()] for key in ("match", "set")
    )
    options = read_options(written.get("options", {}))
    if options.keys() & {"parent", "transforms", "secret_outputs"}:
        raise KubewrightError("a transform cannot set parent, transforms or additionalSecretOutputs")
    return Rule(match, changes, written.get("drop", False), options)


def _set(parent: Value, path: FieldPath, value: Value) -> None:
    """Null removes. Mappings on the way are made where they are missing; items of lists are not."""
    step, rest = path[0], path[1:]
    places = [at[0] for at, _ in fieldpath.find(parent, (step,))]
    can_be_made = value is not None and all(isinstance(one, str) for one in path)
    if can_be_made and isinstance(parent, dict) and dig(parent, str(step)) is None:
        parent[step], places = {}, [str(step)]
    for place in reversed(places):
        if rest:
            _set(parent[place], rest, value)
        elif value is None:
            del parent[place]
        else:
            parent[place] = _copy_of(value)


def _copy_of(value: Value) -> Value:
    if isinstance(value, dict):
        return {key: _copy_of(item) for key, item in value.items()}
    return [_copy_of(item) for item in value] if isinstance(value, list) else value
