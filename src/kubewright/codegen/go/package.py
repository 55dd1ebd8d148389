"""One Go package. Each shape `X` becomes the struct `X` of Inputs and the struct `XOutput` of Outputs."""

from collections.abc import Mapping

from kubewright.codegen import components
from kubewright.codegen.go.text import SCALAR_TYPES, field_comment, field_names, quoted, tag, type_comment
from kubewright.codegen.model import JSON, Field, Kind, ListOf, Named, Package, Scalar, Shape, Type, imports_of
from kubewright.codegen.runtimes import HEADER, describe, is_typed_object, path_in_sdk

_NOT_INPUTS = ("apiVersion", "kind", "status")


class GoPackage:
    def __init__(self, package: Package, output_names: Mapping[Named, str]) -> None:
        self._package = package
        self._output_names = output_names
        self._in_runtime = package.path == components.PATH
        self._kw = "" if self._in_runtime else "kw."

    def text(self) -> str:
        kinds = {kind.shape: kind for kind in self._package.kinds}
        parts = [self._preamble()]
        for shape in self._package.shapes:
            kind = kinds.get(shape.name)
            parts += [self._input_struct(shape, kind), self._output_struct(shape, kind)]
            if kind:
                parts.append(self._resource_type(kind))
        return HEADER + "\n".join(parts)

    def _preamble(self) -> str:
        if self._in_runtime:
            return "package kubewright\n"
        name = self._package.path.rpartition("/")[2]
        imports = sorted((f"kubewright/{path_in_sdk(path)}", _alias(path)) for path in imports_of(self._package))
        lines = "".join(f'\t{alias} "{path}"\n' for path, alias in [("kubewright", "kw"), *imports])
        subject = self._package.api_version or name
        return f"// Package {name} has the types of {subject}.\npackage {name}\n\nimport (\n{lines})\n"

    def _input_struct(self, shape: Shape, kind: Kind | None) -> str:
        fields = field_names(shape.fields, ("Extra", "ResourceType") if kind else ("Extra",))
        members = [
            f"{field_comment(_doc_with_required(field))}\t{name} {self._input(field.type)} {tag(field.name)}\n"
            for name, field in fields.items()
            if not (field.read_only or (is_typed_object(kind) and field.name in _NOT_INPUTS))
        ]
        members.append(
            "\t// Extra is laid over the fields above: other fields, nulls, and Outputs of whole structs.\n"
            f'\tExtra {self._kw}Object `extra:""`\n'
        )
        return type_comment(shape.name, describe(shape, kind)) + _struct(shape.name, members)

    def _output_struct(self, shape: Shape, kind: Kind | None) -> str:
        embedded = _handle(kind) if kind else "Whole"
        members = [f"\t{self._kw}{embedded}\n" if kind else f"\t{self._kw}Whole[{self._kw}Object]\n"]
        for name, field in field_names(shape.fields, (embedded,)).items():
            # A Go struct cannot contain itself, so a recursive field is untyped.
            is_recursive = field.type == Named(self._package.path, shape.name)
            output = f"{self._kw}Output[{self._kw}Object]" if is_recursive else self._output(field.type)
            members.append(f"\t{name} {output} {tag(field.name)}\n")
        name = self._output_name(Named(self._package.path, shape.name))
        return f"// {name} is what becomes of [{shape.name}].\n{_struct(name, members)}"

    def _resource_type(self, kind: Kind) -> str:
        type_ = f"{self._kw}Type[{self._output_name(Named(self._package.path, kind.shape))}]"
        values = f"Node: {quoted(kind.node_type)}"
        if is_typed_object(kind):
            values += f", APIVersion: {quoted(self._package.api_version)}, Kind: {quoted(kind.kind)}"
        return (
            f"// ResourceType lets {self._kw}New declare it.\n"
            f"func ({kind.shape}) ResourceType() {type_} {{\n\treturn {type_}{{{values}}}\n}}\n"
        )

    def _input(self, type_: Type, pointer: str = "*") -> str:
        if isinstance(type_, Named):
            return pointer + self._qualified(type_, type_.name)
        if isinstance(type_, Scalar):
            return f"{self._kw}Input[{SCALAR_TYPES[type_.name]}]" if type_.name in SCALAR_TYPES else self._value(type_)
        if isinstance(type_.item, Scalar) and type_.item.name in SCALAR_TYPES:
            return f"{self._kw}Input[{self._value(type_)}]"
        if isinstance(type_, ListOf):
            return f"[]{self._input(type_.item, '')}"
        if type_.item == JSON:
            return f"{self._kw}Input[{self._kw}Object]"
        return f"map[string]{self._input(type_.item, '')}"

    def _output(self, type_: Type) -> str:
        if isinstance(type_, Named):
            return self._qualified(type_, self._output_name(type_))
        if isinstance(type_, Scalar):
            return f"{self._kw}Output[{self._value(type_)}]"
        container = "List" if isinstance(type_, ListOf) else "Map"
        # Go compiles a generic type only once for all pointer arguments, which keeps builds fast.
        pointer = "*" if isinstance(type_.item, Named) else ""
        return f"{self._kw}{container}Output[{self._item(type_.item)}, {pointer}{self._output(type_.item)}]"

    def _value(self, type_: Type) -> str:
        """Return the Go type of the plain value that a callback receives."""
        if isinstance(type_, Named):
            return f"{self._kw}Object"
        if isinstance(type_, Scalar):
            return SCALAR_TYPES.get(type_.name) or self._kw + ("JSON" if type_ == JSON else "IntOrString")
        return ("[]" if isinstance(type_, ListOf) else "map[string]") + self._item(type_.item)

    def _item(self, type_: Type) -> str:
        """Return the Go type of an item. IntOrString becomes JSON, because encoding/json cannot decode into it."""
        return self._value(JSON if isinstance(type_, Scalar) and type_.name == "intOrString" else type_)

    def _output_name(self, type_: Named) -> str:
        return self._output_names.get(type_, f"{type_.name}Output")

    def _qualified(self, type_: Named, name: str) -> str:
        return name if type_.package == self._package.path else f"{_alias(type_.package)}.{name}"


def _struct(name: str, members: list[str]) -> str:
    """Return a struct declaration. Members are separated by blank lines, so that gofmt has nothing to align."""
    body = "\n".join(members)
    return f"type {name} struct {{\n{body}}}\n"


def _doc_with_required(field: Field) -> str:
    return f"{field.doc}\nRequired." if field.required else field.doc


def _handle(kind: Kind) -> str:
    if kind.node_type in components.COMPONENT_TYPES:
        return "ComponentHandle"
    return "ClusterHandle" if kind.node_type in components.CLUSTER_TYPES else "Handle"


def _alias(path: str) -> str:
    return path.replace("/", "")
