"""One TypeScript module: an interface of plain data for each shape, and a class for each kind."""

import json
import re
from collections.abc import Mapping
from functools import cache

from kubewright.codegen import components
from kubewright.codegen.model import (
    JSON,
    Field,
    Kind,
    ListOf,
    Named,
    Package,
    Scalar,
    Shape,
    Type,
    imports_of,
    innermost,
)
from kubewright.codegen.runtimes import HEADER, describe, is_typed_object, path_in_sdk, printable_lines

_SCALARS = {
    "string": "string",
    "integer": "number",
    "number": "number",
    "boolean": "boolean",
    "intOrString": "number | string",
    "quantity": "kw.Quantity",
    "json": "unknown",
}
_IDENTIFIER = re.compile(r"[A-Za-z_$][A-Za-z0-9_$]*")
_SPECIAL_IN_COMMENTS = re.compile(r"(?<=\*)/|(?<!\w)@")


class Module:
    """Writes one module. It uses no global type names, because a CRD may define a shape called Record or Array."""

    def __init__(self, package: Package, data_names: Mapping[Named, str]) -> None:
        """`data_names` names each kind's data interface, since the kind's own name is used for its resource."""
        self._package = package
        self._data_names = data_names

    def text(self) -> str:
        kinds = {kind.shape: kind for kind in self._package.kinds}
        parts = [self._imports()]
        for shape in self._package.shapes:
            kind = kinds.get(shape.name)
            if kind:
                parts.append(self._class(kind, shape))
            parts.append(self._interface(shape, kind))
        return HEADER + "\n".join(parts)

    def _imports(self) -> str:
        types = {innermost(field.type) for shape in self._package.shapes for field in shape.fields}
        runtime = 'import * as kw from "kubewright";\n' if self._package.kinds or Scalar("quantity") in types else ""
        return runtime + "".join(
            f'import type * as {_alias(path)} from "kubewright/{path_in_sdk(path)}";\n'
            for path in imports_of(self._package)
        )

    def _class(self, kind: Kind, shape: Shape) -> str:
        name, data = kind.shape, self._type(Named(self._package.path, kind.shape))
        resource = f"kw.Resource<{data}>"
        read_only = " | ".join(json.dumps(field.name) for field in shape.fields if field.read_only)
        node_kind = f"kw.nodeKind<{data}, {name}, {read_only or 'never'}>"
        if is_typed_object(kind):
            value = f"kw.kind<{data}>({json.dumps(self._package.api_version)}, {json.dumps(kind.kind)})"
        elif kind.node_type in components.COMPONENT_TYPES:
            resource, value = f"kw.ComponentResource<{data}>", f'{node_kind}("{kind.node_type}", true)'
        else:
            resource += " & kw.AnyCluster" if kind.node_type in components.CLUSTER_TYPES else ""
            value = f'{node_kind}("{kind.node_type}")'
        return (
            f"{_comment(describe(shape, kind), '')}export const {name} = {value};\nexport type {name} = {resource};\n"
        )

    def _interface(self, shape: Shape, kind: Kind | None) -> str:
        members = [_comment(field.doc, "  ") + self._member(field) for field in shape.fields]
        if shape.open:
            members.append("  [field: string]: unknown;\n")
        name = self._type(Named(self._package.path, shape.name))
        return f"{'' if kind else _comment(shape.doc, '')}export interface {name} {{\n{''.join(members)}}}\n"

    def _member(self, field: Field) -> str:
        key = field.name if _IDENTIFIER.fullmatch(field.name) else json.dumps(field.name)
        null = " | null" if field.nullable and field.type != JSON else ""
        return f"  {key}{'' if field.required else '?'}: {self._type(field.type)}{null};\n"

    def _type(self, type_: Type) -> str:
        if isinstance(type_, Named):
            name = self._data_names.get(type_, type_.name)
            return name if type_.package == self._package.path else f"{_alias(type_.package)}.{name}"
        if isinstance(type_, Scalar):
            return " | ".join(map(json.dumps, type_.choices)) or _SCALARS[type_.name]
        item = self._type(type_.item)
        if isinstance(type_, ListOf):
            return f"({item})[]" if " | " in item else f"{item}[]"
        return f"{{ [key: string]: {item} }}"


@cache
def _comment(text: str, indent: str) -> str:
    """Return a doc comment, escaped so that the text cannot end it or be read as a tag or compiler directive."""
    lines = [_SPECIAL_IN_COMMENTS.sub(r"\\\g<0>", line) for line in printable_lines(text)]
    if len(lines) < 2:
        return "".join(f"{indent}/** {line} */\n" for line in lines)
    body = "".join(f"{indent} * {line}".rstrip() + "\n" for line in lines)
    return f"{indent}/**\n{body}{indent} */\n"


def _alias(path: str) -> str:
    return path.replace("/", "")
