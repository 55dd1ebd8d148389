"""Writes Go names, literals and comments in the form that gofmt leaves unchanged."""

import re
from collections.abc import Collection, Iterable
from functools import cache

from kubewright.codegen.identifiers import NameAllocator, pascal, words
from kubewright.codegen.model import Field
from kubewright.codegen.runtimes import printable_lines

SCALAR_TYPES = {"string": "string", "quantity": "string", "integer": "int", "number": "float64", "boolean": "bool"}
_INITIALISMS = {
    *("api", "ca", "cidr", "cpu", "csi", "dns", "fc", "fs", "grpc", "http", "id", "ip", "iscsi", "json", "nfs"),
    *("os", "qos", "rbd", "se", "ssh", "tcp", "tls", "ttl", "tty", "udp", "uid", "uri", "url", "yaml"),
}
_NOT_PLAIN = re.compile(r"[^ -~]|[\"\\`]")
_DIRECTIVE = re.compile(r"\s*(\+build|go:build)")
_CURLED_BY_GOFMT = re.compile(r"``|''")


def field_names(fields: Iterable[Field], reserved: Collection[str]) -> dict[str, Field]:
    """Return the fields by their Go names.

    If two would have the same name, the one with the plainer JSON name gets it.
    """
    fields, scope, names = list(fields), NameAllocator(), {}
    for field in sorted(fields, key=lambda field: (not field.name.isalnum(), field.name[:1].isupper())):
        name = _exported(field.name)
        names[field.name] = scope.claim(f"{name}_" if name in reserved else name)
    return {names[field.name]: field for field in fields}


@cache
def _exported(wire_name: str) -> str:
    """Return the exported name that client-go would use: `httpGet` gives HTTPGet."""
    name, first = pascal(wire_name), words(wire_name)[0]
    return first.upper() + name[len(first) :] if first in _INITIALISMS else name


def quoted(text: str) -> str:
    return '"' + _NOT_PLAIN.sub(lambda found: f"\\U{ord(found[0]):08x}", text) + '"'


def tag(wire_name: str) -> str:
    return f"`kw:{quoted(wire_name)}`"


@cache
def field_comment(text: str) -> str:
    lines = (f"({line.lstrip()})" if _DIRECTIVE.match(line) else line for line in printable_lines(text))
    return "".join(f"\t// {line}\n" if line else "\t//\n" for line in lines)


def type_comment(name: str, text: str) -> str:
    """Return a one-line comment that starts with the name.

    gofmt would rewrite the lists and headings of a longer one.
    """
    line = _CURLED_BY_GOFMT.sub('"', " ".join(" ".join(printable_lines(text)).split()))
    if not line:
        return ""
    return f"// {line}\n" if line.startswith(f"{name} ") else f"// {name}: {line}\n"
