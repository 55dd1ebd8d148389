"""Names, literals and comments as gofmt would leave them."""

import re
from collections.abc import Collection, Iterable
from functools import cache

from kubewright.codegen.model import Field
from kubewright.codegen.naming import Scope, pascal, words
from kubewright.codegen.runtimes import printable_lines

_INITIALISMS = {
    *("api", "ca", "cidr", "cpu", "csi", "dns", "fc", "fs", "grpc", "http", "id", "ip", "iscsi", "json", "nfs"),
    *("os", "qos", "rbd", "se", "ssh", "tcp", "tls", "ttl", "tty", "udp", "uid", "uri", "url", "yaml"),
}
_NOT_PLAIN = re.compile(r"[^ -~]|[\"\\`]")
_DIRECTIVE = re.compile(r"\s*(\+build|go:build)")
_CURLED_BY_GOFMT = re.compile(r"``|''")


def field_names(fields: Iterable[Field], reserved: Collection[str]) -> dict[str, Field]:
    """Where two fields would share a name, the plainer spelling keeps it."""
    fields, scope, names = list(fields), Scope(), {}
    for field in sorted(fields, key=lambda field: (not field.name.isalnum(), field.name[:1].isupper())):
        name = _exported(field.name)
        names[field.name] = scope.claim(f"{name}_" if name in reserved else name)
    return {names[field.name]: field for field in fields}


@cache
def _exported(wire_name: str) -> str:
    """As client-go spells it: `httpGet` gives HTTPGet."""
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
    """One line that starts with the name, because gofmt rewrites the lists and headings of longer ones."""
    line = _CURLED_BY_GOFMT.sub('"', " ".join(" ".join(printable_lines(text)).split()))
    if not line:
        return ""
    return f"// {line}\n" if line.startswith(f"{name} ") else f"// {name}: {line}\n"
