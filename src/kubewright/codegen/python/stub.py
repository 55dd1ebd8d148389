"""The stub of one package. Each shape `X` becomes the TypedDicts `X` and `X_Patch`, and the class `X_Output`."""

from kubewright.codegen.identifiers import NameAllocator
from kubewright.codegen.model import JSON, Field, Kind, ListOf, Named, Package, Scalar, Shape, Type, imports_of
from kubewright.codegen.python.names import SHADOWING, Modules, attributes, docstring, quoted
from kubewright.codegen.runtimes import describe
from kubewright.sdk.generated import base_of

_OUTPUT_TYPES = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "intOrString": "int | str",
    "quantity": "str",
    "json": "_t.Any",
}
_INPUT_TYPES = _OUTPUT_TYPES | {"quantity": "str | float"}
_PATCH = "_Patch"
_INDENT = "    "
_EMPTY = "    ...\n"


class Stub:
    def __init__(self, package: Package, modules: Modules) -> None:
        self._package = package
        self._modules = modules
        self._kinds = {kind.shape: kind for kind in package.kinds}

    def text(self) -> str:
        parts = [self._imports()]
        for shape in self._package.shapes:
            kind = self._kinds.get(shape.name)
            if kind:
                parts.append(self._class(kind, shape))
            parts.append(self._typed_dict(shape, "_Manifest" if kind else ""))
            parts.append(self._typed_dict(shape, _PATCH))
            parts.append(f"class {shape.name}_Output(_kw.Output[_kw.Fields]):\n{self._outputs(shape) or _EMPTY}")
        return "\n".join(parts)

    def _imports(self) -> str:
        absolute = ["from kubewright.sdk import hints as _kw\n"]
        relative: list[str] = []
        for path in imports_of(self._package):
            parent, _, module = self._modules.name(path, self._package).rpartition(".")
            (relative if parent[0] == "." else absolute).append(f"from {parent} import {module} as {_alias(path)}\n")
        sections = ["import typing as _t\n", "".join(sorted(absolute)), "".join(relative)]
        return "\n".join(filter(None, sections))

    def _class(self, kind: Kind, shape: Shape) -> str:
        is_object = kind.node_type == "object"
        text = f"class {shape.name}(_kw.{base_of(kind.node_type).__name__}):\n"
        text += docstring(describe(shape, kind), _INDENT) + self._outputs(shape)
        text += f"    def __init__(self, {self._parameters(kind, shape, '')}) -> None: ...\n"
        if is_object:
            text += f"    @classmethod\n    def patch(cls, {self._parameters(kind, shape, _PATCH)}) -> _t.Self:\n"
            text += (
                '        """Set these fields of an object that the stack does not own, until the patch is removed."""\n'
            )
        return text

    def _parameters(self, kind: Kind, shape: Shape, suffix: str) -> str:
        fields = attributes(shape, is_kind=True)
        not_inputs = ("apiVersion", "kind", "status") if kind.node_type == "object" else ()
        keywords = [
            f"{name}: {self._input_of(field, suffix)}{'' if field.required and not suffix else ' = ...'}"
            for name, field in fields.items()
            if field.name not in not_inputs and not field.read_only
        ]
        scope = NameAllocator(fields)
        rest = [f"**{scope.claim('fields')}: _t.Any"] if shape.open else []
        return ", ".join([f"{scope.claim('name')}: str, /, *", *keywords, "opts: _kw.Options | None = None", *rest])

    def _typed_dict(self, shape: Shape, suffix: str) -> str:
        """Return a TypedDict.

        Keys that cannot be written in a class body go in a base class, in the functional syntax.
        """
        name, documented = shape.name + suffix, suffix != _PATCH
        body = docstring(shape.doc, _INDENT) if documented else ""
        irregular_keys = []
        for field in (field for field in shape.fields if not field.read_only):
            type_ = self._input_of(field, _PATCH if suffix == _PATCH else "")
            type_ = f"_t.Required[{type_}]" if field.required and documented else type_
            if _can_be_class_attribute(field.name):
                body += f"    {field.name}: {type_}\n{docstring(field.doc, _INDENT) if documented else ''}"
            else:
                irregular_keys.append(f"{quoted(field.name)}: {type_}")
        if not irregular_keys:
            return f"class {name}(_t.TypedDict, total=False):\n{body or _EMPTY}"
        base = f'_{name}_Keys = _t.TypedDict("_{name}_Keys", {{{", ".join(irregular_keys)}}}, total=False)\n'
        return f"{base}class {name}(_{name}_Keys, total=False):\n{body or _EMPTY}"

    def _outputs(self, shape: Shape) -> str:
        return "".join(
            f"    {name}: {self._output(field.type)}\n{docstring(field.doc.partition('. ')[0], _INDENT)}"
            for name, field in attributes(shape, shape.name in self._kinds).items()
        )

    def _input_of(self, field: Field, suffix: str) -> str:
        return self._input(field.type, suffix) + (" | None" if field.nullable and field.type != JSON else "")

    def _input(self, type_: Type, suffix: str) -> str:
        """Return an input's annotation.

        A whole shape cannot be an Output, as that union makes type errors unreadable.
        """
        if isinstance(type_, Named):
            name = self._name(type_) + (suffix or ("_Manifest" if type_ in self._modules.kinds else ""))
            return f"{name} | _kw.OpenFields" if type_ in self._modules.open else name
        if not isinstance(type_, Scalar):
            container = "List" if isinstance(type_, ListOf) else "Map"
            return f"_kw.{container}[{self._input(type_.item, suffix)}, {_plain_type(type_.item, _INPUT_TYPES)}]"
        if type_.choices:
            return f"_t.Literal[{', '.join(map(quoted, type_.choices))}] | _kw.Output[{_OUTPUT_TYPES[type_.name]}]"
        return "_t.Any" if type_ == JSON else f"_kw.Input[{_INPUT_TYPES[type_.name]}]"

    def _output(self, type_: Type) -> str:
        if isinstance(type_, Named):
            return f"{self._name(type_)}_Output"
        if isinstance(type_, Scalar):
            return "_kw.JsonOutput" if type_ == JSON else f"_kw.Output[{_OUTPUT_TYPES[type_.name]}]"
        container = "List" if isinstance(type_, ListOf) else "Map"
        return f"_kw.{container}Output[{self._output(type_.item)}, {_plain_type(type_.item, _OUTPUT_TYPES)}]"

    def _name(self, type_: Named) -> str:
        return type_.name if type_.package == self._package.path else f"{_alias(type_.package)}.{type_.name}"


def _plain_type(type_: Type, scalars: dict[str, str]) -> str:
    """Return the type of the plain value inside an Output."""
    if isinstance(type_, Scalar):
        return scalars[type_.name]
    if isinstance(type_, Named):
        return "_kw.Fields"
    item = _plain_type(type_.item, _OUTPUT_TYPES)
    return f"list[{item}]" if isinstance(type_, ListOf) else f"dict[str, {item}]"


def _can_be_class_attribute(key: str) -> bool:
    """Return whether a class body can bind the key without hiding a type name. Those start with a capital or `_`."""
    return key.isascii() and key.isidentifier() and key[0].islower() and key not in SHADOWING


def _alias(path: str) -> str:
    return "_" + path.replace("/", "_")
