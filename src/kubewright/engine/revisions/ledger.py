"""Following a run's events, to know how far each planned change has come."""

from collections import Counter
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from kubewright.engine.plan.changeset import ChangeSet, Round
from kubewright.engine.plan.present import shown_diffs
from kubewright.graph.events import Applied, Done, Event, Failed, Started
from kubewright.graph.identity import Key
from kubewright.graph.masking import masked
from kubewright.graph.plan import FieldChange
from kubewright.graph.revisions import Write, WriteOutcome
from kubewright.graph.secrets import Redactor

_LONGEST_FAILURE = 500
_DIFF_BYTES = 20_000
"""For each object."""


class Ledger:
    def __init__(self, secrets: Redactor) -> None:
        self._secrets = secrets
        self._agreed: list[ChangeSet] = []
        self._diffs: dict[Key, tuple[FieldChange, ...]] = {}
        self._outcomes: dict[Key, WriteOutcome] = {}
        self._failures: dict[Key, str] = {}
        self.is_closed = False
        """Set before a failed run is undone, so that the undoing is not recorded as the run's own writes."""

    def expect(self, changes: ChangeSet) -> None:
        """A first plan takes the place of an earlier one, which another run has overtaken."""
        self._agreed = [changes] if changes.round is Round.FIRST else [*self._agreed, changes]
        self._diffs |= self._masked_diffs(changes)

    def hear(self, event: Event) -> None:
        if self.is_closed:
            return
        match event:
            case Started(key, action) | Applied(key, action) | Done(key, action) if action == "unchanged":
                pass
            case Started(key):
                self._outcomes[key] = "started"
            case Applied(key):
                self._outcomes[key] = "written"
            case Done(key):
                self._outcomes[key] = "done"
            case Failed(key, message):
                self._failures[key] = message

    @property
    def has_begun(self) -> bool:
        return bool(self._outcomes)

    @property
    def expects_writes(self) -> bool:
        return any(step.action != "unchanged" for changes in self._agreed for step in changes.steps)

    def planned(self) -> list[Write]:
        return [replace(write, outcome="planned", failure=None) for write in self._writes()]

    def reached(self) -> list[Write]:
        return [write for write in self._writes() if write.outcome != "planned"]

    def counts(self) -> dict[str, int]:
        """Of the changes that have reached the cluster, or may have."""
        return dict(Counter(write.action for write in self.reached()))

    def _writes(self) -> list[Write]:
        writes = {}
        for changes in self._agreed:
            for step in changes.steps:
                # A Release's objects get no events of their own until Helm has succeeded.
                of_step = "planned" if step.own.hidden else self._outcomes.get(step.key, "planned")
                for operation in step.shown:
                    if operation.action != "unchanged":
                        key, diff = operation.key, self._diffs.get(operation.key, ())
                        writes[key] = Write(
                            operation.action,
                            key,
                            operation.api_version,
                            self._outcomes.get(key, of_step),
                            diff,
                            len(operation.diff) - len(diff),
                            self._failure_of(key),
                        )
        return list(writes.values())

    def _masked_diffs(self, changes: ChangeSet) -> dict[Key, tuple[FieldChange, ...]]:
        """They are masked whatever the run shows, because the secrets are no longer known when they are read."""
        masking = replace(changes, settings=replace(changes.settings, show_secrets=False))
        return {
            key: masked(tuple(_fitting(diff)), self._secrets)
            for key, diff in shown_diffs(masking, self._secrets).items()
        }

    def _failure_of(self, key: Key) -> str | None:
        """Only its first line, as the rest quotes logs."""
        message = self._failures.get(key)
        return message and self._secrets.redact_lines(message).partition("\n")[0][:_LONGEST_FAILURE]


def _fitting(diff: tuple[FieldChange, ...]) -> Iterator[FieldChange]:
    room = _DIFF_BYTES
    for field in diff:
        if (size := len(msgspec.json.encode(field))) <= room:
            room -= size
            yield field
