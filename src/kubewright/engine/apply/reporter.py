"""Telling how each step ended, and keeping count."""

import time
from collections import Counter
from typing import Any

from kubewright.contracts.steps import OperationFailed, Step
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Applied, Done, Emit, Failed, Finished, Skipped, Started
from kubewright.graph.values import Json


class Reporter:
    """A step whose own operation is hidden tells by itself when its other operations start and end."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._began = time.monotonic()
        self.counts: Counter[str] = Counter()
        self.failed = False

    def tell(self, step: Step[Any], event: type[Started | Applied]) -> None:
        if not step.own.hidden:
            self._emit(event(step.key, step.action))

    def done(self, step: Step[Any], note: str | None = None, unconfirmed: str | None = None) -> None:
        self.counts.update(operation.action for operation in step.shown)
        if not step.own.hidden:
            for operation in step.operations[1:]:
                self._emit(Done(operation.key, operation.action))
            self._emit(Done(step.key, step.action, note, unconfirmed))

    def skip(self, step: Step[Any], reason: str) -> None:
        for operation in step.shown:
            if operation is step.own or operation.action != "unchanged":
                self._emit(Skipped(operation.key, reason))

    def fail(self, step: Step[Any], error: KubewrightError) -> None:
        self.failed, first = True, error.errors[0]
        key = first.key if isinstance(first, OperationFailed) else step.key
        message = "\n".join(single.message for single in error.errors)
        self._emit(Failed(key, message, first.remedy, first.source or step.source))

    def finish(self, outputs: dict[str, Json], revision: int = 0) -> Finished:
        done = {action: count for action, count in self.counts.items() if action != "unchanged"}
        finished = Finished(not self.failed, done, outputs, time.monotonic() - self._began, revision or None)
        self._emit(finished)
        return finished
