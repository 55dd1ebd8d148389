"""Checks and converts values that are declared with a type: a program's `config` and a component's `inputs`."""

import re
from contextlib import suppress
from functools import partial

import msgspec

from kubewright.graph.errors import KubewrightError
from kubewright.graph.functions import concat
from kubewright.graph.nodes import Invocation
from kubewright.graph.values import Json, Secret, SecretConfig, Value
from kubewright.hosts.yaml.evaluation import call
from kubewright.manifest.lines import Located
from kubewright.manifest.scalars import int_if_whole
from kubewright.project.fields import check_keys, field, unknown_name_error

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "number": (int, float),
    "integer": (int,),
    "int": (int,),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}
_KEYS = ("type", "name", "default", "value", "secret", "items", "description")


def read_config(file: Located, invocation: Invocation) -> dict[str, Value]:
    """Return every setting of the stack. Those that the program declares are checked and converted."""
    given: dict[str, Value] = invocation.config | {name: SecretConfig(name) for name in invocation.secret_names}
    config = dict(given)
    for section in ("configuration", "config"):
        declared = field(file, file.value, section, dict)
        for key in declared:
            name = key.removeprefix(f"{invocation.project}:")
            entry = read_declaration(file, declared, key)
            setting = field(file, entry, "name", str) or name
            value = given.get(setting, entry.get("value", entry.get("default")))
            if value is None:
                command = f"kubewright config set {setting} --stack {invocation.stack}"
                raise KubewrightError(
                    f"stack {invocation.stack} has no value for the setting {setting}",
                    remedy=f"Run `{command} {'--env VARIABLE' if entry.get('secret') else 'VALUE'}`.",
                    source=file.source_of(declared, key),
                )
            config[name] = convert_to_declared_type(file, declared, key, value)
    return config


def read_declaration(file: Located, declared: dict[str, Json], key: str) -> dict[str, Json]:
    entry = declared[key]
    if not isinstance(entry, dict):
        return {} if entry is None else {"default": entry}
    check_keys(file, entry, _KEYS)
    return entry


def convert_to_declared_type(file: Located, declared: dict[str, Json], key: str, value: Value) -> Value:
    """Convert `value` to the type in `declared[key]`. If there is no `type`, the default's type is used."""
    entry = read_declaration(file, declared, key)
    default_type = type(entry.get("default"))
    implied = next((name for name, types in _TYPES.items() if default_type in types), None)
    if type_names := _type_names(file, entry) or ([implied] if implied else []):
        value = call(partial(_convert, type_names), [value], key, file.source_of(declared, key))
    return Secret(value) if field(file, entry, "secret", bool) else value


def _type_names(file: Located, entry: dict[str, Json]) -> list[str]:
    """Split a declared type into its names, outermost first: `List<String>` gives ["array", "string"]."""
    if not (raw := field(file, entry, "type", str)):
        return []
    names = ["array" if name == "list" else name for name in re.split("<", raw.lower().rstrip(">"))]
    if not set(names) <= _TYPES.keys():
        raise unknown_name_error("type", raw, _TYPES, file.source_of(entry, "type"))
    return names + _type_names(file, field(file, entry, "items", dict))


def _convert(type_names: list[str], value: Json) -> Json:
    """Check a value's type. Text is parsed first, because Pulumi's stack files and all secrets store values as text."""
    wanted, *item_types = type_names
    if wanted == "string":
        value = concat(value) if isinstance(value, int) else value
    elif isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = msgspec.json.decode(value)
    if wanted != "string" and isinstance(value, float):
        value = int_if_whole(value)
    if type(value) not in _TYPES[wanted]:
        remedy = "Put the value in quotes." if wanted == "string" and isinstance(value, float) else None
        raise KubewrightError(f"the value is not of type {wanted}", remedy=remedy)
    return [_convert(item_types, item) for item in value] if item_types and isinstance(value, list) else value
