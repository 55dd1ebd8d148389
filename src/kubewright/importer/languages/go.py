"""A program in Go, as gofmt would format it."""

import json
from statistics import geometric_mean

from kubewright.codegen import components
from kubewright.codegen.go.text import field_names
from kubewright.codegen.model import JSON, ListOf, MapOf, Named, Scalar, Type
from kubewright.codegen.naming import pascal
from kubewright.graph.values import SecretConfig, Value
from kubewright.importer.languages.layout import Code, Group, Layout, quoted, reads_as_block
from kubewright.importer.program import Declaration, Program
from kubewright.importer.typed import Part

_WRAPPERS = {str: "String", int: "Int", float: "Float", bool: "Bool"}
_PLAIN = {"string": "string", "quantity": "string", "integer": "int", "number": "float64", "boolean": "bool"}
_LITERALS = {(ListOf, "string"): "kw.Strings", (ListOf, "int"): "kw.Ints", (MapOf, "string"): "kw.StringMap"}
_SHORT_KEY, _KEY_RATIO = 40, 2.5


class _Gofmt(Layout):
    def aligned(self, rows: list[tuple[str, str]]) -> list[tuple[str, str]]:
        """Values line up in runs, which end at a value of several lines, or at a key far unlike those above."""
        runs: list[list[tuple[str, str]]] = []
        sizes: list[int] = []
        for lead, text in rows:
            size = 0 if "\n" in text else max(len(lead.encode()) - len(": "), 0)
            if not (size and sizes and sizes[-1] and _is_alike(size, sizes)):
                runs.append([])
                sizes = []
            runs[-1].append((lead, text))
            sizes.append(size)
        widths = (max(len(lead) for lead, _ in run) for run in runs)
        return [(lead.ljust(width), text) for run, width in zip(runs, widths, strict=True) for lead, text in run]


def _is_alike(size: int, above: list[int]) -> bool:
    return max(size, above[-1]) <= _SHORT_KEY or 1 / _KEY_RATIO < size / geometric_mean(above) < _KEY_RATIO


def source(program: Program) -> tuple[str, str]:
    writer, layout = _Writer(program), _Gofmt("\t", 120)
    body = "\n".join(f"\t{layout.text(writer.declaration(one), depth=1)}\n" for one in program.declarations)
    imports = "".join(f'\t{_alias(path)} "kubewright/k8s/{path}"\n' for path in sorted(writer.packages))
    return "main.go", (
        f'package main\n\nimport (\n\tkw "kubewright"\n{imports})\n\n'
        f"func main() {{ kw.Run(declare) }}\n\nfunc declare() error {{\n{body}\n\treturn nil\n}}\n"
    )


def _alias(path: str) -> str:
    return "kw" if path == components.PATH else path.replace("/", "")


class _Writer:
    def __init__(self, program: Program) -> None:
        self.packages: set[str] = set()
        self._shapes = program.types.shapes
        self._names: dict[Named, dict[str, str]] = {}

    def declaration(self, one: Declaration) -> Code:
        arguments = [quoted(one.key.name), self._code(one.fields, self._spelled(one.fields.type))]
        if one.flags:
            arguments.append(Group("kw.Options{", [(f"{pascal(flag)}: ", "kw.Bool(true)") for flag in one.flags], "}"))
        return Group("kw.New(", [("", argument) for argument in arguments], ")", hugs=not one.flags)

    def _spelled(self, type_: Type) -> str:
        """The type of a struct, or of a slice or map of them."""
        if isinstance(type_, Named):
            self.packages |= {type_.package} - {components.PATH}
            return f"{_alias(type_.package)}.{type_.name}"
        if isinstance(type_, Scalar):
            return "kw.JSON" if type_ == JSON else "kw.IntOrString"
        if isinstance(type_.item, Scalar) and type_.item.name in _PLAIN:
            return f"kw.Input[{'[]' if isinstance(type_, ListOf) else 'map[string]'}{_PLAIN[type_.item.name]}]"
        return ("[]" if isinstance(type_, ListOf) else "map[string]") + self._spelled(type_.item)

    def _code(self, part: Part, struct: str | None = None) -> Code:
        """`struct` is what leads a struct's braces: by default a pointer to it, and nothing inside a slice."""
        type_ = part.type
        value: Value = part.value
        if isinstance(type_, Named):
            return Group(
                f"&{self._spelled(type_)}{{" if struct is None else f"{struct}{{", self._fields(type_, value), "}"
            )
        if not isinstance(value, dict | list):
            return _scalar(part, wrapped=type_ != JSON)
        parts = list(value.values()) if isinstance(value, dict) else value
        leads = [f"{quoted(name)}: " for name in value] if isinstance(value, dict) else [""] * len(value)
        if isinstance(type_, Scalar) or type_ == MapOf(JSON):
            name, codes = "kw.Object" if isinstance(value, dict) else "[]kw.JSON", list(map(self._code, parts))
        elif isinstance(type_.item, Scalar) and (plain := _PLAIN.get(type_.item.name)):
            known = not any(isinstance(one.value, SecretConfig) for one in parts)
            literal = _LITERALS.get((type(type_), plain)) if known else None
            name = literal or f"kw.{'List' if isinstance(type_, ListOf) else 'Map'}[{plain}]"
            codes = [_scalar(one, wrapped=not literal) for one in parts]
        else:
            name, codes = self._spelled(type_), [self._code(one, "") for one in parts]
        hugs = isinstance(value, list) and len(value) == 1 and isinstance(parts[0].type, Named)
        return Group(f"{name}{{", list(zip(leads, codes, strict=True)), "}", hugs=hugs)

    def _fields(self, type_: Named, members: dict[str, Part]) -> list[tuple[str, Code]]:
        if type_ not in self._names:
            named = field_names(self._shapes[type_].fields, ("Extra",))
            # A kind's struct has no status, nor can a field of a struct be an explicit null.
            self._names[type_] = {field.name: name for name, field in named.items() if field.name != "status"}
        names = self._names[type_]
        extra = {name: one for name, one in members.items() if name not in names or one.value is None}
        fields = [(f"{names[name]}: ", self._code(one)) for name, one in members.items() if name not in extra]
        return fields + [("Extra: ", self._code(Part(JSON, extra)))] * bool(extra)


def _scalar(part: Part, wrapped: bool) -> str:
    value: Value = part.value
    if isinstance(value, SecretConfig):
        return f"kw.SecretConfig({quoted(value.name)})"
    if part.type == Scalar("quantity"):
        value = str(value)
    elif part.type == Scalar("number"):
        value = float(value)
    if isinstance(value, str):
        literal = f"`{value}`" if reads_as_block(value, "`") else quoted(value)
    else:
        literal = "nil" if value is None else json.dumps(value)
    return f"kw.{_WRAPPERS[type(value)]}({literal})" if wrapped else literal
