"""What the engine tells of a run. It never prints."""

from collections.abc import Callable
from typing import TypeAlias

from msgspec import Struct

from kubewright.graph.errors import Source
from kubewright.graph.identity import Key
from kubewright.graph.plan import Action, Plan
from kubewright.graph.values import Json


class Planned(Struct, frozen=True):
    """The run's plan or, when `late`, the plan of what had been deferred."""

    plan: Plan
    late: bool = False


class Started(Struct, frozen=True):
    key: Key
    action: Action


class Applied(Struct, frozen=True):
    """The write was accepted."""

    key: Key
    action: Action


class Waiting(Struct, frozen=True):
    """Sent whenever the reason changes, also for an unchanged object that is not ready."""

    key: Key
    reason: str


class Done(Struct, frozen=True):
    """Ready, gone, or applied where the run does not wait. Every change ends as Done, Failed or Skipped."""

    key: Key
    action: Action
    note: str | None = None
    unconfirmed: str | None = None
    """Why the run went on although nothing has confirmed that the object works."""


class Logged(Struct, frozen=True):
    """Whole lines that a container of the Pod `key` has written. Sent only to a run that asks for logs."""

    key: Key
    container: str
    text: str


class Failed(Struct, frozen=True):
    key: Key
    message: str
    """May span lines: the reason, then Pods, events and logs."""
    remedy: str | None = None
    source: Source | None = None


class Skipped(Struct, frozen=True):
    key: Key
    reason: str


class Notice(Struct, frozen=True):
    message: str
    warning: bool = False


class Finished(Struct, frozen=True):
    succeeded: bool
    done: dict[str, int]
    """How many changes ended as Done, by action."""
    outputs: dict[str, Json]
    seconds: float
    revision: int | None = None
    """None for a run that wrote nothing."""


Event: TypeAlias = Planned | Started | Applied | Waiting | Logged | Done | Failed | Skipped | Notice | Finished
Emit: TypeAlias = Callable[[Event], None]
