"""Checks and converts values that are declared with a type: a program's `config` and a component's `inputs`."""

import re
from functools import partial

from kubewright.graph.config import Readings, readings
from kubewright.graph.errors import KubewrightError
from kubewright.graph.nodes import Invocation
from kubewright.graph.values import Json, Secret, SecretConfig, Value
from kubewright.hosts.yaml.evaluation import call
from kubewright.manifest.lines import Located
from kubewright.manifest.scalars import int_if_whole
from kubewright.project.fields import check_keys, field, read_defaults, unknown_name_error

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
    config = {name: _with_text(readings(setting)[0], setting) for name, setting in given.items()}
    for section in ("configuration", "config"):
        declared = field(file, file.value, section, dict)
        defaults = read_defaults(invocation.directory / file.source.file, section)
        for key in declared:
            name = key.removeprefix(f"{invocation.project}:")
            entry = read_declaration(file, declared, key)
            setting = field(file, entry, "name", str) or name
            value = given.get(setting, defaults.get(key))
            if value is None:
                command = f"kubewright config set {setting} --stack {invocation.stack}"
                raise KubewrightError(
                    f"stack {invocation.stack} has no value for the setting {setting}",
                    remedy=f"Run `{command} {'--env VARIABLE' if entry.get('secret') else 'VALUE'}`.",
                    source=file.source_of(declared, key),
                )
            converted = convert_to_declared_type(file, declared, key, value)
            config[name] = converted if "type" in entry else _with_text(converted, value)
    return config


def _with_text(value: Value, setting: Value) -> Value:
    """A number with no declared type goes into a longer text as it was typed, so `web:${tag}` can give `web:1.10`."""
    texts = [reading for reading in readings(setting) if isinstance(reading, str)]
    return Readings((value, texts[0])) if texts and isinstance(value, int | float) else value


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
    else:
        value = readings(value)[0]
    return Secret(value) if field(file, entry, "secret", bool) else value


def _type_names(file: Located, entry: dict[str, Json]) -> list[str]:
    """Split a declared type into its names, outermost first: `List<String>` gives ["array", "string"]."""
    if not (raw := field(file, entry, "type", str)):
        return []
    names = ["array" if name == "list" else name for name in re.split("<", raw.lower().rstrip(">"))]
    if not set(names) <= _TYPES.keys():
        raise unknown_name_error("type", raw, _TYPES, file.source_of(entry, "type"))
    return names + _type_names(file, field(file, entry, "items", dict))


def _convert(type_names: list[str], setting: Json) -> Json:
    for reading in readings(setting):
        if _has_type(type_names, reading):
            return _with_whole_numbers(type_names, reading)
    is_float = type_names == ["string"] and isinstance(setting, float)
    message = f"the value is not of type {' of '.join(type_names)}"
    raise KubewrightError(message, remedy="Put the value in quotes." if is_float else None)


def _has_type(type_names: list[str], value: Json) -> bool:
    wanted, *item_types = type_names
    if type(int_if_whole(value) if isinstance(value, float) else value) not in _TYPES[wanted]:
        return False
    return not (item_types and isinstance(value, list)) or all(_has_type(item_types, item) for item in value)


def _with_whole_numbers(type_names: list[str], value: Json) -> Json:
    """Turn a declared number such as 3.0 into an integer."""
    if type_names[1:] and isinstance(value, list):
        return [_with_whole_numbers(type_names[1:], item) for item in value]
    return int_if_whole(value) if isinstance(value, float) else value
