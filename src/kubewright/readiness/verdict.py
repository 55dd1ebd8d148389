"""What a rule says of an object."""

from typing import TypeAlias

from msgspec import Struct


class Ready(Struct, frozen=True):
    note: str | None = None


class Pending(Struct, frozen=True):
    reason: str


class Broken(Struct, frozen=True):
    """Waiting longer cannot help."""

    reason: str
    remedy: str | None = None


Verdict: TypeAlias = Ready | Pending | Broken
