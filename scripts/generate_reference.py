"""Writes the manual's reference of the command line and of the Python API, from their source."""

import ast
import inspect
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from functools import cache
from importlib import import_module
from pathlib import Path

import click

from kubewright.cli import COMMANDS, cli

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
NOTICE = "<!-- Written by `make reference`. Edit the source instead. -->"
SHARED_FROM = 3
"""An option of `up` that this many commands take is described only once."""

COMMANDS_INTRO = """\
This is the text of `kubewright COMMAND --help`. [Using the command line](cli.md) has the rules that commands share."""
API_INTRO = """\
`kubewright` is for [writing programs](python.md), `kubewright.testing` for [testing them](python.md#testing-a-program),
and `kubewright.api` for [running them](../how-to/api.md). Your editor shows the types of `kubewright.k8s` and
`kubewright.gke`, with the documentation of each field."""
API_MODULES = {
    "kubewright": "kubewright.sdk.public",
    "kubewright.testing": "kubewright.testing",
    "kubewright.api": "kubewright.api",
}
NO_BODY = ast.Expr(ast.Constant(...))


def leaf_commands(parent: click.Context) -> Iterator[click.Context]:
    group = parent.command
    assert isinstance(group, click.Group)
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        assert command
        context = click.Context(command, parent, info_name=name)
        yield from leaf_commands(context) if isinstance(command, click.Group) else [context]


def options_of(context: click.Context) -> list[tuple[str, str]]:
    """The usage and the help of each option."""
    options = (parameter for parameter in context.command.params if isinstance(parameter, click.Option))
    return [record for option in options if (record := option.get_help_record(context))]


def table(heading: str, rows: list[tuple[str, str]]) -> str:
    escaped = ([" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows)
    return "\n".join([f"| {heading} | Meaning |", "|---|---|", *(f"| {name} | {text} |" for name, text in escaped)])


def option_table(options: list[tuple[str, str]]) -> str:
    return table("Option", [(f"`{usage}`", text) for usage, text in options])


def long_name(usage: str) -> str:
    return usage.split(", ")[-1].split()[0]


def help_paragraph(text: str) -> str:
    """Click's `\\b` marks a paragraph that is not wrapped. In our help, that is a title followed by commands."""
    if not text.startswith("\b\n"):
        return text
    _, title, *commands = map(str.strip, text.splitlines())
    return "\n".join([title, "", "```text", *commands, "```"])


def command_section(context: click.Context, shared: list[tuple[str, str]]) -> Iterator[str]:
    options = options_of(context)
    yield f"## {context.command_path.removeprefix('kubewright ')}"
    yield f"`{' '.join([context.command_path, *context.command.collect_usage_pieces(context)])}`"
    yield from map(help_paragraph, inspect.cleandoc(context.command.help or "").split("\n\n"))
    if own := [option for option in options if option not in shared]:
        yield option_table(own)
    if names := [f"`{long_name(usage)}`" for usage, text in options if (usage, text) in shared]:
        yield f"[Shared options](#shared-options): {', '.join(names)}."


def commands_page() -> str:
    contexts = list(leaf_commands(click.Context(cli, info_name="kubewright")))
    uses = Counter(option for context in contexts for option in options_of(context))
    (up,) = (context for context in contexts if context.command_path == "kubewright up")
    shared = [option for option in options_of(up) if uses[option] >= SHARED_FROM]
    anchors: dict[str, str] = {}
    for context in contexts:
        _, *words = context.command_path.split()
        anchors.setdefault(words[0], "-".join(words))
    overview = table("Command", [(f"[`{name}`](#{anchors[name]})", text) for name, text in COMMANDS.items()])
    sections = [part for context in contexts for part in command_section(context, shared)]
    return page("# Commands", COMMANDS_INTRO, overview, "## Shared options", option_table(shared), *sections)


def is_public(name: str) -> bool:
    return name == "__init__" or not name.startswith("_")


def is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def with_docstrings(statements: list[ast.stmt]) -> Iterator[tuple[ast.stmt, list[ast.stmt]]]:
    """Each statement, with the docstring that follows it if there is one."""
    for position, statement in enumerate(statements):
        yield statement, list(filter(is_docstring, statements[position + 1 : position + 2]))


@cache
def statements_of(module: str) -> list[ast.stmt]:
    return ast.parse(inspect.getsource(import_module(module))).body


def definition(module: str, name: str) -> list[ast.stmt]:
    """The interface of a name that a module defines, or that it imports from another module of kubewright."""
    found: list[ast.stmt] = []
    for statement, docstring in with_docstrings(statements_of(module)):
        match statement:
            case ast.ImportFrom(module=str(origin), names=aliases) if origin.startswith("kubewright"):
                if name in (alias.name for alias in aliases):
                    return definition(origin, name)
            case ast.ClassDef() if statement.name == name:
                found.append(class_interface(module, deepcopy(statement)))
            case ast.FunctionDef() if statement.name == name:
                found.append(signature(module, deepcopy(statement)))
            case ast.AnnAssign(target=ast.Name(id=target)) | ast.Assign(targets=[ast.Name(id=target)]):
                found += [statement, *docstring] if target == name else []
    return found


def class_interface(module: str, cls: ast.ClassDef) -> ast.ClassDef:
    """A base that the page does not list is replaced by its members and its own bases."""
    listed = {name for source in API_MODULES.values() for name in import_module(source).__all__}
    members, bases = public_members(module, cls.body), []
    for base in cls.bases:
        name = ast.unparse(base)
        match [] if name in listed else definition(module, name):
            case [ast.ClassDef(bases=inherited_bases, body=body)]:
                overridden = {member.name for member in members if isinstance(member, ast.FunctionDef)}
                inherited = body[1:] if is_docstring(body[0]) else body
                members += [member for member in inherited if getattr(member, "name", None) not in overridden]
                bases += inherited_bases
            case _:
                bases.append(base)
    cls.bases, cls.keywords = list({ast.unparse(base): base for base in bases}.values()), []
    cls.body = members or [NO_BODY]
    return cls


def public_members(module: str, statements: list[ast.stmt]) -> list[ast.stmt]:
    """The docstring, functions and attributes of a class or module, without their code."""
    members = list(filter(is_docstring, statements[:1]))
    for statement, docstring in with_docstrings(statements):
        match statement:
            case ast.FunctionDef(name=name) if is_public(name):
                members += instance_attributes(statement) if name == "__init__" else []
                members.append(signature(module, deepcopy(statement)))
            case ast.AnnAssign(target=ast.Name(id=name)) if is_public(name):
                members += [statement, *docstring]
    return members


def signature(module: str, function: ast.FunctionDef) -> ast.FunctionDef:
    """The function without its code. `**inputs: Unpack[Inputs]` is written out as keywords."""
    function.body = list(filter(is_docstring, function.body[:1])) or [NO_BODY]
    arguments = function.args
    match arguments.kwarg:
        case ast.arg(annotation=ast.Subscript(value=ast.Name(id="Unpack"), slice=ast.Name(id=name))):
            (inputs,) = definition(module, name)
            arguments.kwarg = None
            for field in ast.walk(inputs):
                if isinstance(field, ast.AnnAssign):
                    add_keyword(arguments, field)
    return function


def add_keyword(arguments: ast.arguments, field: ast.AnnAssign) -> None:
    match field.annotation:
        case ast.Subscript(value=ast.Name(id="Required"), slice=annotation):
            arguments.kw_defaults.append(None)
        case annotation:
            arguments.kw_defaults.append(NO_BODY.value)
    arguments.kwonlyargs.append(ast.arg(ast.unparse(field.target), annotation))


def instance_attributes(constructor: ast.FunctionDef) -> list[ast.stmt]:
    """What a constructor assigns to `self`. An attribute with no annotation has the type of its parameter."""
    parameters = [*constructor.args.args, *constructor.args.kwonlyargs]
    types = {parameter.arg: parameter.annotation for parameter in parameters}
    attributes: list[ast.stmt] = []
    for statement, docstring in with_docstrings(constructor.body):
        match statement:
            case ast.AnnAssign(target=ast.Attribute(attr=name), annotation=annotation) if is_public(name):
                attributes += [ast.AnnAssign(ast.Name(name), annotation, simple=1), *docstring]
            case ast.Assign(targets=[ast.Attribute(attr=name)], value=value) if is_public(name):
                known = types.get(name)
                attribute = f"{name}: {ast.unparse(known)}" if known else f"{name} = {ast.unparse(value)}"
                attributes += [*ast.parse(attribute).body, *docstring]
    return attributes


class DocstringQuotes(ast.NodeTransformer):
    """`ast.unparse` writes the docstring of an attribute as a plain string, so this gives it triple quotes."""

    def visit_Expr(self, node: ast.Expr) -> ast.Expr:
        match node.value:
            case ast.Constant(value=str(text)) if "\n" not in text:
                return ast.Expr(ast.Name(f'"""{text}"""'))
        return node


def member_source(module: str, name: str) -> str:
    member = getattr(import_module(module), name)
    if inspect.ismodule(member):
        statements = public_members(member.__name__, statements_of(member.__name__))
    else:
        statements = definition(module, name)
    return ast.unparse(DocstringQuotes().visit(deepcopy(ast.Module(statements, []))))


def formatted(sources: list[str]) -> list[str]:
    separator = "# next\n"
    command = [sys.executable, "-m", "ruff", "format", "--isolated", "--line-length=120", "--stdin-filename=api.pyi"]
    text = f"\n{separator}".join(sources)
    done = subprocess.run(command, input=text, stdout=subprocess.PIPE, encoding="utf-8", check=True)
    return [source.strip() for source in done.stdout.split(separator)]


def api_page() -> str:
    parts = []
    for title, module in API_MODULES.items():
        names = import_module(module).__all__
        sources = formatted([member_source(module, name) for name in names])
        parts.append(f"## {title}")
        parts += [f"### {name}\n\n```python\n{source}\n```" for name, source in zip(names, sources, strict=True)]
    return page("# Python API", API_INTRO, *parts)


def page(*parts: str) -> str:
    return "\n\n".join([NOTICE, *parts]) + "\n"


def pages() -> dict[Path, str]:
    return {FOLDER / "commands.md": commands_page(), FOLDER / "python-api.md": api_page()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
