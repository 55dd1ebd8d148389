"""A plan as the engine and the guards see it: an immutable value, with nothing masked."""

from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import Any

from msgspec import Struct

from kubewright.contracts.settings import Settings
from kubewright.contracts.steps import Operation, Resource, Step
from kubewright.graph.identity import Key
from kubewright.graph.plan import Change
from kubewright.graph.values import Json
from kubewright.state.document import Origin, Record


class Round(Enum):
    FIRST = auto()
    LATE = auto()
    """It plans what had been deferred."""
    ROLLBACK = auto()


class OutputChange(Struct, frozen=True):
    name: str
    before: Json
    after: Json
    """Either is UNSET for an output that comes or goes."""
    is_secret: bool


class ChangeSet(Struct, frozen=True):
    steps: tuple[Step[Any], ...]
    settings: Settings = Settings()
    round: Round = Round.FIRST
    records: Mapping[Key, Record] = {}
    """What state holds."""
    desired: Mapping[Key, Resource] = {}
    """All that the program has yielded so far."""
    earlier_steps: tuple[Step[Any], ...] = ()
    """Those of the run's earlier rounds."""
    deferred: tuple[Change, ...] = ()
    deferred_inputs: Mapping[Origin, Json] = {}
    """What is known of the inputs of each deferred node."""
    unmatched_patterns: Mapping[Origin, tuple[str, ...]] = {}
    """By component: its patterns that match no file."""
    caveats: tuple[str, ...] = ()
    """For a rollback: what it cannot undo."""
    outputs: tuple[OutputChange, ...] = ()

    def operations(self) -> Iterator[tuple[Step[Any], Operation]]:
        """Every operation that writes or deletes something, with its step."""
        return ((step, operation) for step in self.steps for operation in step.operations if operation.writes)
