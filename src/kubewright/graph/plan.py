"""A plan as people see it. It is immutable, and its secret values are masked."""

from collections import Counter
from typing import Literal, TypeAlias

from msgspec import UNSET, Struct

from kubewright.graph.errors import Source
from kubewright.graph.identity import Key
from kubewright.graph.values import Json, Manifest

Action: TypeAlias = Literal["create", "update", "replace", "delete", "adopt", "run", "forget", "deferred", "unchanged"]
"""`run` is a hook's; `forget` drops something from the stack and leaves it in place."""

Topic: TypeAlias = Literal["data-loss", "delete", "replace", "image", "restart", "rbac", "exposure", "schema"]

HIDDEN = "(hidden)"


class FieldChange(Struct, frozen=True, omit_defaults=True):
    path: str
    """Such as `spec.containers[name=web].image`."""
    before: Json = UNSET
    after: Json = UNSET
    drift: str | None = None
    """The field manager that changed the live value, where that is why it differs."""


class Highlight(Struct, frozen=True, omit_defaults=True):
    """A fact about a change that a reviewer must not miss."""

    topic: Topic
    text: str
    """With the object before it and the items after it, a sentence. For an image: the place where it stands."""
    items: tuple[str, ...] = ()
    before: str | None = None
    after: str | None = None
    """For an image. A new one has no `before`, and one that goes has no `after`."""


class Change(Struct, frozen=True):
    action: Action
    key: Key
    api_version: str
    diff: tuple[FieldChange, ...] = ()
    notes: tuple[str, ...] = ()
    """Why it is replaced or deferred, and what else a reviewer should know."""
    unchecked: str | None = None
    """Why the server could not check it."""
    data_loss: tuple[str, ...] = ()
    """What would be lost, which needs its own consent."""
    source: Source | None = None
    component: str = ""
    """What the object is part of, such as `Chart db` or `Component shop / Chart db`."""
    highlights: tuple[Highlight, ...] = ()
    manifest: Manifest | None = None
    """The object as it is declared. Of one that leaves the stack, only what identifies it."""

    @property
    def kind(self) -> str:
        return self.key.kind

    @property
    def namespace(self) -> str:
        return self.key.namespace

    @property
    def name(self) -> str:
        return self.key.name


class Plan(Struct, frozen=True):
    stack: str
    """As `project/stack`."""
    target: str
    """The cluster and namespace, in words."""
    changes: tuple[Change, ...]
    unchanged: tuple[Change, ...] = ()
    """The objects that need nothing. They may carry notes."""
    notes: tuple[str, ...] = ()
    new_stack: bool = False
    outputs: tuple[FieldChange, ...] = ()
    """The stack's outputs that change, each with its name as the path."""

    @property
    def is_empty(self) -> bool:
        return not (self.changes or self.outputs)

    @property
    def summary(self) -> dict[str, int]:
        """The number of objects for each action."""
        counts: dict[str, int] = dict.fromkeys(("create", "update", "replace", "delete"), 0)
        counts["unchanged"] = len(self.unchanged)
        return counts | Counter(str(change.action) for change in self.changes)
