"""Telling how each step ended, and keeping count."""

import time
from collections import Counter

from kubewright.graph.errors import KubewrightError, Problems
from kubewright.graph.events import Done, Failed, Finished
from kubewright.graph.values import Json
from kubewright.providers.base import Step
from kubewright.providers.context import Context


class Reporter:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._began = time.monotonic()
        self.counts: Counter[str] = Counter()
        self.failed = False

    def done(self, step: Step, note: str | None = None) -> None:
        self.counts[step.action] += 1
        self._context.emit(Done(step.key, step.action, note))

    def fail(self, step: Step, error: KubewrightError) -> None:
        self.failed = True
        errors = error.errors if isinstance(error, Problems) else [error]
        message = "\n".join(one.message for one in errors)
        if not self._context.settings.show_secrets:
            message = self._context.secrets.redact_lines(message)
        self._context.emit(Failed(step.key, message, errors[0].remedy, errors[0].source or step.change.source))

    def finish(self, outputs: dict[str, Json]) -> bool:
        done = {action: count for action, count in self.counts.items() if action != "unchanged"}
        self._context.emit(Finished(not self.failed, done, outputs, time.monotonic() - self._began))
        return not self.failed
