"""The terms in which a rule for a custom resource is written down as data."""

from typing import TypeAlias

from msgspec import Struct

from kubewright.graph.values import Json, Manifest, dig
from kubewright.readiness.status import condition, has_status, joined, lags, stated


class ConditionIs(Struct, frozen=True):
    """An entry of `status.conditions` has this status and, if one is given, this reason."""

    type: str
    status: str = "True"
    reason: str | None = None

    def is_reported(self, obj: Manifest) -> bool:
        return bool(condition(obj, self.type))

    def holds(self, obj: Manifest) -> bool:
        entry = condition(obj, self.type)
        return has_status(entry, self.status) and self.reason in (None, entry.get("reason"))

    def lags(self, obj: Manifest) -> bool:
        return lags(obj, condition(obj, self.type))

    def found(self, obj: Manifest) -> str:
        entry = condition(obj, self.type)
        return stated(entry) if entry else f"it has no condition {self.type} yet"

    def __str__(self) -> str:
        return f"its `{self.type}` condition is {self.status.lower()}"


class FieldIs(Struct, frozen=True):
    """The field at `path` has this value. `detail` names the status field that says why."""

    path: tuple[str, ...]
    value: Json
    detail: str = "message"

    def is_reported(self, obj: Manifest) -> bool:
        return dig(obj, *self.path) is not None

    def holds(self, obj: Manifest) -> bool:
        return bool(dig(obj, *self.path) == self.value)

    def lags(self, obj: Manifest) -> bool:
        return False

    def found(self, obj: Manifest) -> str:
        if not self.is_reported(obj):
            return f"it has no {self.path[-1]} yet"
        return joined(f"{self.path[-1]} is {dig(obj, *self.path)}", dig(obj, "status", self.detail))

    def __str__(self) -> str:
        return f"its `{self.path[-1]}` is `{self.value}`"


Signal: TypeAlias = ConditionIs | FieldIs


class OperatorRule(Struct, frozen=True):
    """How one kind reports. The lists are tried from `paused` to `ready`, and the first that matches decides."""

    paused: tuple[Signal, ...] = ()
    """Any of these means that the operator will not act until somebody tells it to."""
    pending: tuple[Signal, ...] = ()
    broken: tuple[Signal, ...] = ()
    ready: tuple[Signal, ...] = ()
    """All of these must hold."""
    writes_status: bool = False
    """A status is expected, although no signal of readiness is known."""
    is_unknown: bool = False
    """The user may not read the CRD, so nothing shows whether a status is expected."""
    reports_late: bool = False
    """The operator reports a generation only when its work is done, so silence about an update is not bounded."""
    conditions_in: str | None = None
    """The list in the status whose entries carry the conditions."""
    version_field: str | None = None
    """A status field that starts with the generation and a hyphen, once that generation is in effect."""
