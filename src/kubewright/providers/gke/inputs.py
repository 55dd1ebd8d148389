"""Checking a program's fields against the API's schema. The API has no dry-run, so this is the plan's only check."""

import re
from collections.abc import Iterator

from google.protobuf import json_format

from kubewright.contracts.steps import Resource
from kubewright.graph.errors import KubewrightError, did_you_mean, raise_all
from kubewright.graph.fieldpath import spell
from kubewright.graph.values import Json, Manifest, Path
from kubewright.providers.gke.schema import Member, Message

Leaf = tuple[str, ...]
"""The path of a scalar, a list or a map."""

_TYPES = {"string": (str,), "integer": (int,), "number": (int, float), "boolean": (bool,)}
_WORDS = {"string": "text", "integer": "a whole number", "number": "a number", "boolean": "true or false"}


def check(resource: Resource, schema: Message) -> None:
    def problem(path: Path, text: str, remedy: str | None = None) -> KubewrightError:
        source = resource.source_of(path)
        return KubewrightError(f"{spell(path)} {text}", remedy=remedy, source=source, subject=resource.key)

    def check_fields(value: Manifest, message: Message, path: Path) -> Iterator[KubewrightError]:
        for name, item in value.items():
            at, member = (*path, name), message.members.get(name)
            if member is None:
                yield problem(at, f"is not a field of {message.name}", did_you_mean(name, message.members))
            elif member.read_only:
                yield problem(at, "is set by GKE, and can only be read")
            elif item is None:
                continue
            elif member.many is None:
                yield from check_value(item, member, at)
            elif not isinstance(item, list if member.many == "list" else dict):
                yield problem(at, f"must be a {member.many}")
            else:
                for place, part in item.items() if isinstance(item, dict) else enumerate(item):
                    yield from check_value(part, member, (*at, place))

    def check_value(value: Json, member: Member, path: Path) -> Iterator[KubewrightError]:
        if isinstance(member.type, Message):
            if isinstance(value, dict):
                yield from check_fields(value, member.type, path)
            else:
                yield problem(path, "must be a map")
        elif type(value) not in _TYPES[member.type]:
            remedy = "Put it in quotes." if member.type == "string" and not isinstance(value, dict | list) else None
            yield problem(path, f"must be {_WORDS[member.type]}", remedy)
        elif member.choices and value not in member.choices:
            yield problem(path, f"must be one of {', '.join(member.choices)}")

    raise_all(list(check_fields(resource.body, schema, ())))
    # Protobuf checks the ranges of numbers, the formats of times and durations, and exclusive fields.
    try:
        json_format.ParseDict(resource.body, schema.proto(), ignore_unknown_fields=True)
    except json_format.ParseError as error:
        reason = re.sub(r"Failed to parse \w+ field: ", "", str(error)).rstrip(".")
        raise KubewrightError(reason, source=resource.source, subject=resource.key) from None


def normalized(value: Manifest, schema: Message, *, writable: bool = False) -> Manifest:
    """Drop nulls and, if `writable`, outputs. Convert the long integers that protobuf's JSON gives as text."""

    def single(item: Json, member: Member) -> Json:
        if isinstance(member.type, Message):
            return normalized(item, member.type, writable=writable)
        return int(item) if member.type == "integer" else item

    def field(item: Json, member: Member) -> Json:
        if member.many == "map":
            return {name: single(part, member) for name, part in item.items()}
        return [single(part, member) for part in item] if member.many else single(item, member)

    members = ((name, item, schema.members[name]) for name, item in value.items() if item is not None)
    return {name: field(item, member) for name, item, member in members if not (writable and member.read_only)}


def leaves(value: Manifest, schema: Message, path: Leaf = ()) -> Iterator[tuple[Leaf, Json]]:
    for name, item in value.items():
        member = schema.members[name]
        if isinstance(member.type, Message) and not member.many:
            yield from leaves(item, member.type, (*path, name))
        else:
            yield (*path, name), item
