"""Outputs, which are typed references to values that are known only while the engine runs."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeAlias, TypeVar, overload

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Call, Default, Get, Json, Ref, Value
from kubewright.sdk.program import current
from kubewright.sdk.type_info import TypeInfo
from kubewright.sdk.values import NOT_KNOWN_YET, PRINTED_OUTPUT, USE_FORMAT, Deferred, to_value

T_co = TypeVar("T_co", covariant=True)
A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")

_UNTYPED = TypeInfo()


def _unsupported(
    operation: str, remedy: str = "Do that inside output.apply(lambda value: ...)."
) -> Callable[..., NoReturn]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise KubewrightError(f"{NOT_KNOWN_YET}, so it cannot be {operation}", remedy=remedy)

    return refuse


def refuse_assignment(field: object) -> NoReturn:
    raise KubewrightError(
        f"cannot set {field!r}: a resource cannot be edited after it is declared",
        remedy="Pass the value in the declaration, or edit the object in a transform.",
    )


class Output(Deferred, Generic[T_co]):
    """A value that is known later. Pass it as an input, reach into it, or derive another with `apply`."""

    def __init__(self, value: Value, type_info: TypeInfo = _UNTYPED) -> None:
        self._value = value
        self._type_info = type_info

    @overload
    def apply(self, function: Callable[[T_co], "Output[A]"], /) -> "Output[A]": ...
    @overload
    def apply(self, function: Callable[[T_co], A], /) -> "Output[A]": ...
    def apply(self, function: Callable[[Any], object], /) -> "Output[Any]":
        """Derive an Output by calling `function` on the value.

        It may run more than once, and cannot declare anything.
        """

        def call(value: Json) -> Value:
            return to_value(function(self._callback_argument(value)), "the result of `apply`")

        return Output(Call(current().wrap_user_code(call), (self._value,)))

    @overload
    def or_else(self, fallback: "Output[A]", /) -> "Output[T_co | A]": ...
    @overload
    def or_else(self, fallback: A, /) -> "Output[T_co | A]": ...
    def or_else(self, fallback: object, /) -> "Output[Any]":
        """Return an Output of this value, or of `fallback` if the value is absent or null."""
        return Output(Default(self._value, to_value(fallback, "or_else")), self._type_info)

    @overload
    @staticmethod
    def all(a: "Output[A]", /) -> "Output[tuple[A]]": ...
    @overload
    @staticmethod
    def all(a: "Output[A]", b: "Output[B]", /) -> "Output[tuple[A, B]]": ...
    @overload
    @staticmethod
    def all(a: "Output[A]", b: "Output[B]", c: "Output[C]", /) -> "Output[tuple[A, B, C]]": ...
    @overload
    @staticmethod
    def all(a: "Output[A]", b: "Output[B]", c: "Output[C]", d: "Output[D]", /) -> "Output[tuple[A, B, C, D]]": ...
    @overload
    @staticmethod
    def all(*values: object) -> "Output[tuple[Any, ...]]": ...
    @staticmethod
    def all(*values: object) -> "Output[Any]":
        """Combine several values into one Output of a tuple."""
        return _TupleOutput(to_value(values, "Output.all"))

    @overload
    def __getitem__(self: "Output[Mapping[str, A]]", key: str, /) -> "Output[A]": ...
    @overload
    def __getitem__(self: "Output[Sequence[A]]", key: int, /) -> "Output[A]": ...
    def __getitem__(self, key: str | int, /) -> "Output[Any]":
        if not isinstance(key, str | int):
            _unsupported(f"indexed by a {type(key).__name__}")()
        return self._child(key, self._type_info.item())

    def __repr__(self) -> str:
        return f"{PRINTED_OUTPUT}>"

    def _child(self, step: str | int, type_info: TypeInfo) -> "Output[Any]":
        match self._value:
            case Ref(node, path):
                return Output(Ref(node, (*path, step)), type_info)
            case Get(value, path):
                return Output(Get(value, (*path, step)), type_info)
        return Output(Get(self._value, (step,)), type_info)

    def _callback_argument(self, value: Json) -> Json:
        return deepcopy(value)

    # These are hidden from type checkers, so that a checker reports such mistakes before the program runs.
    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name.startswith("_"):
                raise AttributeError(name)
            return self._child(*self._type_info.field(name))

        def __setattr__(self, name, value):
            if not name.startswith("_"):
                refuse_assignment(name)
            super().__setattr__(name, value)

        def __setitem__(self, key, value):
            refuse_assignment(key)

        __str__ = __format__ = __fspath__ = _unsupported("turned into text", USE_FORMAT)
        __add__ = __radd__ = _unsupported("added to", USE_FORMAT)
        __bool__ = _unsupported(
            "used as a condition", "Use output.or_else(fallback), or decide inside output.apply(...)."
        )
        __iter__ = __len__ = __contains__ = _unsupported("looped over, measured or searched")
        __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _unsupported("compared")
        __int__ = __float__ = __index__ = _unsupported("turned into a number")
        __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __floordiv__ = _unsupported("used in arithmetic")
        __call__ = _unsupported("called")
        __hash__ = object.__hash__


class _TupleOutput(Output[tuple[Any, ...]]):
    def _callback_argument(self, value: Json) -> Json:
        return tuple(super()._callback_argument(value))


Input: TypeAlias = A | Output[A]
"""A value, or an Output of one."""
