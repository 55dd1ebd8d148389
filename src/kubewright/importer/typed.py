"""The one walk over a value with the type model: it drops defaults, and gives every part its type. Pure."""

from msgspec import Struct

from kubewright.codegen import builtin, components
from kubewright.codegen.model import JSON, Field, ListOf, MapOf, Named, Scalar, Shape, Type
from kubewright.graph.values import Json, Manifest, SecretConfig, Value
from kubewright.importer.defaults import defaults_of

CUSTOM = Named(components.PATH, "CustomResource")
_TEXT = (str, SecretConfig)
_ACCEPTED: dict[str, tuple[type, ...]] = {
    "string": _TEXT,
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "intOrString": (int, *_TEXT),
    "quantity": (int, float, *_TEXT),
}


class Part(Struct):
    type: Type
    value: "dict[str, Part] | list[Part] | Value"

    def plain(self) -> Value:
        if isinstance(self.value, dict):
            return {name: part.plain() for name, part in self.value.items()}
        return [part.plain() for part in self.value] if isinstance(self.value, list) else self.value


class Types:
    def __init__(self) -> None:
        packages = (*builtin.load().packages, components.PACKAGE)
        self.shapes: dict[Named, Shape] = {Named(p.path, one.name): one for p in packages for one in p.shapes}
        self._kinds = {(p.api_version, one.kind): Named(p.path, one.shape) for p in packages for one in p.kinds}
        self._fields: dict[Named, dict[str, Field]] = {}
        self._fits = True

    def of_object(self, manifest: Manifest) -> Part:
        """What no built-in type can hold, such as a field from a newer cluster, is declared as a CustomResource."""
        if kind := self._kinds.get((manifest["apiVersion"], manifest["kind"])):
            head = {field: manifest[field] for field in ("apiVersion", "kind")}
            self._fits = True
            part = self._walk({field: value for field, value in manifest.items() if field not in head}, kind)
            if self._fits and "status" not in part.value:
                return part
            manifest = head | part.plain()
        return self._walk(manifest, CUSTOM)

    def _walk(self, value: Json, type_: Type) -> Part:
        if isinstance(value, dict):
            if isinstance(type_, Named):
                return Part(type_, self._members(value, type_))
            type_ = self._checked(type_, isinstance(type_, MapOf))
            inner = type_.item if isinstance(type_, MapOf) else JSON
            return Part(type_, {name: self._walk(item, inner) for name, item in value.items()})
        if isinstance(value, list):
            type_ = self._checked(type_, isinstance(type_, ListOf))
            return Part(type_, [self._walk(item, type_.item if isinstance(type_, ListOf) else JSON) for item in value])
        fits = isinstance(type_, Scalar) and type(value) in _ACCEPTED.get(type_.name, ())
        if fits and isinstance(type_, Scalar) and type_.choices:
            fits = value in type_.choices
        return Part(self._checked(type_, fits), value)

    def _checked(self, type_: Type, fits: bool) -> Type:
        self._fits &= fits or type_ == JSON
        return type_ if fits else JSON

    def _members(self, value: Manifest, type_: Named) -> dict[str, Part]:
        shape = self.shapes[type_]
        if (known := self._fields.get(type_)) is None:
            known = self._fields[type_] = {field.name: field for field in shape.fields}
        defaults, members = defaults_of(shape.name, value), {}
        for name, item in value.items():
            if item is None and not shape.open:
                continue
            if (field := known.get(name)) is None:
                self._fits &= shape.open
            part = self._walk(item, field.type if field else JSON)
            if name not in defaults or defaults[name] not in (item, part.value) or (field and field.required):
                members[name] = part
        self._fits &= all(field.name in members for field in shape.fields if field.required)
        return members
