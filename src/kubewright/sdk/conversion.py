"""Converts a setting's JSON into the type that the program asks for.

No library does it, because a project's environment need not have any.
"""

import dataclasses
import re
import typing
from collections import abc
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from enum import Enum
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Json

_JSON_NAMES = {NoneType: "null", dict: "object", list: "array"}
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_LEADING_ZERO = re.compile(r"[-+]?0[0-9_]")
_WRAPPERS = (typing.Annotated, typing.Final, typing.Required, typing.NotRequired)
_COLLECTIONS: dict[object, type] = {
    **dict.fromkeys((list, abc.Sequence, abc.MutableSequence, abc.Collection), list),
    **dict.fromkeys((set, abc.Set, abc.MutableSet), set),
    frozenset: frozenset,
    tuple: tuple,
}


class WrongType(Exception):
    """The message never quotes the value."""

    def __init__(self, problem: str, path: str) -> None:
        super().__init__(f"{problem} at `{path.removeprefix('.')}`" if path else problem)


def convert(value: Json, type_: Any, path: str = "") -> Any:
    """Text may stand for a number or a boolean, but nothing stands for text. Unknown keys are dropped."""
    origin: Any = get_origin(type_) or type_
    arguments = get_args(type_)
    if origin in (Any, object) or isinstance(origin, typing.TypeVar):
        return deepcopy(value)
    if origin in _WRAPPERS:
        return convert(value, arguments[0], path)
    if aliased := getattr(origin, "__supertype__", None) or getattr(origin, "__value__", None):
        return convert(value, aliased, path)  # A NewType, or the alias of a `type` statement.
    if origin in (typing.Union, UnionType):
        return _first_fitting(value, arguments, path)
    if origin is typing.Literal:
        return _choice(value, {choice: choice for choice in arguments}, path)
    if isinstance(origin, type) and issubclass(origin, Enum):
        return _choice(value, {member.value: member for member in origin}, path)
    if origin in _COLLECTIONS:
        return _COLLECTIONS[origin](_items(value, origin, arguments, path))
    if origin in (dict, abc.Mapping, abc.MutableMapping):
        key_type, item_type = arguments or (Any, Any)
        entries = _expect(value, dict, path).items()
        return {convert(key, key_type, path): convert(item, item_type, f"{path}.{key}") for key, item in entries}
    if dataclasses.is_dataclass(origin) or hasattr(origin, "__required_keys__"):
        return _record(value, origin, path)
    return _scalar(value, origin or NoneType, path)


def _first_fitting(value: Json, members: tuple[Any, ...], path: str) -> Any:
    """A member that takes the value as it is comes first, so `int | str` leaves "3" as text."""
    errors = []
    for member in sorted(members, key=lambda member: type(value) not in (member, get_origin(member))):
        try:
            return convert(value, member, path)
        except WrongType as error:
            errors.append(error)
    raise errors[0]


def _choice(value: Json, choices: dict[Any, Any], path: str) -> Any:
    for written, choice in choices.items():
        with suppress(WrongType):
            if convert(value, type(written)) == written:
                return choice
    raise WrongType(f"expected one of {', '.join(map(repr, choices))}", path)


def _items(value: Json, collection: object, arguments: tuple[Any, ...], path: str) -> list[Any]:
    items = _expect(value, list, path)
    has_fixed_length = collection is tuple and arguments and arguments[-1] is not Ellipsis
    types = arguments if has_fixed_length else (arguments[:1] or (Any,)) * len(items)
    if len(types) != len(items):
        raise WrongType(f"expected {len(types)} items, got {len(items)}", path)
    return [convert(item, types[index], f"{path}[{index}]") for index, item in enumerate(items)]


def _record(value: Json, class_: Any, path: str) -> Any:
    """Build a dataclass or a TypedDict."""
    given, types = _expect(value, dict, path), get_type_hints(class_, include_extras=True)
    if dataclasses.is_dataclass(class_):
        fields = [field for field in dataclasses.fields(class_) if field.init]
        required = {field.name: field.default is field.default_factory is dataclasses.MISSING for field in fields}
    else:
        # `__required_keys__` misses these markers where annotations are text.
        markers: dict[object, bool] = {typing.Required: True, typing.NotRequired: False}
        required = {name: markers.get(get_origin(types[name]), name in class_.__required_keys__) for name in types}
    for name, is_required in required.items():
        if is_required and name not in given:
            raise WrongType(f"the field `{name}` is missing", path)
    converted = {name: convert(item, types[name], f"{path}.{name}") for name, item in given.items() if name in required}
    return typing.cast(Callable[..., Any], class_)(**converted)


def _scalar(value: Json, type_: Any, path: str) -> Any:
    if type(value) is type_:
        return value
    parse = _parser_of(type_)
    if type_ in (int, float) and _LEADING_ZERO.match(str(value)):  # YAML reads 010 as 8, and Python as 10.
        raise _mismatch(value, type_, path)
    if type_ is not str and type(value) in (str, int, float):
        with suppress(ValueError, LookupError, ArithmeticError):
            return parse(str(value))
    raise _mismatch(value, type_, path)


def _parser_of(type_: Any) -> Callable[[str], Any]:
    from datetime import date, datetime, time
    from decimal import Decimal
    from uuid import UUID

    parsers: dict[object, Callable[[str], Any]] = {
        NoneType: lambda text: {"null": None}[text.lower()],
        bool: lambda text: _BOOLEANS[text.lower()],
        int: lambda text: int(text.removesuffix(".0")),
        **{class_: class_ for class_ in (str, float, Decimal, UUID)},
        **{class_: class_.fromisoformat for class_ in (date, datetime, time)},
    }
    if type_ not in parsers:
        raise KubewrightError(
            f"a setting cannot be read as {getattr(type_, '__name__', type_)}",
            remedy="Ask for str, int, float or bool, or for a list, dict, TypedDict or dataclass of those.",
        )
    return parsers[type_]


def _expect(value: Json, type_: type, path: str) -> Any:
    if not isinstance(value, type_):
        raise _mismatch(value, type_, path)
    return value


def _mismatch(value: Json, type_: type, path: str) -> WrongType:
    expected, found = (_JSON_NAMES.get(class_, class_.__name__) for class_ in (type_, type(value)))
    return WrongType(f"expected `{expected}`, got `{found}`", path)
