"""The parts of an OpenAPI v3 schema that affect types, and helpers to read them for CRDs and built-in APIs."""

from collections.abc import Callable, Iterable

import msgspec
from msgspec import UNSET, Struct, field

from kubewright.codegen.model import JSON, OBJECT_META, STRING, Field, ListOf, MapOf, Scalar, Type
from kubewright.graph.values import Json

_LONGEST_DEFAULT = 200


class Schema(Struct, rename="camel"):
    """A schema.

    `anyOf`, `oneOf` and `not` are ignored, because in Kubernetes they only validate and declare nothing.
    """

    type: str | None = None
    format: str | None = None
    description: str | None = None
    properties: "dict[str, Schema] | None" = None
    required: list[str] | None = None
    items: "Schema | None" = None
    additional_properties: "Schema | bool | None" = None
    enum: list[Json] | None = None
    nullable: bool | None = None
    default: Json = UNSET
    all_of: "list[Schema] | None" = None
    ref: str | None = field(default=None, name="$ref")
    int_or_string: bool | None = field(default=None, name="x-kubernetes-int-or-string")
    preserves_unknown_fields: bool | None = field(default=None, name="x-kubernetes-preserve-unknown-fields")
    embedded: bool | None = field(default=None, name="x-kubernetes-embedded-resource")

    @property
    def is_open(self) -> bool:
        return bool(self.preserves_unknown_fields or self.additional_properties)


def unnamed_type(schema: Schema, type_of: Callable[[Schema], Type]) -> Type:
    """Return the type of a schema that has no properties. `type_of` returns the type of its items."""
    if schema.int_or_string or schema.format == "int-or-string":
        return Scalar("intOrString")
    match schema.type:
        case "string" | "integer" as name:
            wanted = str if name == "string" else int
            return Scalar(name, tuple(dict.fromkeys(value for value in schema.enum or () if type(value) is wanted)))
        case "number" | "boolean" as name:
            return Scalar(name)
        case "array":
            return ListOf(type_of(schema.items) if schema.items else JSON)
        case "object":
            items = schema.additional_properties
            return MapOf(type_of(items) if isinstance(items, Schema) else JSON)
    return JSON


def documentation_of(schema: Schema, default: Json) -> str:
    text = (schema.description or "").strip()
    if default is UNSET:
        return text
    shown = msgspec.json.encode(default, order="sorted").decode()
    return f"{text}\n\nThe server's default: {shown if len(shown) <= _LONGEST_DEFAULT else 'see the schema'}.".strip()


def with_identity(fields: Iterable[Field]) -> tuple[Field, ...]:
    """Put apiVersion, kind and metadata first among an object's fields, replacing what its schema says about them."""
    identity = (
        Field("apiVersion", STRING, doc="The API group and version."),
        Field("kind", STRING, doc="The kind of object."),
        Field("metadata", OBJECT_META, doc="The name, namespace, labels and annotations."),
    )
    return identity + tuple(field for field in fields if field.name not in ("apiVersion", "kind", "metadata"))
