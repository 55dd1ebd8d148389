"""The fields of Pulumi's protocol that we use, by their numbers in its .proto files. Others pass through unread."""

from importlib import import_module
from typing import Any

from google.protobuf import descriptor_pool, message_factory, struct_pb2
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto

Message = Any

# A type that ends in [] is repeated. A map is a repeated Pair.
_MESSAGES: dict[str, dict[int, str]] = {
    "Empty": {},
    "Pair": {1: "key string", 2: "value string"},
    "Position": {1: "uri string", 2: "line int32"},
    "Frame": {1: "position Position"},
    "Trace": {1: "frames Frame[]"},
    "Timeouts": {1: "create string", 2: "update string", 3: "delete string"},
    "Callback": {1: "target string", 2: "token string"},
    "AliasSpec": {1: "name string", 2: "type string", 5: "parent_urn string", 6: "no_parent bool"},
    "Alias": {1: "urn string", 2: "spec AliasSpec"},
    "Feature": {1: "id string"},
    "Support": {1: "has_support bool"},
    "Urn": {1: "urn string"},
    "Log": {1: "severity int32", 2: "message string"},
    "Registration": {
        1: "type string",
        2: "name string",
        3: "parent string",
        4: "custom bool",
        5: "object Struct",
        6: "protect bool",
        7: "depends_on string[]",
        8: "provider string",
        12: "ignore_changes string[]",
        14: "additional_secret_outputs string[]",
        15: "alias_urns string[]",
        16: "import_id string",
        17: "custom_timeouts Timeouts",
        19: "supports_partial_values bool",
        20: "remote bool",
        22: "providers Pair[]",
        23: "replace_on_changes string[]",
        25: "retain_on_delete bool",
        26: "aliases Alias[]",
        29: "position Position",
        31: "transforms Callback[]",
        35: "trace Trace",
    },
    "Registered": {1: "urn string", 2: "id string", 3: "object Struct"},
    "Outputs": {1: "urn string", 2: "outputs Struct"},
    "Read": {
        1: "id string",
        2: "type string",
        3: "name string",
        4: "parent string",
        5: "properties Struct",
        6: "depends_on string[]",
        7: "provider string",
        14: "position Position",
        17: "trace Trace",
    },
    "WasRead": {1: "urn string", 2: "properties Struct"},
    "Invoke": {
        1: "token string",
        2: "arguments Struct",
        3: "provider string",
        7: "position Position",
        10: "trace Trace",
    },
    "Invoked": {1: "result Struct"},
    "ResourceOptions": {
        1: "depends_on string[]",
        2: "protect bool",
        3: "ignore_changes string[]",
        4: "replace_on_changes string[]",
        6: "aliases Alias[]",
        7: "provider string",
        8: "custom_timeouts Timeouts",
        10: "retain_on_delete bool",
        13: "additional_secret_outputs string[]",
        14: "providers Pair[]",
        17: "import_id string",
    },
    "Transform": {
        1: "type string",
        2: "name string",
        3: "custom bool",
        4: "parent string",
        5: "properties Struct",
        6: "options ResourceOptions",
    },
    "Transformed": {1: "properties Struct", 2: "options ResourceOptions"},
    "Call": {1: "token string", 2: "request bytes"},
    "Called": {1: "response bytes"},
}
_SCALARS = {"string": Field.TYPE_STRING, "bool": Field.TYPE_BOOL, "int32": Field.TYPE_INT32, "bytes": Field.TYPE_BYTES}
_PACKAGE = "kubewright.pulumi"


def _classes() -> dict[str, Any]:
    """As proto2, in which a field that is not set differs from one that is false."""
    file = FileDescriptorProto(
        name="kubewright/pulumi.proto", package=_PACKAGE, dependency=[struct_pb2.DESCRIPTOR.name]
    )
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for number, declaration in fields.items():
            name, spelled = declaration.split()
            type_name = spelled.removesuffix("[]")
            label = Field.LABEL_OPTIONAL if type_name == spelled else Field.LABEL_REPEATED
            field = message.field.add(name=name, number=number, label=label)
            field.type = _SCALARS.get(type_name, Field.TYPE_MESSAGE)
            if type_name not in _SCALARS:
                field.type_name = ".google.protobuf.Struct" if type_name == "Struct" else f".{_PACKAGE}.{type_name}"
    described = descriptor_pool.Default().AddSerializedFile(file.SerializeToString())
    return {name: message_factory.GetMessageClass(described.message_types_by_name[name]) for name in _MESSAGES}


TYPES = _classes()
# A large CRD nests deeper than the 100 levels at which protobuf stops, for a Struct takes three for each of JSON's.
import_module("google._upb._message").SetAllowOversizeProtos(True)
