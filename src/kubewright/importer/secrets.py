"""Replaces secret values with references to secret settings, so that no value is written to the program."""

from base64 import b64decode
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from kubewright.codegen.identifiers import NameAllocator, snake
from kubewright.graph import fieldpath
from kubewright.graph.fieldpath import FieldPath, Item
from kubewright.graph.identity import Key, key_of
from kubewright.graph.kinds import SECRET, is_built_in
from kubewright.graph.secrets import Redactor, Shape, shape_step, strings_in
from kubewright.graph.values import Json, Manifest, SecretConfig, Value
from kubewright.importer.found_object import FoundObject

_MIN_COPY_LENGTH = 8
"""Copies of a Secret's value are searched for from this length. A shorter one, such as `admin`, occurs by chance."""
_IDENTITY_FIELDS = ("apiVersion", "kind", "name", "namespace")
_REFERENCE_FIELDS = {"labels", "matchLabels", "selector", "image", "secretKeyRef", "configMapKeyRef"}
_FREE_TEXT_FIELDS = {
    "args",
    "command",
    "annotations",
    "data",
    "binaryData",
    "parameters",
    "options",
    "volumeAttributes",
}
"""Lists and maps whose items may be any text."""


def texts_at(value: Json, shapes: Collection[Shape]) -> set[str]:
    """Return the strings in `value` that are at or below any of these paths."""
    return {text for shape, text in strings_in(value) if any(shape[: len(prefix)] == prefix for prefix in shapes)}


class Setting(NamedTuple):
    """The field that has a secret setting's value today."""

    key: Key
    path: str

    @property
    def is_readable(self) -> bool:
        """Whether runs may read it there. A workload's field that read itself would turn any drift into the program."""
        return self.key.group_kind in (SECRET, ("", "ConfigMap"))


class SecretExtractor:
    def __init__(self, found: Mapping[Key, FoundObject]) -> None:
        self.settings: dict[str, Setting] = {}
        self._names = NameAllocator()
        self._in_secrets = {
            text: Setting(key, fieldpath.spell(path))
            for key, found_object in found.items()
            for path, text in _data_texts(found_object.manifest)
            if len(text) >= _MIN_COPY_LENGTH
        }
        texts = {*self._in_secrets, *(text for found_object in found.values() for text in found_object.secrets)}
        names = " ".join({word for key in found for word in key})
        self._secret_values = Redactor()
        self._secret_values.add([text for text in texts if len(text) >= _MIN_COPY_LENGTH and text not in names])

    def replace_secrets(self, key: Key, manifest: Manifest, found: FoundObject) -> Manifest:
        """Return the manifest with references to secret settings in place of its secrets."""
        if key.group_kind == SECRET:
            manifest = _with_string_data(manifest)
        elif not (found.secrets or found.secret_parts or self._secret_values.shapes_in(manifest)):
            return manifest

        def is_secret(text: str, path: FieldPath, shape: Shape) -> bool:
            if key.group_kind == SECRET and path[0] in ("data", "stringData"):
                return True
            if path[0] != "data" and path[-1] in _IDENTITY_FIELDS:
                return False
            if path[0] != "data" and not _REFERENCE_FIELDS.isdisjoint(path):
                return shape in found.secret_parts or (text in found.secrets and not found.secret_parts)
            is_in_secret_part = any(shape[: len(part)] == part for part in found.secret_parts)
            is_marked = text in found.secrets or (is_in_secret_part and _is_free_text(key, shape))
            return is_marked or self._secret_values.finds(text)

        def walk(value: Json, path: FieldPath, shape: Shape) -> Value:
            if isinstance(value, dict):
                return {name: walk(item, (*path, name), (*shape, name)) for name, item in value.items()}
            if isinstance(value, list):
                items = zip(_steps(value), value, strict=True)
                return [walk(item, (*path, step), (*shape, shape_step(item))) for step, item in items]
            # Blank text stays in the program, because a secret setting may not be blank.
            if isinstance(value, str) and value.strip() and is_secret(value, path, shape):
                return self._setting(key, path, value)
            return value

        result: Manifest = walk(manifest, (), ())
        return result

    def _setting(self, key: Key, path: FieldPath, text: str) -> SecretConfig:
        parent_step = path[-2:][0]
        last = parent_step.fields[0][1] if isinstance(parent_step, Item) else path[-1]
        last = f"{parent_step} {last}" if isinstance(last, int) else last
        name, setting = self._names.claim(snake(f"{key.name} {last}")), Setting(key, fieldpath.spell(path))
        self.settings[name] = setting if setting.is_readable else self._in_secrets.get(text, setting)
        return SecretConfig(name)


def _is_free_text(key: Key, shape: Shape) -> bool:
    """Whether a field can hold a secret. In built-in kinds, all others are names, paths, quantities and keywords."""
    is_variable = shape[-1] == "value" and shape[-3:-2] in (("env",), ("httpHeaders",))
    return not is_built_in(key.group) or is_variable or not _FREE_TEXT_FIELDS.isdisjoint(shape[-2:-1])


def _steps(items: list[Json]) -> list[int | Item]:
    """Return a path step for each item. Names are preferred to indexes, so that the path survives reordering."""
    names = list(map(shape_step, items))
    if len(set(names)) == len(names) and not any(set(name) & set("*,]") for name in names):
        return [Item((("name", name),)) for name in names]
    return list(range(len(items)))


def _data_texts(manifest: Manifest) -> Iterator[tuple[Shape, str]]:
    if key_of(manifest).group_kind == SECRET:
        secret = _with_string_data(manifest)
        yield from strings_in({field: secret.get(field) for field in ("data", "stringData")})


def _with_string_data(secret: Manifest) -> Manifest:
    """Move a Secret's text to stringData, so that a setting holds the value itself. Binary data stays in base64."""
    data, texts = secret.get("data") or {}, secret.get("stringData") or {}
    if not (isinstance(data, dict) and isinstance(texts, dict)):
        return secret
    decoded = {name: text for name, value in data.items() if (text := _text(value)) is not None}
    texts = decoded | {name: "" if value is None else str(value) for name, value in texts.items()}
    parts = {"data": {name: value for name, value in data.items() if name not in texts}, "stringData": texts}
    return {field: value for field, value in (secret | parts).items() if value or field not in parts}


def _text(encoded: Json) -> str | None:
    try:
        text = b64decode(encoded).decode()
    except (TypeError, ValueError):
        return None
    return None if "\0" in text else text
