"""Bounds the wait for a custom resource's status. Its operator may be one of the run's workloads, so they go first."""

from collections.abc import Iterator
from contextlib import contextmanager

from kubewright.cluster.waiting.feeds import POLL_SECONDS
from kubewright.cluster.waiting.lookout import Lookout, now


class Patience:
    def __init__(self) -> None:
        self._rollouts = 0
        self._last_rollout_ended: float | None = None

    @contextmanager
    def rollout(self) -> Iterator[None]:
        """Enter this for as long as a workload is waited for."""
        self._rollouts += 1
        try:
            yield
        finally:
            self._rollouts -= 1
            self._last_rollout_ended = now()

    def is_over(self, lookout: Lookout, expected_since: float | None, seconds: float) -> bool:
        """Whether `seconds` have passed since a report was first expected, and since the last rollout.

        Where none is expected and the run has had no rollout, there is nothing to wait for.
        """
        if self._rollouts:
            return lookout.reached(now() + POLL_SECONDS)
        starts = [moment for moment in (expected_since, self._last_rollout_ended) if moment is not None]
        return not starts or lookout.reached(max(starts) + seconds)
