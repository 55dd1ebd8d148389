"""Derives the types of `gke.Cluster` and `gke.NodePool` from Google's client library, for `make types`."""

from kubewright.codegen.model import Field, Kind, ListOf, MapOf, Named, Package, Scalar, Shape, Type
from kubewright.providers.gke.schema import API_POOL, CLUSTER, POOL, Member, Message

PATH = "gke"


def derive() -> Package:
    shapes: dict[str, Shape] = {}

    def named(message: Message) -> Named:
        name = "ClusterNodePool" if message is API_POOL else message.name.replace(".", "")
        if name not in shapes:
            fields = tuple(
                Field(wire, type_of(member), member.required, doc=member.doc, read_only=member.read_only)
                for wire, member in message.members.items()
            )
            shapes[name] = Shape(name, fields, doc=message.doc)
        return Named(PATH, name)

    def type_of(member: Member) -> Type:
        item = named(member.type) if isinstance(member.type, Message) else Scalar(member.type, member.choices)
        return ListOf(item) if member.many == "list" else MapOf(item) if member.many else item

    kinds = (
        Kind("Cluster", named(CLUSTER).name, False, "It is ready once GKE has finished its operation.", "gkeCluster"),
        Kind("NodePool", named(POOL).name, False, "It is ready once its nodes run.", "gkeNodePool"),
    )
    return Package(PATH, "container.googleapis.com/v1", tuple(shapes[name] for name in sorted(shapes)), kinds)
