"""The stack's settings, as `kubewright config set` records them."""

from typing import Any, TypeVar, overload

from kubewright.graph.config import readings
from kubewright.graph.errors import KubewrightError, did_you_mean
from kubewright.graph.values import Secret, SecretConfig
from kubewright.sdk.conversion import WrongType, convert
from kubewright.sdk.output import Output
from kubewright.sdk.program import current
from kubewright.sdk.type_info import SCALAR, TypeInfo

T = TypeVar("T")
D = TypeVar("D")

_REQUIRED = object()


@overload
def get(name: str, /) -> str: ...
@overload
def get(name: str, /, *, default: D) -> str | D: ...
@overload
def get(name: str, type_: type[T], /) -> T: ...
@overload
def get(name: str, type_: type[T], /, *, default: D) -> T | D: ...
def get(name: str, type_: Any = str, /, *, default: Any = _REQUIRED) -> Any:
    """Return a setting as a `type_`: str, int, float, bool, or a list, dict, TypedDict or dataclass of those."""
    invocation = current().invocation
    if name in invocation.secret_names:
        raise KubewrightError(f"the setting {name!r} is secret", remedy=f"Read it with kw.config.secret({name!r}).")
    if name not in invocation.config:
        if default is _REQUIRED:
            remedy = did_you_mean(name, invocation.config) or f"Set it with `kubewright config set {name} VALUE`."
            raise KubewrightError(f"the stack {invocation.stack!r} has no setting {name!r}", remedy=remedy)
        return default
    problems = []
    for reading in readings(invocation.config[name]):
        try:
            return convert(reading, type_)
        except WrongType as error:
            problems.append(error)
    raise KubewrightError(f"the setting {name!r} has the wrong type: {problems[0]}")


def secret(name: str, /) -> Output[str]:
    """Return a secret setting. The engine reads it, and masks it and everything that is derived from it."""
    invocation = current().invocation
    is_plain = name in invocation.config and name not in invocation.secret_names
    return Output(Secret(get(name)) if is_plain else SecretConfig(name), TypeInfo(SCALAR))


def project() -> str:
    """The project's name."""
    return current().invocation.project


def stack() -> str:
    """The stack's name."""
    return current().invocation.stack
