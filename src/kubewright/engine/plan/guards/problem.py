"""What a guard returns."""

from collections.abc import Awaitable, Callable
from enum import Enum, auto
from typing import TypeAlias

from msgspec import Struct

from kubewright.engine.plan.changeset import ChangeSet
from kubewright.graph.errors import KubewrightError


class Reason(Enum):
    NOT_OWNED = auto()
    FIELD_CONFLICT = auto()
    PROTECTED = auto()
    STILL_DECLARED = auto()
    IN_USE = auto()
    UNMATCHED_PATTERN = auto()
    DATA_LOSS = auto()
    """The only reason that leaves a plan fit to show. It stops the run that would carry the plan out."""
    NOT_REVIEWED = auto()


class Problem(Struct, frozen=True):
    reason: Reason
    error: KubewrightError


Guard: TypeAlias = Callable[[ChangeSet], Awaitable[list[Problem]]]
