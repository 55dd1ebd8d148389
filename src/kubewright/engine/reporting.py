"""Telling how each step ended, and keeping count."""

import time
from collections import Counter

from kubewright.graph.errors import KubewrightError, Problems
from kubewright.graph.events import Applied, Done, Failed, Finished, Skipped, Started
from kubewright.graph.values import Json
from kubewright.providers.base import Step
from kubewright.providers.context import Context


class Reporter:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._began = time.monotonic()
        self.counts: Counter[str] = Counter()
        self.failed = False

    def tell(self, step: Step, event: type[Started | Applied]) -> None:
        if not step.hidden:
            self._context.emit(event(step.key, step.action))

    def done(self, step: Step, note: str | None = None) -> None:
        self.counts.update(change.action for change in step.lines)
        if not step.hidden:
            for change in step.extra:
                self._context.emit(Done(change.key, change.action))
            self._context.emit(Done(step.key, step.action, note))

    def skip(self, step: Step, reason: str) -> None:
        for change in step.lines:
            if change is step.change or change.action != "unchanged":
                self._context.emit(Skipped(change.key, reason))

    def fail(self, step: Step, error: KubewrightError) -> None:
        self.failed = True
        errors = error.errors if isinstance(error, Problems) else [error]
        message = "\n".join(one.message for one in errors)
        if not self._context.settings.show_secrets:
            message = self._context.secrets.redact_lines(message)
        self._context.emit(Failed(step.change.key, message, errors[0].remedy, errors[0].source or step.change.source))

    def finish(self, outputs: dict[str, Json]) -> bool:
        done = {action: count for action, count in self.counts.items() if action != "unchanged"}
        self._context.emit(Finished(not self.failed, done, outputs, time.monotonic() - self._began))
        return not self.failed
