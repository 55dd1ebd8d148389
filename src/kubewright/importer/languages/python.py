"""Writes a program in Python, formatted as ruff and black would."""

import keyword

from kubewright.codegen.identifiers import snake
from kubewright.codegen.model import Named
from kubewright.codegen.python.names import attributes
from kubewright.graph.values import SecretConfig, Value
from kubewright.importer.languages.formatter import Code, Formatter, Group, fits_multiline_literal, quoted
from kubewright.importer.program import Declaration, ImportedProgram
from kubewright.importer.typed_values import CUSTOM_RESOURCE

_FORMATTER = Formatter("    ", 88)
_RESERVED_KEYWORDS = ("api_version", "opts", "__debug__")


def source(program: ImportedProgram) -> tuple[str, str]:
    aliases = program.aliases(lambda group, version: f"{group}_{version}")
    body = "\n".join(
        f"{_FORMATTER.text(_declaration(declaration, program, aliases))}\n" for declaration in program.declarations
    )
    uses_runtime = program.secrets or any(
        declaration.options or declaration.fields.type == CUSTOM_RESOURCE for declaration in program.declarations
    )
    imports = ["import kubewright as kw\n"] if uses_runtime else []
    for path, alias in aliases.items():
        group, version = path.split("/")
        imports.append(f"from kubewright.k8s.{group} import {version} as {alias}\n")
    return "__main__.py", f"{''.join(imports)}\n{body}"


def _declaration(declaration: Declaration, program: ImportedProgram, aliases: dict[str, str]) -> Code:
    type_, fields = declaration.fields.type, declaration.fields.plain()
    assert isinstance(type_, Named)
    if type_ != CUSTOM_RESOURCE:
        call = f"{aliases[type_.package]}.{type_.name}"
        names = {field.name: name for name, field in attributes(program.types.shapes[type_], is_kind=True).items()}
        fields = {names[name]: value for name, value in fields.items()}
    elif all(map(_can_be_keyword_argument, fields)):
        call, fields = "kw.CustomResource", {"api_version": fields.pop("apiVersion")} | fields
    else:
        call, fields = "kw.ConfigGroup", {"objs": [declaration.to_manifest()]}
    arguments = [("", _code(declaration.key.name)), *((f"{name}=", _code(value)) for name, value in fields.items())]
    if declaration.options:
        options = [(f"{snake(option)}=", _code(value)) for option, value in declaration.options.items()]
        arguments.append(("opts=", Group("kw.Options(", options, ")")))
    return Group(f"{call}(", arguments, ")")


def _can_be_keyword_argument(name: str) -> bool:
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name) and name not in _RESERVED_KEYWORDS


def _code(value: Value) -> Code:
    if isinstance(value, dict):
        return Group("{", [(f"{_text(name)}: ", _code(item)) for name, item in value.items()], "}")
    if isinstance(value, list):
        return Group("[", [("", _code(item)) for item in value], "]")
    if isinstance(value, SecretConfig):
        return Group("kw.config.secret(", [("", quoted(value.name))], ")")
    if not isinstance(value, str):
        return repr(value).replace("e+", "e")
    return f'"""\\\n{value}"""' if fits_multiline_literal(value, "\\", '"""') and value[-1] != '"' else _text(value)


def _text(text: str) -> str:
    """Quote text, with single quotes if they need fewer escapes."""
    if text.count('"') <= text.count("'"):
        return quoted(text)
    return "'" + '"'.join(quoted(piece)[1:-1].replace("'", "\\'") for piece in text.split('"')) + "'"
