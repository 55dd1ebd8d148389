"""Decide which kept value belongs to which call of a new render. No I/O.

An owner is a field, together with the loop items that the value was generated for. A position in a loop is never one.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

from kubewright.helm.generated.values import Field, Generated

_Name = tuple[Field, Hashable]
_Names = Callable[[Generated], Iterable[_Name]]


def _by_line(value: Generated) -> Iterable[_Name]:
    """The same line of the same field. This holds through any edit of the templates."""
    return ((place.field, (value.items, place.line)) for place in value.places)


def _by_call_and_field(value: Generated) -> Iterable[_Name]:
    """The same call into the same field, whose text has changed, as a URL does with its host."""
    return () if value.positional else ((place.field, value.call) for place in value.places)


def _by_layout(value: Generated) -> Iterable[_Name]:
    """The same gap in a text that is otherwise unchanged."""
    places = [] if value.unnamed else value.places
    return ((place.field, (value.items, place.layout)) for place in places if place.layout)


def _by_field(value: Generated) -> Iterable[_Name]:
    return ((place.field, None) for place in value.places if place.is_whole_field)


def match(calls: list[Generated], kept: list[Generated]) -> dict[str, Generated]:
    """Return the kept value of each call that has one. No value goes to two calls."""
    matches: dict[str, Generated] = {}
    taken: set[int] = set()

    def assign(call: Generated, value: Generated) -> None:
        if call.call not in matches and id(value) not in taken:
            matches[call.call] = value
            taken.add(id(value))

    for retired in (False, True):
        candidates = [value for value in kept if value.retired == retired]
        for names in (_by_line, _by_call_and_field, _by_layout):
            callers, values = _unique(calls, names), _unique(candidates, names)
            # Where the fields disagree, as after two of them swap, a Secret decides.
            for name in sorted(callers, key=lambda name: name[0].kind != "Secret"):
                if name in values:
                    assign(callers[name], values[name])
    # A field that holds nothing else keeps its value when a new version of the chart moves it into or out of a loop.
    callers, values = _unique(calls, _by_field), _unique([value for value in kept if not value.retired], _by_field)
    for name in callers.keys() & values.keys():
        if callers[name].is_in_loop != values[name].is_in_loop:
            assign(callers[name], values[name])
    # A value that stands nowhere, such as an authority that only signs, is known by its call alone.
    by_call = {value.call: value for value in sorted(kept, key=lambda value: not value.retired)}
    for call in calls:
        value = by_call.get(call.call)
        if value and (not call.places or not (value.places or call.positional)):
            assign(call, value)
    return matches


def _unique(values: list[Generated], names: _Names) -> dict[_Name, Generated]:
    """The names that only one of these values has. A key and the certificate made with it may share a place."""
    bearers: dict[_Name, dict[int, Generated]] = defaultdict(dict)
    for value in values:
        for field, name in names(value):
            bearers[field, (name, value.is_certificate)][id(value)] = value
    return {name: next(iter(found.values())) for name, found in bearers.items() if len(found) == 1}


def may_be_same_owner(call: Generated, lost: Generated) -> bool:
    """Whether a call that got no kept value might be the owner of a value that no call got."""
    shared = call.fields & lost.fields
    if not shared or call.is_certificate != lost.is_certificate:
        return False
    is_told_apart = bool(call.items and lost.items) and call.items != lost.items
    has_field_to_itself = any(place.field in shared and place.is_whole_field for place in call.places)
    return has_field_to_itself or not is_told_apart
