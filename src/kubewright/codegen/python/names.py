"""Chooses the Python names of fields and packages, and quotes text."""

import json
import keyword
import re

from kubewright.codegen.identifiers import NameAllocator, snake
from kubewright.codegen.model import Field, Model, Named, Package, Shape

SHADOWING = frozenset(keyword.kwlist) | {"bool", "classmethod", "dict", "float", "int", "list", "str"}
"""Names that a class body cannot bind, or that its annotations need."""
_RESERVED_ON_OUTPUTS = SHADOWING | {"all", "apply", "or_else"}
_RESERVED_ON_KINDS = _RESERVED_ON_OUTPUTS | {"cls", "opts", "patch", "read", "self"}
_UNSAFE_IN_DOCSTRING = re.compile(r'\\|"(?="|\Z)|[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]')


def attributes(shape: Shape, is_kind: bool) -> dict[str, Field]:
    """Return the fields by their Python names.

    If two would share a name, the one with the plainer JSON name gets it.
    """
    reserved = _RESERVED_ON_KINDS if is_kind else _RESERVED_ON_OUTPUTS
    scope = NameAllocator()
    names = {}
    for field in sorted(shape.fields, key=lambda field: (not field.name.isalnum(), field.name[:1].isupper())):
        name = snake(field.name)
        names[field.name] = scope.claim(f"{name}_" if name in reserved else name)
    return {names[field.name]: field for field in shape.fields}


class Modules:
    """The facts about a model's packages that are needed to refer from one package to another."""

    def __init__(self, model: Model) -> None:
        self._paths = {package.path for package in model.packages}
        self.kinds = {Named(package.path, kind.shape) for package in model.packages for kind in package.kinds}
        self.open = {
            Named(package.path, shape.name) for package in model.packages for shape in package.shapes if shape.open
        }

    def name(self, path: str, importer: Package) -> str:
        root = "." * (importer.path.count("/") + 1) if path in self._paths else "kubewright.k8s."
        return root + path.replace("/", ".")


def quoted(value: str | int) -> str:
    return json.dumps(value) if isinstance(value, int) or value.isascii() else ascii(value)


def docstring(text: str, indent: str) -> str:
    """Return the text as an indented docstring, or an empty string if there is no text."""
    if not (text := text.strip()):
        return ""
    text = _UNSAFE_IN_DOCSTRING.sub(lambda found: quoted(found[0])[1:-1], text.replace("\r\n", "\n"))
    if "\n" in text:
        text = "\n".join(f"{indent}{line}".rstrip() for line in text.split("\n")).lstrip() + f"\n{indent}"
    return f'{indent}"""{text}"""\n'
