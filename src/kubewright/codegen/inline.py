"""Finds and names the object types inside a CRD schema, which has no names and often repeats itself."""

from msgspec import UNSET, structs

from kubewright.codegen.identifiers import NameAllocator, pascal
from kubewright.codegen.model import JSON, Field, ListOf, MapOf, Named, Shape, Type
from kubewright.codegen.schema import Schema, documentation_of, unnamed_type, with_identity
from kubewright.graph.errors import KubewrightError

_UNNAMED_PACKAGE = ""
"""Marks a shape that has a number but no name yet."""
_TYPES = (None, "", "array", "boolean", "integer", "number", "object", "string")


class InlineShapes:
    """The shapes of one schema. Identical shapes are merged, and named after the shortest path that leads to them."""

    def __init__(self, root: Schema) -> None:
        self._numbers: dict[Shape, int] = {}
        self._paths: list[tuple[str, ...]] = []
        fields = self._fields(root, ())
        if root.is_open:
            declared = {field.name for field in fields}
            fields += tuple(Field(name, JSON) for name in ("spec", "status") if name not in declared)
        self._root = Shape("", with_identity(fields), root.is_open, documentation_of(root, UNSET))

    def named(self, package: str, kind: str, scope: NameAllocator) -> list[Shape]:
        names = [scope.claim(kind + "".join(map(pascal, path))) for path in self._paths]

        def resolve(type_: Type) -> Type:
            if isinstance(type_, ListOf | MapOf):
                return type(type_)(resolve(type_.item))
            if isinstance(type_, Named) and type_.package == _UNNAMED_PACKAGE:
                return Named(package, names[int(type_.name)])
            return type_

        def finish(shape: Shape, name: str) -> Shape:
            fields = tuple(structs.replace(field, type=resolve(field.type)) for field in shape.fields)
            return structs.replace(shape, name=name, fields=fields)

        return [finish(self._root, kind), *sorted(map(finish, self._numbers, names), key=lambda shape: shape.name)]

    def _fields(self, schema: Schema, path: tuple[str, ...]) -> tuple[Field, ...]:
        required = set(schema.required or ())
        return tuple(
            Field(
                name,
                self._type(property_schema, (*path, name)),
                required=name in required and property_schema.default is UNSET,
                nullable=bool(property_schema.nullable),
                doc=documentation_of(property_schema, property_schema.default),
            )
            for name, property_schema in sorted((schema.properties or {}).items())
            if not (name == "metadata" and (schema.embedded or not path))
        )

    def _type(self, schema: Schema, path: tuple[str, ...]) -> Type:
        if schema.ref is not None:
            raise KubewrightError(f"{'.'.join(path)} uses $ref, which Kubernetes refuses in a CRD")
        if schema.type not in _TYPES:
            raise KubewrightError(f"{'.'.join(path)} has the unknown type {schema.type!r}")
        if schema.int_or_string or not (schema.properties or schema.embedded):
            return unnamed_type(schema, lambda item: self._type(item, path))
        fields = self._fields(schema, path)
        shape = Shape("", with_identity(fields) if schema.embedded else fields, schema.is_open)
        number = self._numbers.setdefault(shape, len(self._paths))
        if number == len(self._paths):
            self._paths.append(path)
        self._paths[number] = min(self._paths[number], path, key=len)
        return Named(_UNNAMED_PACKAGE, str(number))
