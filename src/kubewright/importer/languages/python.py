"""A program in Python, as ruff and black would format it."""

import keyword

from kubewright.codegen.model import Named
from kubewright.codegen.naming import snake
from kubewright.codegen.python.names import attributes
from kubewright.graph.values import SecretConfig, Value
from kubewright.importer.languages.layout import Code, Group, Layout, quoted, reads_as_block
from kubewright.importer.program import Declaration, Program
from kubewright.importer.typed import CUSTOM

_LAYOUT = Layout("    ", 88)
_TAKEN = ("api_version", "opts", "__debug__")


def source(program: Program) -> tuple[str, str]:
    aliases = program.aliases(lambda group, version: f"{group}_{version}")
    body = "\n".join(f"{_LAYOUT.text(_declaration(one, program, aliases))}\n" for one in program.declarations)
    uses_runtime = program.secrets or any(one.flags or one.fields.type == CUSTOM for one in program.declarations)
    imports = ["import kubewright as kw\n"] * bool(uses_runtime)
    for path, alias in aliases.items():
        group, version = path.split("/")
        imports.append(f"from kubewright.k8s.{group} import {version} as {alias}\n")
    return "__main__.py", f"{''.join(imports)}\n{body}"


def _declaration(one: Declaration, program: Program, aliases: dict[str, str]) -> Code:
    type_, fields = one.fields.type, one.fields.plain()
    assert isinstance(type_, Named)
    if type_ != CUSTOM:
        call = f"{aliases[type_.package]}.{type_.name}"
        names = {field.name: name for name, field in attributes(program.types.shapes[type_], is_kind=True).items()}
        fields = {names[name]: value for name, value in fields.items()}
    elif all(map(_is_keyword, fields)):
        call, fields = "kw.CustomResource", {"api_version": fields.pop("apiVersion")} | fields
    else:
        call, fields = "kw.ConfigGroup", {"objs": [one.named()]}
    arguments = [("", _code(one.key.name)), *((f"{name}=", _code(value)) for name, value in fields.items())]
    if one.flags:
        arguments.append(("opts=", Group("kw.Options(", [(f"{snake(flag)}=", "True") for flag in one.flags], ")")))
    return Group(f"{call}(", arguments, ")")


def _is_keyword(name: str) -> bool:
    """Whether it can be passed as a keyword argument of its own."""
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name) and name not in _TAKEN


def _code(value: Value) -> Code:
    if isinstance(value, dict):
        return Group("{", [(f"{_text(name)}: ", _code(item)) for name, item in value.items()], "}")
    if isinstance(value, list):
        return Group("[", [("", _code(item)) for item in value], "]")
    if isinstance(value, SecretConfig):
        return Group("kw.config.secret(", [("", quoted(value.name))], ")")
    if not isinstance(value, str):
        return repr(value).replace("e+", "e")
    return f'"""\\\n{value}"""' if reads_as_block(value, "\\", '"""') and value[-1] != '"' else _text(value)


def _text(text: str) -> str:
    """Single quotes where they need fewer escapes."""
    if text.count('"') <= text.count("'"):
        return quoted(text)
    return "'" + '"'.join(quoted(piece)[1:-1].replace("'", "\\'") for piece in text.split('"')) + "'"
