"""Declarative transforms. Each selects objects with `match`, and then applies `set`, `drop` or `options` to them."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from msgspec import Struct

from kubewright.graph import fieldpath
from kubewright.graph.errors import KubewrightError
from kubewright.graph.fieldpath import FieldPath
from kubewright.graph.nodes import Options
from kubewright.graph.values import Json, Manifest, Value, dig
from kubewright.hosts.yaml.evaluation import is_known
from kubewright.project.fields import unknown_name_error

_KEYS = {"match": dict, "set": dict, "drop": bool, "options": dict}


class TransformRule(Struct, frozen=True):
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
        current = vars(options)
        added = {
            name: current[name] + value if isinstance(value, tuple) else value for name, value in self.options.items()
        }
        return manifest, replace(options, **added)


def read_transform(raw: Value, read_options: Callable[[dict[str, Value]], dict[str, Any]]) -> TransformRule:
    if not isinstance(raw, dict):
        raise KubewrightError("takes a list of mappings with match, and set, drop or options")
    for key, value in raw.items():
        if key not in _KEYS:
            raise unknown_name_error("key", key, _KEYS, None)
        if not isinstance(value, _KEYS[key]) or (key == "match" and not is_known(value)):
            raise KubewrightError(
                f"{key} must be {'true or false' if key == 'drop' else 'a mapping'}, known before the run"
            )
    match, changes = (
        [(fieldpath.parse(path), value) for path, value in raw.get(key, {}).items()] for key in ("match", "set")
    )
    options = read_options(raw.get("options", {}))
    if options.keys() & {"parent", "transforms", "secret_outputs"}:
        raise KubewrightError("a transform cannot set parent, transforms or additionalSecretOutputs")
    return TransformRule(match, changes, raw.get("drop", False), options)


def _set(parent: Value, path: FieldPath, value: Value) -> None:
    """Set the value at `path`, or remove it if `value` is null.

    Missing mappings are created, but list items are not.
    """
    step, rest = path[0], path[1:]
    keys = [found_path[0] for found_path, _ in fieldpath.find(parent, (step,))]
    can_create = value is not None and all(isinstance(key, str) for key in path)
    if can_create and isinstance(parent, dict) and dig(parent, str(step)) is None:
        parent[step], keys = {}, [str(step)]
    for key in reversed(keys):
        if rest:
            _set(parent[key], rest, value)
        elif value is None:
            del parent[key]
        else:
            parent[key] = _copy_of(value)


def _copy_of(value: Value) -> Value:
    if isinstance(value, dict):
        return {key: _copy_of(item) for key, item in value.items()}
    return [_copy_of(item) for item in value] if isinstance(value, list) else value
