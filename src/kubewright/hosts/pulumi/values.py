"""Pulumi's property values, which travel as protobuf Structs with marks for what JSON cannot say."""

from collections.abc import Callable
from typing import NamedTuple

from google.protobuf import struct_pb2

from kubewright.contracts.dialogue import holds_unknown
from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Json, Secret, Unknown, Value

UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
_SIGNATURE = "4dabf18193072939515e22adb298388d"
_SECRET = "1b47061264138c4ac30d75fd1eb44270"
_REFERENCE = "5cf8f73096256a8f31e491e813e4eb8e"
_ASSET = "c44067f5952c0a294b673a41bacd8c17"
_OUTPUT = "d0e6a833031e9bbcd3f4e8bde6ca49a4"
_EXPORTED_RESOURCE = "@isPulumiResource"
"""Only a preview puts this key in a resource that the program exports, so it would make the output seem changed."""


class Decoder(NamedTuple):
    unknown: Unknown
    """What an unknown value stands for."""
    store_asset: Callable[[str], str]
    """Puts an asset's text in a file, and returns its path."""

    def properties(self, struct: struct_pb2.Struct) -> dict[str, Value]:
        fields = sorted(struct.fields.items())
        return {name: self._value(item) for name, item in fields if name not in (_SIGNATURE, _EXPORTED_RESOURCE)}

    def _value(self, value: struct_pb2.Value) -> Value:
        match value.WhichOneof("kind"):
            case "string_value":
                return self.unknown if value.string_value == UNKNOWN else value.string_value
            case "struct_value":
                fields, found = value.struct_value.fields, self.properties(value.struct_value)
                return self._special(fields[_SIGNATURE].string_value, found) if _SIGNATURE in fields else found
            case "list_value":
                return list(map(self._value, value.list_value.values))
            case "number_value":
                return int(value.number_value) if value.number_value.is_integer() else value.number_value
            case "bool_value":
                return value.bool_value
        return None

    def _special(self, signature: str, fields: dict[str, Value]) -> Value:
        if signature == _SECRET:
            return Secret(fields.get("value"))
        if signature == _REFERENCE:
            return fields.get("id") or fields["urn"]
        if signature == _OUTPUT:
            value = fields.get("value", self.unknown)
            return Secret(value) if fields.get("secret") else value
        if signature == _ASSET:
            return self.store_asset(fields["text"]) if "text" in fields else fields.get("path") or fields.get("uri")
        raise KubewrightError("it holds an archive, or another value that is not JSON", remedy="Give a path or text.")


def encode(properties: dict[str, Value], *, partial: bool = True) -> struct_pb2.Struct:
    """An SDK without `partial` values would take an unknown inside a property for a null, so all of that is unknown."""
    struct = struct_pb2.Struct()
    struct.update(
        {name: _plain(value) if partial or not holds_unknown(value) else UNKNOWN for name, value in properties.items()}
    )
    return struct


def reference(urn: str, identifier: str) -> Json:
    return {_SIGNATURE: _REFERENCE, "urn": urn, "id": identifier}


def _plain(value: Value) -> Json:
    match value:
        case dict():
            return {name: _plain(item) for name, item in value.items()}
        case list() | tuple():
            return list(map(_plain, value))
        case Secret(inner):
            return {_SIGNATURE: _SECRET, "value": _plain(inner)}
        case Unknown():
            return UNKNOWN
    return value


def revealed(value: Value) -> Value:
    """Without its marks of secrecy."""
    if isinstance(value, dict):
        return {name: revealed(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(revealed, value))
    return revealed(value.value) if isinstance(value, Secret) else value


def with_parts_secret(value: Value) -> Value:
    """A secret map as a map of secrets, so that its entries can be told apart."""
    if isinstance(value, Secret) and isinstance(inner := with_parts_secret(value.value), dict):
        return {name: Secret(item) for name, item in inner.items()}
    return value


def with_sdk_names(value: Value) -> Value:
    """The SDKs spell a CRD's keys such as `x-kubernetes-int-or-string` with underscores, and Java's fails on others."""
    if isinstance(value, list):
        return list(map(with_sdk_names, value))
    if not isinstance(value, dict):
        return value
    return {
        key.replace("-", "_") if key.startswith("x-kubernetes-") else key: with_sdk_names(item)
        for key, item in value.items()
    }
