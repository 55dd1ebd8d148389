"""Checking a node's evaluated inputs against the fields that its type takes."""

from typing import TypeVar

import msgspec
from msgspec import Struct, structs

from kubewright.graph.errors import KubewrightError, did_you_mean
from kubewright.graph.values import Manifest

T = TypeVar("T", bound=Struct)


def typed(inputs: Manifest, shape: type[T]) -> T:
    """An input that is null counts as absent."""
    known = [field.encode_name for field in structs.fields(shape)]
    given = {name: value for name, value in inputs.items() if value is not None}
    for name in given:
        if name not in known:
            remedy = did_you_mean(name, known) or f"Its inputs are {', '.join(known)}."
            raise KubewrightError(f"it has no input {name!r}", remedy=remedy)
    try:
        return msgspec.convert(given, shape)
    except msgspec.ValidationError as error:
        raise KubewrightError(f"its inputs are wrong: {str(error).replace('`$.', '`')}") from None
