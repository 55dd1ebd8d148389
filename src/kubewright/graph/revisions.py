"""What a revision did, as people see it. Its secret values are masked."""

from typing import Literal, TypeAlias

from msgspec import Struct

from kubewright.graph.identity import Key
from kubewright.graph.plan import Action, FieldChange

WriteOutcome: TypeAlias = Literal["planned", "started", "written", "done"]
"""`planned` is all that is known of a run that was killed. What is `started` may or may not have reached the cluster.
What is `written` did, and was not seen to become ready."""


class Write(Struct, frozen=True, omit_defaults=True, rename="camel"):
    action: Action
    key: Key
    api_version: str
    outcome: WriteOutcome
    diff: tuple[FieldChange, ...] = ()
    more_fields: int = 0
    """How many changed fields were too many or too large to keep."""
    failure: str | None = None
