"""Validates the mappings of project files and YAML programs. Errors name the line, and never show a value."""

from collections.abc import Collection
from pathlib import Path

from kubewright.graph.config import written_as
from kubewright.graph.errors import KubewrightError, Source, did_you_mean, raise_all
from kubewright.graph.values import Json
from kubewright.manifest.documents import read_as_typed, read_program_yaml
from kubewright.manifest.lines import Located
from kubewright.manifest.sources import read_location

_TYPE_NAMES = {str: "text", bool: "true or false", dict: "a mapping", list: "a list"}
_parsed: dict[tuple[str, bytes], Located] = {}


def read_mapping_file(file: Path) -> Located:
    """Read a YAML file that holds a mapping.

    The result is cached, because the project file is read again when it is also the program. Callers must not change
    it.
    """
    data = read_location(file.name, file.parent)
    if (file.name, data) not in _parsed:
        located = read_program_yaml(data, file.name)
        if not isinstance(located.value, dict | None):
            raise KubewrightError("must be a mapping of keys to values", source=located.source)
        _parsed[file.name, data] = Located(located.value or {}, located.source, located.lines)
    return _parsed[file.name, data]


def read_settings(file: Path) -> dict[str, Json]:
    """Return the `config` of a stack file. Its numbers and booleans remember how they were typed."""
    return {name: written_as(value, text) for name, value, text in _values_and_texts(file, "config")}


def read_defaults(file: Path, section: str = "config") -> dict[str, Json]:
    """Return the defaults that a project declares. Each entry is a value, or a mapping with `value` or `default`."""
    return {
        name: written_as(_default_of(declaration), _default_of(text))
        for name, declaration, text in _values_and_texts(file, section)
        if _default_of(declaration) is not None
    }


def _values_and_texts(file: Path, section: str) -> list[tuple[str, Json, Json]]:
    located = read_mapping_file(file)
    texts = values = field(located, located.value, section, dict)
    if not all(isinstance(value, str) for value in values.values()):
        texts = read_as_typed(read_location(file.name, file.parent), file.name)[section]
    return [(name, value, texts[name]) for name, value in values.items()]


def _default_of(declaration: Json) -> Json:
    return declaration.get("value", declaration.get("default")) if isinstance(declaration, dict) else declaration


def check_keys(file: Located, mapping: dict[str, Json], known: Collection[str], what: str = "key") -> None:
    raise_all(
        [unknown_name_error(what, key, known, file.source_of(mapping, key)) for key in mapping if key not in known]
    )


def unknown_name_error(what: str, word: str, known: Collection[str], source: Source | None) -> KubewrightError:
    listing = f"Known here: {', '.join(sorted(known))}." if 0 < len(known) <= 12 else None
    return KubewrightError(f"unknown {what} {word!r}", remedy=did_you_mean(word, known) or listing, source=source)


def field(file: Located, mapping: dict[str, Json], key: str, expected: type) -> Json:
    """Return the value under `key`, checked for its type. A missing value gives an empty list or mapping, or None."""
    value = mapping.get(key)
    if value is None:
        return expected() if expected in (dict, list) else None
    if not isinstance(value, expected):
        remedy = "Put it in quotes." if expected is str and isinstance(value, int | float) else None
        message = f"{key} must be {_TYPE_NAMES[expected]}"
        raise KubewrightError(message, remedy=remedy, source=file.source_of(mapping, key))
    return value
