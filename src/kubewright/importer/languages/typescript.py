"""A program in TypeScript."""

import json
import re

from kubewright.codegen.model import Named
from kubewright.codegen.naming import pascal
from kubewright.graph.values import SecretConfig, Value
from kubewright.importer.languages.layout import Code, Group, Layout, quoted, reads_as_block
from kubewright.importer.program import Declaration, Program
from kubewright.importer.typed import CUSTOM

_LAYOUT = Layout("  ", 120)
_IDENTIFIER = re.compile(r"[A-Za-z_$][A-Za-z0-9_$]*")


def source(program: Program) -> tuple[str, str]:
    aliases = program.aliases(lambda group, version: group + pascal(version))
    body = "\n".join(f"{_LAYOUT.text(_declaration(one, aliases), tail=';')};\n" for one in program.declarations)
    uses_runtime = program.secrets or any(one.fields.type == CUSTOM for one in program.declarations)
    imports = ['import * as kw from "kubewright";\n'] * bool(uses_runtime)
    imports += [f'import * as {alias} from "kubewright/k8s/{path}";\n' for path, alias in aliases.items()]
    return "index.ts", f"{''.join(imports)}\n{body}"


def _declaration(one: Declaration, aliases: dict[str, str]) -> Code:
    type_ = one.fields.type
    assert isinstance(type_, Named)
    values = [one.key.name, one.fields.plain(), dict.fromkeys(one.flags, True)]
    while not values[-1]:
        values.pop()
    module = "kw" if type_ == CUSTOM else aliases[type_.package]
    return Group(f"new {module}.{type_.name}(", [("", _code(value)) for value in values], ")", hugs=not one.flags)


def _code(value: Value) -> Code:
    if isinstance(value, dict):
        return Group("{", [(f"{_key(name)}: ", _code(item)) for name, item in value.items()], "}", padding=" ")
    if isinstance(value, list):
        return Group("[", [("", _code(item)) for item in value], "]")
    if isinstance(value, SecretConfig):
        return f"kw.config.secret({_text(value.name)})"
    if isinstance(value, str):
        return f"`{value}`" if reads_as_block(value, "`", "\\", "${") else _text(value)
    return f"{value}n" if isinstance(value, int) and abs(value) >= 2**53 else json.dumps(value)


def _key(name: str) -> str:
    if name == "__proto__":  # Only a computed key makes it a field.
        return f"[{_text(name)}]"
    return name if _IDENTIFIER.fullmatch(name) else _text(name)


def _text(text: str) -> str:
    return quoted(text, "\\u{{{:x}}}")
