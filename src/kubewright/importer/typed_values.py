"""Matches a manifest against the type model, which gives every value its type and drops built-in defaults."""

from msgspec import Struct

from kubewright.codegen import builtin, components
from kubewright.codegen.model import JSON, Field, ListOf, MapOf, Named, Scalar, Shape, Type
from kubewright.graph.values import Json, Manifest, SecretConfig, Value
from kubewright.importer.defaults import defaults_of

CUSTOM_RESOURCE = Named(components.PATH, "CustomResource")
_TEXT = (str, SecretConfig)
_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "string": _TEXT,
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "intOrString": (int, *_TEXT),
    "quantity": (int, float, *_TEXT),
}


class TypedValue(Struct):
    type: Type
    value: "dict[str, TypedValue] | list[TypedValue] | Value"

    def plain(self) -> Value:
        if isinstance(self.value, dict):
            return {name: typed.plain() for name, typed in self.value.items()}
        return [typed.plain() for typed in self.value] if isinstance(self.value, list) else self.value


class TypeMatcher:
    def __init__(self) -> None:
        packages = (*builtin.load().packages, components.PACKAGE)
        self.shapes: dict[Named, Shape] = {}
        self._kinds: dict[tuple[str, str], Named] = {}
        for package in packages:
            self.shapes |= {Named(package.path, shape.name): shape for shape in package.shapes}
            self._kinds |= {(package.api_version, kind.kind): Named(package.path, kind.shape) for kind in package.kinds}
        self._fields: dict[Named, dict[str, Field]] = {}
        self._fits = True

    def match_object(self, manifest: Manifest) -> TypedValue:
        """Match an object to its built-in type.

        An object that does not fit, such as one with a field from a newer cluster, is declared as a CustomResource.
        """
        if kind := self._kinds.get((manifest["apiVersion"], manifest["kind"])):
            type_fields = {field: manifest[field] for field in ("apiVersion", "kind")}
            self._fits = True
            typed = self._walk({field: value for field, value in manifest.items() if field not in type_fields}, kind)
            if self._fits and "status" not in typed.value:
                return typed
            manifest = type_fields | typed.plain()
        return self._walk(manifest, CUSTOM_RESOURCE)

    def _walk(self, value: Json, type_: Type) -> TypedValue:
        if isinstance(value, dict):
            if isinstance(type_, Named):
                return TypedValue(type_, self._members(value, type_))
            type_ = self._type_or_json(type_, isinstance(type_, MapOf))
            item_type = type_.item if isinstance(type_, MapOf) else JSON
            return TypedValue(type_, {name: self._walk(item, item_type) for name, item in value.items()})
        if isinstance(value, list):
            type_ = self._type_or_json(type_, isinstance(type_, ListOf))
            return TypedValue(
                type_, [self._walk(item, type_.item if isinstance(type_, ListOf) else JSON) for item in value]
            )
        fits = isinstance(type_, Scalar) and type(value) in _PYTHON_TYPES.get(type_.name, ())
        if fits and isinstance(type_, Scalar) and type_.choices:
            fits = value in type_.choices
        return TypedValue(self._type_or_json(type_, fits), value)

    def _type_or_json(self, type_: Type, fits: bool) -> Type:
        self._fits &= fits or type_ == JSON
        return type_ if fits else JSON

    def _members(self, value: Manifest, type_: Named) -> dict[str, TypedValue]:
        shape = self.shapes[type_]
        if (known := self._fields.get(type_)) is None:
            known = self._fields[type_] = {field.name: field for field in shape.fields}
        defaults, members = defaults_of(shape.name, value), {}
        for name, item in value.items():
            if item is None and not shape.open:
                continue
            if (field := known.get(name)) is None:
                self._fits &= shape.open
            typed = self._walk(item, field.type if field else JSON)
            if name not in defaults or defaults[name] not in (item, typed.value) or (field and field.required):
                members[name] = typed
        self._fits &= all(field.name in members for field in shape.fields if field.required)
        return members
