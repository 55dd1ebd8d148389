"""What a CRD stops accepting: versions and fields that go, and fields that take fewer values."""

from collections.abc import Iterator
from typing import NamedTuple

from kubewright.engine.plan.highlights.transition import Transition, mapping, mappings, scalar, scalars
from kubewright.graph.kinds import CRD
from kubewright.graph.plan import Highlight
from kubewright.graph.values import Json, Manifest

_KEEPS_UNKNOWN, _INT_OR_STRING = "x-kubernetes-preserve-unknown-fields", "x-kubernetes-int-or-string"
_UPPER_BOUNDS = ("maximum", "maxLength", "maxItems", "maxProperties")
_LOWER_BOUNDS = ("minimum", "minLength", "minItems", "minProperties")
_CONSTRAINTS = (
    *("pattern", "format", "multipleOf", "exclusiveMinimum", "exclusiveMaximum"),
    *("allOf", "anyOf", "oneOf", "not"),
)
_CHANGED = "changed "
"""Marks a cause that may as well widen the field: nothing tells whether one pattern accepts all that another does."""


class Narrowing(NamedTuple):
    path: str
    causes: tuple[str, ...]
    """Empty for a field that is removed."""

    @property
    def is_certain(self) -> bool:
        return any(not cause.startswith(_CHANGED) for cause in self.causes)


def highlights(transition: Transition) -> Iterator[Highlight]:
    if transition.key.group_kind != CRD:
        return
    old, new = _served(transition.before), _served(transition.after)
    if gone := [name for name in old if name not in new]:
        yield Highlight("schema", "no longer serves", tuple(gone))
    for name in (name for name in old if name in new):
        found = sorted(_narrowings(old[name], new[name], ""), key=_prominence)
        if removed := [item.path for item in found if not item.causes]:
            yield Highlight("schema", f"{name} removes", tuple(removed))
        if narrowed := [f"{item.path or 'the object'} ({', '.join(item.causes)})" for item in found if item.causes]:
            verb = "narrows" if any(item.is_certain for item in found) else "may narrow"
            yield Highlight("schema", f"{name} {verb}", tuple(narrowed))


def _prominence(narrowing: Narrowing) -> tuple[bool, bool, int]:
    """People write the fields of the spec, and mostly the shallow ones."""
    return not narrowing.is_certain, narrowing.path.startswith("status"), narrowing.path.count(".")


def _served(crd: Manifest) -> dict[str, Manifest]:
    return {
        str(version.get("name")): mapping(version, "schema", "openAPIV3Schema")
        for version in mappings(crd, "spec", "versions")
        if version.get("served")
    }


def _narrowings(old: Manifest, new: Manifest, path: str) -> Iterator[Narrowing]:
    if old == new:
        return
    if causes := tuple(_causes(old, new)):
        yield Narrowing(path, causes)
    old_fields, new_fields = mapping(old, "properties"), mapping(new, "properties")
    required = [name for name in scalars(new, "required") if name not in scalars(old, "required")]
    for name in (name for name in required if "default" not in mapping(new_fields, name)):
        yield Narrowing(f"{path}.{name}".lstrip("."), ("required",))
    for name in old_fields:
        inner = f"{path}.{name}".lstrip(".")
        if name in new_fields:
            yield from _narrowings(mapping(old_fields, name), mapping(new_fields, name), inner)
        elif not (new.get(_KEEPS_UNKNOWN) or new.get("additionalProperties")):
            yield Narrowing(inner, ())
    for keyword, step in (("items", "[*]"), ("additionalProperties", ".*")):
        if old.get(keyword) and new.get(keyword):
            yield from _narrowings(mapping(old, keyword), mapping(new, keyword), path + step)


def _causes(old: Manifest, new: Manifest) -> Iterator[str]:
    """The keywords by which this one field takes fewer values."""
    if _types(new) and not (_types(old) and _types(old) <= _types(new)):
        yield "type"
    if "enum" in new and ("enum" not in old or any(item not in scalars(new, "enum") for item in scalars(old, "enum"))):
        yield "enum"
    yield from (name for name in _UPPER_BOUNDS if name in new and not _is_ordered(old.get(name), new[name]))
    yield from (name for name in _LOWER_BOUNDS if name in new and not _is_ordered(new[name], old.get(name)))
    for name in _CONSTRAINTS:
        spells_the_type = name == "anyOf" and new.get(_INT_OR_STRING)
        if new.get(name) and new[name] != old.get(name) and not spells_the_type:
            yield _CHANGED + name if old.get(name) else name
    if _rules(new) - _rules(old):
        yield f"{_CHANGED}validation rule" if _rules(old) - _rules(new) else "validation rule"
    if old.get("nullable") and not new.get("nullable"):
        yield "nullable"
    if _takes_any_field(old) and not _takes_any_field(new):
        yield "unknown fields"
    if _list_keys(new) not in (None, _list_keys(old)):
        yield "unique items"


def _types(schema: Manifest) -> set[Json]:
    """Empty for a field that takes any type."""
    if schema.get(_INT_OR_STRING):
        return {"integer", "string"}
    name = scalar(schema, "type")
    return {"integer", "number"} if name == "number" else {name} if name else set()


def _is_ordered(low: Json, high: Json) -> bool:
    are_numbers = isinstance(low, int | float) and isinstance(high, int | float)
    return bool(low <= high if are_numbers else low == high)


def _rules(schema: Manifest) -> set[Json]:
    return {scalar(validation, "rule") for validation in mappings(schema, "x-kubernetes-validations")}


def _takes_any_field(schema: Manifest) -> bool:
    return bool(schema.get(_KEEPS_UNKNOWN) or schema.get("additionalProperties"))


def _list_keys(schema: Manifest) -> list[Json] | None:
    """What must differ between the items of a list: for a set, no field in particular. None if items may repeat."""
    is_unique = schema.get("x-kubernetes-list-type") in ("set", "map")
    return scalars(schema, "x-kubernetes-list-map-keys") if is_unique else None
