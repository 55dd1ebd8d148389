"""Writes a program in Go, formatted as gofmt would."""

import json
from statistics import geometric_mean

from kubewright.codegen import components
from kubewright.codegen.go.text import SCALAR_TYPES, field_names
from kubewright.codegen.identifiers import pascal
from kubewright.codegen.model import JSON, ListOf, MapOf, Named, Scalar, Type
from kubewright.graph.values import SecretConfig, Value
from kubewright.importer.languages.formatter import Code, Formatter, Group, fits_multiline_literal, quoted
from kubewright.importer.program import Declaration, ImportedProgram
from kubewright.importer.typed_values import TypedValue

_WRAPPERS = {str: "String", int: "Int", float: "Float", bool: "Bool"}
_LITERALS = {(ListOf, "string"): "kw.Strings", (ListOf, "int"): "kw.Ints", (MapOf, "string"): "kw.StringMap"}
_SHORT_KEY, _KEY_RATIO = 40, 2.5


class _Gofmt(Formatter):
    def aligned(self, rows: list[tuple[str, str]]) -> list[tuple[str, str]]:
        """Pad keys so that values line up. As in gofmt, a multi-line value or a very different key starts a new run."""
        runs: list[list[tuple[str, str]]] = []
        sizes: list[int] = []
        for prefix, text in rows:
            size = 0 if "\n" in text else max(len(prefix.encode()) - len(": "), 0)
            if not (size and sizes and sizes[-1] and _has_similar_size(size, sizes)):
                runs.append([])
                sizes = []
            runs[-1].append((prefix, text))
            sizes.append(size)
        widths = (max(len(prefix) for prefix, _ in run) for run in runs)
        return [(prefix.ljust(width), text) for run, width in zip(runs, widths, strict=True) for prefix, text in run]


def _has_similar_size(size: int, above: list[int]) -> bool:
    return max(size, above[-1]) <= _SHORT_KEY or 1 / _KEY_RATIO < size / geometric_mean(above) < _KEY_RATIO


def source(program: ImportedProgram) -> tuple[str, str]:
    writer, formatter = _Writer(program), _Gofmt("\t", 120)
    body = "\n".join(
        f"\t{formatter.text(writer.declaration(declaration), depth=1)}\n" for declaration in program.declarations
    )
    imports = "".join(f'\t{_alias(path)} "kubewright/k8s/{path}"\n' for path in sorted(writer.packages))
    return "main.go", (
        f'package main\n\nimport (\n\tkw "kubewright"\n{imports})\n\n'
        f"func main() {{ kw.Run(declare) }}\n\nfunc declare() error {{\n{body}\n\treturn nil\n}}\n"
    )


def _option(value: bool | list[str]) -> Code:
    if isinstance(value, bool):
        return "kw.Bool(true)"
    return Group("[]string{", [("", quoted(path)) for path in value], "}")


def _alias(path: str) -> str:
    return "kw" if path == components.PATH else path.replace("/", "")


class _Writer:
    def __init__(self, program: ImportedProgram) -> None:
        self.packages: set[str] = set()
        self._shapes = program.types.shapes
        self._names: dict[Named, dict[str, str]] = {}

    def declaration(self, declaration: Declaration) -> Code:
        arguments = [
            quoted(declaration.key.name),
            self._code(declaration.fields, self._type_name(declaration.fields.type)),
        ]
        if declaration.options:
            options = [(f"{pascal(option)}: ", _option(value)) for option, value in declaration.options.items()]
            arguments.append(Group("kw.Options{", options, "}"))
        return Group("kw.New(", [("", argument) for argument in arguments], ")", hug_last_item=not declaration.options)

    def _type_name(self, type_: Type) -> str:
        """Return the Go name of a struct type, or of a slice or map type."""
        if isinstance(type_, Named):
            self.packages |= {type_.package} - {components.PATH}
            return f"{_alias(type_.package)}.{type_.name}"
        if isinstance(type_, Scalar):
            return "kw.JSON" if type_ == JSON else "kw.IntOrString"
        if isinstance(type_.item, Scalar) and type_.item.name in SCALAR_TYPES:
            return f"kw.Input[{'[]' if isinstance(type_, ListOf) else 'map[string]'}{SCALAR_TYPES[type_.item.name]}]"
        return ("[]" if isinstance(type_, ListOf) else "map[string]") + self._type_name(type_.item)

    def _code(self, typed: TypedValue, struct: str | None = None) -> Code:
        """Return the Go expression for a value.

        `struct` is the text before a struct's braces. It defaults to `&Type`, and is empty inside a slice.
        """
        type_ = typed.type
        value: Value = typed.value
        if isinstance(type_, Named):
            return Group(
                f"&{self._type_name(type_)}{{" if struct is None else f"{struct}{{", self._fields(type_, value), "}"
            )
        if not isinstance(value, dict | list):
            return _scalar(typed, wrapped=type_ != JSON)
        items = list(value.values()) if isinstance(value, dict) else value
        prefixes = [f"{quoted(name)}: " for name in value] if isinstance(value, dict) else [""] * len(value)
        if isinstance(type_, Scalar) or type_ == MapOf(JSON):
            name, codes = "kw.Object" if isinstance(value, dict) else "[]kw.JSON", list(map(self._code, items))
        elif isinstance(type_.item, Scalar) and (plain := SCALAR_TYPES.get(type_.item.name)):
            known = not any(isinstance(item.value, SecretConfig) for item in items)
            literal = _LITERALS.get((type(type_), plain)) if known else None
            name = literal or f"kw.{'List' if isinstance(type_, ListOf) else 'Map'}[{plain}]"
            codes = [_scalar(item, wrapped=not literal) for item in items]
        else:
            name, codes = self._type_name(type_), [self._code(item, "") for item in items]
        hug_last_item = isinstance(value, list) and len(value) == 1 and isinstance(items[0].type, Named)
        return Group(f"{name}{{", list(zip(prefixes, codes, strict=True)), "}", hug_last_item=hug_last_item)

    def _fields(self, type_: Named, members: dict[str, TypedValue]) -> list[tuple[str, Code]]:
        if type_ not in self._names:
            named = field_names(self._shapes[type_].fields, ("Extra",))
            # A kind's struct has no status field, and no struct field can be an explicit null. Both go in Extra.
            self._names[type_] = {field.name: name for name, field in named.items() if field.name != "status"}
        names = self._names[type_]
        extra = {name: item for name, item in members.items() if name not in names or item.value is None}
        fields = [(f"{names[name]}: ", self._code(item)) for name, item in members.items() if name not in extra]
        if extra:
            fields.append(("Extra: ", self._code(TypedValue(JSON, extra))))
        return fields


def _scalar(typed: TypedValue, wrapped: bool) -> str:
    value: Value = typed.value
    if isinstance(value, SecretConfig):
        return f"kw.SecretConfig({quoted(value.name)})"
    if typed.type == Scalar("quantity"):
        value = str(value)
    elif typed.type == Scalar("number"):
        value = float(value)
    if isinstance(value, str):
        literal = f"`{value}`" if fits_multiline_literal(value, "`") else quoted(value)
    else:
        literal = "nil" if value is None else json.dumps(value)
    return f"kw.{_WRAPPERS[type(value)]}({literal})" if wrapped else literal
