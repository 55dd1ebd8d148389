"""Functions of Outputs, and the stack's exports."""

from itertools import count
from string import Formatter
from typing import Any, TypeVar, overload

from kubewright.graph import functions
from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Call, Secret
from kubewright.sdk.output import Output
from kubewright.sdk.program import current
from kubewright.sdk.type_info import SCALAR, TypeInfo
from kubewright.sdk.values import to_value

T = TypeVar("T")

_TEXT = TypeInfo(SCALAR)


def format(template: str, /, *args: object, **kwargs: object) -> Output[str]:
    """Like `template.format(...)`, but the arguments may be Outputs. Values that are not text are written as JSON."""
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
                field_template = "{" + (f"!{conversion}" if conversion else "") + f":{spec}}}"
                value = Output(to_value(value, "kw.format")).apply(field_template.format)
            parts.append(value)
    return Output(Call(functions.concat, tuple(to_value(part, "kw.format") for part in parts)), _TEXT)


def to_json(value: object, /) -> Output[str]:
    """Return compact JSON text, with sorted keys, of a value that may contain Outputs."""
    return Output(Call(functions.to_json, (to_value(value, "kw.to_json"),)), _TEXT)


@overload
def secret(value: Output[T], /) -> Output[T]: ...
@overload
def secret(value: T, /) -> Output[T]: ...
def secret(value: object, /) -> Output[Any]:
    """Mark a value as secret. It is masked wherever it, or anything derived from it, is shown."""
    return _with_secrecy(value, hidden=True)


def unsecret(value: Output[T], /) -> Output[T]:
    """Stop masking a value. Use it for something harmless that is derived from a secret."""
    return _with_secrecy(value, hidden=False)


def export(name: str, value: object, /) -> None:
    """Make `value` an output of the stack, which `kubewright output` prints."""
    program = current()
    program.check_not_in_callback(f"export {name!r}")
    if not isinstance(name, str) or not name:
        raise KubewrightError(f"the name of an export must be text, not {name!r}")
    if name in program.graph.exports:
        raise KubewrightError(f"{name!r} is exported twice")
    program.graph.exports[name] = to_value(value, f"export {name!r}")


def _with_secrecy(value: object, hidden: bool) -> Output[Any]:
    marked = Secret(to_value(value, "secret"), hidden)
    return type(value)(marked, value._type_info) if isinstance(value, Output) else Output(marked)
