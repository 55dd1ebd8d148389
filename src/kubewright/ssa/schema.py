"""What a CRD's schema says about its objects, for when the server does not know that schema yet."""

from collections.abc import Collection, Iterator

from kubewright.graph.errors import did_you_mean
from kubewright.graph.fieldpath import FieldPath, Item
from kubewright.graph.values import Json, Manifest, Path, dig
from kubewright.kube.definitions import versions_of

_IMPLIED_FIELDS = ("apiVersion", "kind", "metadata")


def schema_of(crd: Manifest | None, version: str) -> Manifest | None:
    matching = (entry for entry in versions_of(crd or {}) if entry.get("name") == version)
    return next((subschema(entry, "schema", "openAPIV3Schema") for entry in matching), None)


def subschema(schema: Json, *path: str) -> Manifest:
    """Empty unless it is a mapping, because a declared schema is read before the server has validated it."""
    part = dig(schema, *path)
    return part if isinstance(part, dict) else {}


def field_schema(schema: Manifest, name: str) -> Manifest:
    """Empty where the schema says nothing about the field."""
    known = subschema(schema, "properties")
    return subschema(known, name) if name in known else subschema(schema, "additionalProperties")


def unknown_fields(value: Json, schema: Manifest, path: Path = ()) -> Iterator[tuple[Path, list[str]]]:
    """Each field that the schema does not allow, with the names that it does allow there."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from unknown_fields(item, subschema(schema, "items"), (*path, index))
    elif isinstance(value, dict):
        known = subschema(schema, "properties")
        is_open = schema.get("x-kubernetes-preserve-unknown-fields") or schema.get("additionalProperties")
        for name, item in value.items():
            is_implied = name in _IMPLIED_FIELDS and (not path or schema.get("x-kubernetes-embedded-resource"))
            if is_implied and not _describes_metadata(schema, name):
                continue
            if known and not is_open and name not in known:
                yield (*path, name), list(known)
            else:
                yield from unknown_fields(item, field_schema(schema, name), (*path, name))


def _describes_metadata(schema: Manifest, name: str) -> bool:
    """A published schema lists all fields of the metadata. That of a CRD can only restrict the name."""
    return "labels" in subschema(schema, "properties", name, "properties")


def missing_step(schema: Manifest, path: FieldPath) -> tuple[int, list[str]] | None:
    """The position of the first step of a path that the schema rules out, with the names that it allows there."""
    for position, step in enumerate(path):
        known = subschema(schema, "properties")
        if position == 0 and step in _IMPLIED_FIELDS and not _describes_metadata(schema, str(step)):
            return None
        is_open = schema.get("x-kubernetes-preserve-unknown-fields") or schema.get("additionalProperties")
        if schema.get("type") == "array":
            schema = subschema(schema, "items")
            keys = [name for name, _ in step.fields] if isinstance(step, Item) else []
            if isinstance(step, str) or any(missing_step(schema, (name,)) for name in keys):
                return position, []
        elif schema.get("type") not in (None, "object") or (known and isinstance(step, int)):
            return position, []
        elif not isinstance(step, str):
            schema = subschema(schema, "additionalProperties")
        elif known and not is_open and step not in known:
            return position, list(known)
        else:
            schema = field_schema(schema, step)
    return None


def near_match(name: str, known: Collection[str]) -> str | None:
    """A remedy that names the field that was probably meant. One that differs only in case or separators is sure."""
    letters = name.replace("_", "").replace("-", "").lower()
    sure = next((field for field in known if field.lower() == letters), None)
    return f"Did you mean {sure}?" if sure else did_you_mean(name, known)
