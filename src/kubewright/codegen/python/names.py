"""What fields and packages are called in Python, and how text is quoted."""

import json
import keyword
import re

from kubewright.codegen.model import Field, Model, Named, Package, Shape
from kubewright.codegen.naming import Scope, snake

SHADOWING = frozenset(keyword.kwlist) | {"bool", "classmethod", "dict", "float", "int", "list", "str"}
"""Names that a class body cannot bind, or that its annotations need."""
_ON_OUTPUTS = SHADOWING | {"all", "apply", "or_else"}
_ON_KINDS = _ON_OUTPUTS | {"cls", "opts", "patch", "read", "self"}
_UNSAFE_IN_DOCSTRING = re.compile(r'\\|"(?="|\Z)|[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]')


def attributes(shape: Shape, is_kind: bool) -> dict[str, Field]:
    """The fields by their Python names. Where two would share one, the plainer spelling keeps it."""
    reserved = _ON_KINDS if is_kind else _ON_OUTPUTS
    scope = Scope()
    names = {}
    for field in sorted(shape.fields, key=lambda field: (not field.name.isalnum(), field.name[:1].isupper())):
        name = snake(field.name)
        names[field.name] = scope.claim(f"{name}_" if name in reserved else name)
    return {names[field.name]: field for field in shape.fields}


class Modules:
    """What one package must know of the model's others."""

    def __init__(self, model: Model) -> None:
        self._paths = {package.path for package in model.packages}
        self.kinds = {Named(package.path, kind.shape) for package in model.packages for kind in package.kinds}
        self.open = {Named(p.path, shape.name) for p in model.packages for shape in p.shapes if shape.open}

    def name(self, path: str, importer: Package) -> str:
        root = "." * (importer.path.count("/") + 1) if path in self._paths else "kubewright.k8s."
        return root + path.replace("/", ".")


def quoted(value: str | int) -> str:
    return json.dumps(value) if isinstance(value, int) or value.isascii() else ascii(value)


def docstring(text: str, indent: str) -> str:
    """A line or more, or nothing for no text."""
    if not (text := text.strip()):
        return ""
    text = _UNSAFE_IN_DOCSTRING.sub(lambda found: quoted(found[0])[1:-1], text.replace("\r\n", "\n"))
    if "\n" in text:
        text = "\n".join(f"{indent}{line}".rstrip() for line in text.split("\n")).lstrip() + f"\n{indent}"
    return f'{indent}"""{text}"""\n'
