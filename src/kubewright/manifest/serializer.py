"""Writes YAML and JSON that Kubernetes, Helm, kustomize and any YAML library all read back as the same value."""

import re
from collections.abc import Iterable

import msgspec

from kubewright.graph.values import Json

# JSON allows these characters raw, but YAML, which the server uses for an apply, refuses or folds them.
_UNSAFE_BYTES = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]|\xef\xbb\xbf|\xef\xbf[\xbe\xbf]")
_PLAIN = re.compile(r"(?:[^\W\d]|/|--?[a-zA-Z]|[0-9]+(?:[mkMGTsh]|[KMGT]i)$)[^#]*")
_READ_AS_BOOLEAN_OR_NULL = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})
_LONGEST_SIMPLE_KEY = 1000


def to_json(value: Json) -> bytes:
    """Return compact JSON that is also safe as the YAML body of a server-side apply."""
    data = msgspec.json.encode(value)
    if data.isascii() and b"\x7f" not in data:
        return data
    return _UNSAFE_BYTES.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), data)


def to_yaml(value: Json) -> str:
    rows: list[str] = []
    if value and isinstance(value, (dict, list, tuple)):
        _write_entries(value, "", "", rows)
    else:
        rows.append(to_inline_yaml(value))
    return "\n".join(rows) + "\n"


def to_yaml_all(values: Iterable[Json]) -> str:
    return "---\n".join(map(to_yaml, values))


def to_inline_yaml(value: Json) -> str:
    """Return the value as one line of YAML. Text is quoted unless every reader would take it for text."""
    if isinstance(value, str) and _is_plain(value):
        return value
    text = to_json(value).decode()
    if isinstance(value, float) and "e" in text:  # YAML 1.1 needs a decimal point and a signed exponent.
        mantissa, exponent = text.split("e")
        return f"{mantissa if '.' in mantissa else mantissa + '.0'}e{int(exponent):+}"
    return text


def _is_plain(text: str) -> bool:
    return (
        _PLAIN.fullmatch(text) is not None
        and text.isprintable()
        and ": " not in text
        and text[-1] not in ": "
        and text.lower() not in _READ_AS_BOOLEAN_OR_NULL
        and text[0] != "_"
    )


def _write_entries(container: Json, prefix: str, indent: str, rows: list[str]) -> None:
    """Append the rows of a mapping or list.

    The first row starts with `prefix` instead of `indent`. It holds the dashes of the enclosing lists.
    """
    if isinstance(container, dict):
        for key, value in container.items():
            name = to_inline_yaml(key)
            if len(name) > _LONGEST_SIMPLE_KEY:
                rows.append(f"{prefix}? {name}")
                prefix, name = indent, ""
            if value and isinstance(value, (dict, list, tuple)):
                rows.append(f"{prefix}{name}:")
                child_indent = indent + "  " if isinstance(value, dict) else indent
                _write_entries(value, child_indent, child_indent, rows)
            else:
                rows.append(f"{prefix}{name}: {_leaf(value, indent)}")
            prefix = indent
        return
    for value in container:
        if value and isinstance(value, (dict, list, tuple)):
            _write_entries(value, prefix + "- ", indent + "  ", rows)
        else:
            rows.append(f"{prefix}- {_leaf(value, indent)}")
        prefix = indent


def _leaf(value: Json, indent: str) -> str:
    """Format a scalar or an empty collection. Multi-line text becomes a literal block if that preserves it exactly."""
    if not isinstance(value, str) or "\n" not in value:
        return to_inline_yaml(value)
    body = value.removesuffix("\n")
    if not body or body[0] in " \n" or body[-1] in " \n" or not body.replace("\n", "").isprintable():
        return to_inline_yaml(value)
    header = "|" if value.endswith("\n") else "|-"
    return "\n".join([header, *(row and f"{indent}  {row}" for row in body.split("\n"))])
