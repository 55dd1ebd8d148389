"""Putting secret settings where secret values stand, so that no value is written. Pure."""

from base64 import b64decode
from collections.abc import Collection, Iterator

from kubewright.codegen.naming import Scope, snake
from kubewright.graph import fieldpath
from kubewright.graph.fieldpath import FieldPath, Item
from kubewright.graph.identity import Key, key_of
from kubewright.graph.kinds import SECRET
from kubewright.graph.secrets import Redactor, Shape, shape_step, strings_in
from kubewright.graph.values import Json, Manifest, SecretConfig, Value
from kubewright.importer.found import Found

_SHORTEST_COPY = 8
"""A shorter value of a Secret, such as `admin`, is too likely to turn up elsewhere by chance."""
_NAMING = ("apiVersion", "kind", "name", "namespace")
_REFERRING = {"labels", "matchLabels", "selector", "image", "secretKeyRef", "configMapKeyRef"}


def texts_at(value: Json, shapes: Collection[Shape]) -> set[str]:
    return {text for shape, text in strings_in(value) if any(shape[: len(one)] == one for one in shapes)}


class Hider:
    def __init__(self, found: Collection[Found]) -> None:
        self.places: dict[str, tuple[Key, str]] = {}
        """For each setting, the object and the field that hold its value."""
        self._names = Scope()
        texts = {text for one in found for text in (*one.secrets, *_data_texts(one.manifest))}
        names = " ".join({word for one in found for word in key_of(one.manifest)})
        self._copies = Redactor()
        self._copies.add([text for text in texts if len(text) >= _SHORTEST_COPY and text not in names])

    def hidden(self, key: Key, manifest: Manifest, marked: Collection[str]) -> Manifest:
        """`marked` are the texts that the source knows to be secret in this object."""
        if key.group_kind == SECRET:
            manifest = _with_text_as_text(manifest)
        elif not (marked or self._copies.shapes_in(manifest)):
            return manifest

        def is_secret(text: str, path: FieldPath) -> bool:
            if key.group_kind == SECRET and path[0] in ("data", "stringData"):
                return True
            if path[0] != "data" and path[-1] in _NAMING:
                return False
            by_chance = path[0] != "data" and not _REFERRING.isdisjoint(path)
            return text in marked or (not by_chance and self._copies.finds(text))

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
        holder = path[-2:][0]
        last = holder.fields[0][1] if isinstance(holder, Item) else path[-1]
        name = self._names.claim(snake(f"{key.name} {last}"))
        self.places[name] = key, fieldpath.spell(path)
        return SecretConfig(name)


def _steps(items: list[Json]) -> list[int | Item]:
    """By name where that is safe, so that a path outlives a change of order."""
    names = list(map(shape_step, items))
    if len(set(names)) == len(names) and not any(set(name) & set("*,]") for name in names):
        return [Item((("name", name),)) for name in names]
    return list(range(len(items)))


def _data_texts(manifest: Manifest) -> Iterator[str]:
    if key_of(manifest).group_kind == SECRET:
        secret = _with_text_as_text(manifest)
        yield from (text for _, text in strings_in([secret.get("data"), secret.get("stringData")]))


def _with_text_as_text(secret: Manifest) -> Manifest:
    """Text goes under stringData, so that its setting is the value itself. Binary data stays in base64."""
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
