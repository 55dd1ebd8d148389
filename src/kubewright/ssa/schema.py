"""What a CRD's schema says about its objects, for when the server does not know that schema yet."""

from collections.abc import Iterator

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
            if name in _IMPLIED_FIELDS and (not path or schema.get("x-kubernetes-embedded-resource")):
                continue
            if known and not is_open and name not in known:
                yield (*path, name), list(known)
            else:
                yield from unknown_fields(item, field_schema(schema, name), (*path, name))
