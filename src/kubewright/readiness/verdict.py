"""What a rule says of an object."""

from typing import TypeAlias

from msgspec import Struct


class Ready(Struct, frozen=True):
    note: str | None = None


class Unconfirmed(Ready, frozen=True):
    """The run goes on, but no controller has said that the object works, so it is never shown as ready."""


class Pending(Struct, frozen=True):
    reason: str
    failing: bool = False
    """Something is wrong that a longer timeout is unlikely to mend."""


class Unreported(Pending, frozen=True):
    """Its controller has said nothing of this generation. After `patience` seconds it counts as unconfirmed."""

    patience: float = 0
    is_behind: bool = False
    """The status names an earlier generation, so news is expected even if this run has changed nothing."""


class Watched(Pending, frozen=True):
    """It looks ready, and is watched for a few seconds more. A timeout does not cut these short."""


class Broken(Struct, frozen=True):
    """Waiting longer cannot help."""

    reason: str
    remedy: str | None = None


Verdict: TypeAlias = Ready | Pending | Broken
