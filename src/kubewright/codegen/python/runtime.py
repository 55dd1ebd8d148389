"""Writes the module that Python imports at run time. It has a class for each kind, and a table of JSON names."""

from kubewright.codegen.model import JSON, Named, Package, Scalar, Type
from kubewright.codegen.python.names import Modules, attributes, quoted
from kubewright.sdk.type_info import COLLECTION_PREFIX, SCALAR, UNTYPED


def runtime_module(package: Package, modules: Modules) -> str:
    def type_info(type_: Type) -> str:
        if isinstance(type_, Scalar):
            return UNTYPED if type_ == JSON else SCALAR
        if isinstance(type_, Named):
            module = "" if type_.package == package.path else f"{modules.name(type_.package, package)}:"
            return module + type_.name
        return COLLECTION_PREFIX + type_info(type_.item)

    kinds = {kind.shape: kind for kind in package.kinds}
    table, classes = [], []
    for shape in package.shapes:
        fields = ", ".join(
            f'"{name}": ({quoted(field.name)}, "{type_info(field.type)}")'
            for name, field in attributes(shape, shape.name in kinds).items()
        )
        table.append(f'    "{shape.name}": {{{fields}}},\n')
        if kind := kinds.get(shape.name):
            arguments = ", ".join(map(quoted, (shape.name, package.api_version, kind.kind, kind.node_type)))
            classes.append(f"{shape.name} = _generated.kind(__name__, {arguments}, {shape.open})\n")
    return (
        "from kubewright.sdk import generated as _generated\n\n"
        f"{''.join(classes)}_SHAPES = {{\n{''.join(table)}}}\n"
        "__getattr__ = _generated.stand_ins(__name__, _SHAPES)\n"
    )
