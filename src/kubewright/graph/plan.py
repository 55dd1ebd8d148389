"""A plan as people see it. Secret values are masked before they get here."""

from collections import Counter
from typing import Literal, TypeAlias

from msgspec import UNSET, Struct

from kubewright.graph.errors import Source
from kubewright.graph.identity import Key
from kubewright.graph.values import Json

Action: TypeAlias = Literal["create", "update", "replace", "delete", "adopt", "run", "forget", "deferred", "unchanged"]
"""`run` is a hook's; `forget` drops something from the stack and leaves it in place."""

HIDDEN = "(hidden)"


class FieldChange(Struct, omit_defaults=True):
    path: str
    """Such as `spec.containers[name=web].image`."""
    before: Json = UNSET
    after: Json = UNSET
    drift: str | None = None
    """The field manager that changed the live value, where that is why it differs."""


class Change(Struct):
    action: Action
    key: Key
    api_version: str
    diff: list[FieldChange] = []
    notes: list[str] = []
    """Why it is replaced or deferred, and what else a reviewer should know."""
    unchecked: str | None = None
    """Why the server could not check it."""
    data_loss: list[str] = []
    """What would be lost, which needs its own consent."""
    source: Source | None = None


class Plan(Struct):
    stack: str
    """As `project/stack`."""
    target: str
    """The cluster and namespace, in words."""
    changes: list[Change]
    """Unchanged objects too; those may carry notes."""
    notes: list[str] = []
    new_stack: bool = False

    @property
    def pending(self) -> list[Change]:
        return [change for change in self.changes if change.action != "unchanged"]

    @property
    def summary(self) -> dict[str, int]:
        counts: dict[str, int] = dict.fromkeys(("create", "update", "replace", "delete", "unchanged"), 0)
        return counts | {str(action): count for action, count in Counter(c.action for c in self.changes).items()}
