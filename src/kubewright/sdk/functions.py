"""Functions of Outputs, and the stack's exports."""

from itertools import count
from string import Formatter
from typing import Any, TypeVar, overload

from kubewright.graph import functions
from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Call, Secret
from kubewright.sdk.layout import SCALAR, Layout
from kubewright.sdk.output import Output
from kubewright.sdk.program import current
from kubewright.sdk.values import to_value

T = TypeVar("T")

_TEXT = Layout(SCALAR)


def format(template: str, /, *args: object, **kwargs: object) -> Output[str]:
    """As `template.format(...)`, with arguments that may be Outputs. What is not text is written as JSON."""
    formatter, positions = Formatter(), count()
    parts = []
    for literal, field, spec, conversion in formatter.parse(template):
        parts.append(literal)
        if field is not None:
            try:
                value, _ = formatter.get_field(field or str(next(positions)), args, kwargs)
            except LookupError:
                raise KubewrightError(
                    f"kw.format has no argument for {{{field}}}", remedy="Write {{ and }} for plain braces."
                ) from None
            if spec or conversion:
                styled = "{" + (f"!{conversion}" if conversion else "") + f":{spec}}}"
                value = Output(to_value(value, "kw.format")).apply(styled.format)
            parts.append(value)
    return Output(Call(functions.concat, tuple(to_value(part, "kw.format") for part in parts)), _TEXT)


def to_json(value: object, /) -> Output[str]:
    """Compact JSON text, with sorted keys, of a value that may hold Outputs."""
    return Output(Call(functions.to_json, (to_value(value, "kw.to_json"),)), _TEXT)


@overload
def secret(value: Output[T], /) -> Output[T]: ...
@overload
def secret(value: T, /) -> Output[T]: ...
def secret(value: object, /) -> Output[Any]:
    """The value, masked wherever it or anything derived from it is shown."""
    return _marked(value, hidden=True)


def unsecret(value: Output[T], /) -> Output[T]:
    """The value with its mask lifted, for something harmless derived from a secret."""
    return _marked(value, hidden=False)


def export(name: str, value: object, /) -> None:
    """Make `value` an output of the stack, as `kubewright output` prints."""
    program = current()
    program.refuse_in_callback(f"export {name!r}")
    if not isinstance(name, str) or not name:
        raise KubewrightError(f"the name of an export must be text, not {name!r}")
    if name in program.graph.exports:
        raise KubewrightError(f"{name!r} is exported twice")
    program.graph.exports[name] = to_value(value, f"export {name!r}")


def _marked(value: object, hidden: bool) -> Output[Any]:
    marked = Secret(to_value(value, "secret"), hidden)
    return type(value)(marked, value._layout) if isinstance(value, Output) else Output(marked)
