"""Replaces secret values with references to secret settings, so that no value is written to the program."""

from base64 import b64decode
from collections.abc import Collection, Iterator

from kubewright.codegen.identifiers import NameAllocator, snake
from kubewright.graph import fieldpath
from kubewright.graph.fieldpath import FieldPath, Item
from kubewright.graph.identity import Key, key_of
from kubewright.graph.kinds import SECRET
from kubewright.graph.secrets import Redactor, Shape, shape_step, strings_in
from kubewright.graph.values import Json, Manifest, SecretConfig, Value
from kubewright.importer.found_object import FoundObject

_MIN_COPY_LENGTH = 8
"""Copies of a Secret's value are searched for from this length. A shorter one, such as `admin`, occurs by chance."""
_IDENTITY_FIELDS = ("apiVersion", "kind", "name", "namespace")
_REFERENCE_FIELDS = {"labels", "matchLabels", "selector", "image", "secretKeyRef", "configMapKeyRef"}


def texts_at(value: Json, shapes: Collection[Shape]) -> set[str]:
    """Return the strings in `value` that are at or below any of these paths."""
    return {text for shape, text in strings_in(value) if any(shape[: len(prefix)] == prefix for prefix in shapes)}


class SecretExtractor:
    def __init__(self, found: Collection[FoundObject]) -> None:
        self.locations: dict[str, tuple[Key, str]] = {}
        """For each setting, the object and the field that hold its value."""
        self._names = NameAllocator()
        texts = {
            text for found_object in found for text in (*found_object.secrets, *_data_texts(found_object.manifest))
        }
        names = " ".join({word for found_object in found for word in key_of(found_object.manifest)})
        self._secret_values = Redactor()
        self._secret_values.add([text for text in texts if len(text) >= _MIN_COPY_LENGTH and text not in names])

    def replace_secrets(self, key: Key, manifest: Manifest, marked: Collection[str]) -> Manifest:
        """Return the manifest with its secrets replaced. `marked` holds the texts that the source marks as secret."""
        if key.group_kind == SECRET:
            manifest = _with_string_data(manifest)
        elif not (marked or self._secret_values.shapes_in(manifest)):
            return manifest

        def is_secret(text: str, path: FieldPath) -> bool:
            if key.group_kind == SECRET and path[0] in ("data", "stringData"):
                return True
            if path[0] != "data" and path[-1] in _IDENTITY_FIELDS:
                return False
            is_reference = path[0] != "data" and not _REFERENCE_FIELDS.isdisjoint(path)
            return text in marked or (not is_reference and self._secret_values.finds(text))

        def walk(value: Json, path: FieldPath) -> Value:
            if isinstance(value, dict):
                return {name: walk(item, (*path, name)) for name, item in value.items()}
            if isinstance(value, list):
                return [walk(item, (*path, step)) for step, item in zip(_steps(value), value, strict=True)]
            # Blank text stays in the program, because a secret setting may not be blank.
            if isinstance(value, str) and value.strip() and is_secret(value, path):
                return self._setting(key, path)
            return value

        result: Manifest = walk(manifest, ())
        return result

    def _setting(self, key: Key, path: FieldPath) -> SecretConfig:
        parent_step = path[-2:][0]
        last = parent_step.fields[0][1] if isinstance(parent_step, Item) else path[-1]
        name = self._names.claim(snake(f"{key.name} {last}"))
        self.locations[name] = key, fieldpath.spell(path)
        return SecretConfig(name)


def _steps(items: list[Json]) -> list[int | Item]:
    """Return a path step for each item. Names are preferred to indexes, so that the path survives reordering."""
    names = list(map(shape_step, items))
    if len(set(names)) == len(names) and not any(set(name) & set("*,]") for name in names):
        return [Item((("name", name),)) for name in names]
    return list(range(len(items)))


def _data_texts(manifest: Manifest) -> Iterator[str]:
    if key_of(manifest).group_kind == SECRET:
        secret = _with_string_data(manifest)
        yield from (text for _, text in strings_in([secret.get("data"), secret.get("stringData")]))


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
