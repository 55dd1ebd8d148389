"""What a CRD says of its instances, for when the server does not know it yet. Pure."""

from collections.abc import Iterator

from kubewright.graph.values import Json, Manifest, Path
from kubewright.kube.definitions import versions_of
from kubewright.providers.objects.forms import field_schema, part_of

_IMPLIED = ("apiVersion", "kind", "metadata")


def schema_of(crd: Manifest | None, version: str) -> Manifest | None:
    found = (part_of(one, "schema", "openAPIV3Schema") for one in versions_of(crd or {}) if one.get("name") == version)
    return next(found, None)


def unknown_fields(value: Json, schema: Manifest, path: Path = ()) -> Iterator[tuple[Path, list[str]]]:
    """Each field that the schema does not allow, with the names that it does allow there."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from unknown_fields(item, part_of(schema, "items"), (*path, index))
    elif isinstance(value, dict):
        known = part_of(schema, "properties")
        closed = known and not (
            schema.get("x-kubernetes-preserve-unknown-fields") or schema.get("additionalProperties")
        )
        for name, item in value.items():
            if name in _IMPLIED and (not path or schema.get("x-kubernetes-embedded-resource")):
                continue
            if closed and name not in known:
                yield (*path, name), list(known)
            else:
                yield from unknown_fields(item, field_schema(schema, name), (*path, name))
