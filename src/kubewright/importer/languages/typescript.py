"""Writes a program in TypeScript."""

import json
import re

from kubewright.codegen.identifiers import pascal
from kubewright.codegen.model import Named
from kubewright.graph.values import SecretConfig, Value
from kubewright.importer.languages.formatter import Code, Formatter, Group, fits_multiline_literal, quoted
from kubewright.importer.program import Declaration, ImportedProgram
from kubewright.importer.typed_values import CUSTOM_RESOURCE

_FORMATTER = Formatter("  ", 120)
_IDENTIFIER = re.compile(r"[A-Za-z_$][A-Za-z0-9_$]*")


def source(program: ImportedProgram) -> tuple[str, str]:
    aliases = program.aliases(lambda group, version: group + pascal(version))
    body = "\n".join(
        f"{_FORMATTER.text(_declaration(declaration, aliases), suffix=';')};\n" for declaration in program.declarations
    )
    uses_runtime = program.secrets or any(
        declaration.fields.type == CUSTOM_RESOURCE for declaration in program.declarations
    )
    imports = ['import * as kw from "kubewright";\n'] if uses_runtime else []
    imports += [f'import * as {alias} from "kubewright/k8s/{path}";\n' for path, alias in aliases.items()]
    return "index.ts", f"{''.join(imports)}\n{body}"


def _declaration(declaration: Declaration, aliases: dict[str, str]) -> Code:
    type_ = declaration.fields.type
    assert isinstance(type_, Named)
    values = [declaration.key.name, declaration.fields.plain(), declaration.options]
    while not values[-1]:
        values.pop()
    module = "kw" if type_ == CUSTOM_RESOURCE else aliases[type_.package]
    return Group(
        f"new {module}.{type_.name}(",
        [("", _code(value)) for value in values],
        ")",
        hug_last_item=not declaration.options,
    )


def _code(value: Value) -> Code:
    if isinstance(value, dict):
        return Group("{", [(f"{_key(name)}: ", _code(item)) for name, item in value.items()], "}", padding=" ")
    if isinstance(value, list):
        return Group("[", [("", _code(item)) for item in value], "]")
    if isinstance(value, SecretConfig):
        return f"kw.config.secret({_text(value.name)})"
    if isinstance(value, str):
        return f"`{value}`" if fits_multiline_literal(value, "`", "\\", "${") else _text(value)
    return f"{value}n" if isinstance(value, int) and abs(value) >= 2**53 else json.dumps(value)


def _key(name: str) -> str:
    if name == "__proto__":  # JavaScript treats this as an ordinary field only if the key is computed.
        return f"[{_text(name)}]"
    return name if _IDENTIFIER.fullmatch(name) else _text(name)


def _text(text: str) -> str:
    return quoted(text, "\\u{{{:x}}}")
