"""The fields of the GKE API's messages, read from the client library, and the few that kubewright adds."""

import re
from functools import cache, reduce
from inspect import cleandoc
from typing import Any, Literal, TypeAlias

from google.cloud import container_v1
from google.protobuf.message_factory import GetMessageClass
from msgspec import Struct
from msgspec.structs import replace

Plain: TypeAlias = Literal["string", "integer", "number", "boolean"]

_API = "google.container.v1."
_PLAIN: dict[int, Plain] = {1: "number", 2: "number", 8: "boolean", 9: "string", 12: "string", 14: "string"}
"""The types by protobuf's numbers for them. All others are integers."""
_WELL_KNOWN: dict[str, Plain] = {
    "Duration": "string",
    "Timestamp": "string",
    "BoolValue": "boolean",
    "Int32Value": "integer",
    "Int64Value": "integer",
}
_ATTRIBUTE = re.compile(r"^    (\w+) \(.*\):\n((?:(?:        .*)?\n)*)", re.MULTILINE)
_OUTPUT_ONLY = re.compile(r"\[?Output only", re.IGNORECASE)
_SET_BY_UPDATE = {
    "IPAllocationPolicy.additional_pod_ranges_config",
    "IPAllocationPolicy.additional_ip_ranges_configs",
    "NodePoolAutoConfig.linux_node_config",
}
"""The API calls these outputs because a create ignores them. An update sets them, so here they are inputs."""


class Member(Struct, frozen=True):
    type: "Plain | Message"
    doc: str = ""
    many: Literal["list", "map"] | None = None
    choices: tuple[str, ...] = ()
    read_only: bool = False
    required: bool = False


class Message(Struct, frozen=True, eq=False):
    name: str
    """Such as `NodePool.UpgradeSettings`."""
    doc: str
    members: dict[str, Member]
    """The fields by their JSON names."""
    proto: Any
    """Its protobuf class."""


@cache
def _message(descriptor: Any) -> Message:
    name = descriptor.full_name.removeprefix(_API)
    text = reduce(getattr, name.split("."), container_v1).__doc__ if descriptor.full_name.startswith(_API) else ""
    summary, _, attributes = f"{cleandoc(text or '')}\n".partition("Attributes:\n")
    docs = {field: _prose(doc) for field, doc in _ATTRIBUTE.findall(attributes)}
    members = {field.json_name: _member(field, docs.get(field.name, "")) for field in descriptor.fields}
    return Message(name.removeprefix("google.type."), _prose(summary), members, GetMessageClass(descriptor))


def _member(field: Any, doc: str) -> Member:
    if field.full_name.removeprefix(_API) in _SET_BY_UPDATE:
        doc = doc.removeprefix("Output only. ")
    many: Literal["list", "map"] | None = "list" if field.is_repeated else None
    if field.message_type and field.message_type.GetOptions().map_entry:
        many, field = "map", field.message_type.fields_by_name["value"]
    if inner := field.message_type:
        type_ = _WELL_KNOWN.get(inner.name) or _message(inner)
    else:
        type_ = _PLAIN.get(field.type, "integer")
    choices = tuple(value.name for value in field.enum_type.values) if field.enum_type else ()
    return Member(type_, doc, many, choices, read_only=bool(_OUTPUT_ONLY.match(doc)))


def _prose(text: str) -> str:
    """A docstring's paragraphs and list items, each on one line, without the library's notes on `oneof`."""
    text = re.sub(r"\.\. _oneof:.*|This field is a member of `oneof`_.*|This message has `oneof`_(?:.+\n)+", "", text)
    blocks = (" ".join(block.split()) for block in re.split(r"\n\s*\n|\n\s*(?=- )", text))
    return re.sub(r"`([^`<]+) <([^>]+)>`__", r"\1 (\2)", "\n".join(filter(None, blocks))).replace("``", "`")


def _output(doc: str, many: Literal["list"] | None = None) -> Member:
    return Member("string", f"Output only. {doc}", many, read_only=True)


def _resource(message: Any, docs: dict[str, str], added: dict[str, Member]) -> Message:
    plain = _message(message.pb().DESCRIPTOR)
    reworded = {name: replace(plain.members[name], doc=doc) for name, doc in docs.items()}
    return replace(plain, members=added | plain.members | reworded | added)


API_CLUSTER = _message(container_v1.Cluster.pb().DESCRIPTOR)
API_POOL = _message(container_v1.NodePool.pb().DESCRIPTOR)

CLUSTER = _resource(
    container_v1.Cluster,
    {
        "name": "The cluster's name in GKE, by default its name in the program.",
        "initialClusterVersion": "The lowest version that the control plane may run, such as 1.34. Raising it "
        "upgrades the control plane, and an automatic upgrade past it is no drift.",
        "initialNodeCount": "With `nodeConfig`, declares the node pool `default-pool`: its nodes in each zone.",
        "nodeConfig": "With `initialNodeCount`, declares the node pool `default-pool`: its nodes' configuration.",
    },
    {
        "project": Member("string", "The ID of the Google Cloud project.", required=True),
        "location": Member("string", "A zone, or a region for a regional cluster.", required=True),
        "fullName": _output("The name as projects/P/locations/L/clusters/C."),
        "caCertificate": _output("The cluster's certificate authority, as PEM text."),
        "kubeconfig": _output("A kubeconfig that logs in through gke-gcloud-auth-plugin. It holds no credential."),
        "instanceGroupUrls": _output("The instance group managers of all node pools.", "list"),
        "labelFingerprint": _output("The fingerprint of the cluster's labels."),
        "conditions": replace(API_CLUSTER.members["conditions"], read_only=True),
        "etag": _output("A checksum of the cluster's fields."),
    },
)

POOL = _resource(
    container_v1.NodePool,
    {
        "name": "The pool's name in GKE, by default its name in the program.",
        "version": "The lowest version that the nodes may run. Raising it upgrades them, and an automatic upgrade "
        "past it is no drift.",
        "initialNodeCount": "The nodes in each zone to start with. Editing it resizes a pool that does not autoscale, "
        "but a resize from elsewhere is no drift.",
    },
    {
        "cluster": Member("string", "The cluster's name, or its `fullName`.", required=True),
        "project": Member(
            "string", "The cluster's project. Needed only for a cluster that the stack does not declare."
        ),
        "location": Member("string", "The cluster's location. Needed only with `project`."),
        "nodeCount": Member("integer", "The nodes to keep in each zone. Leave it out for a pool that autoscales."),
        "fullName": _output("The name as projects/P/locations/L/clusters/C/nodePools/N."),
    },
)
