"""Waits until objects are ready or gone."""

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, closing, contextmanager, nullcontext

from kubewright.cluster.waiting.crd_rules import CrdRules
from kubewright.cluster.waiting.explanation import holding
from kubewright.cluster.waiting.feeds import POLL_SECONDS, Feeds
from kubewright.cluster.waiting.judge import Goal, Judge
from kubewright.cluster.waiting.log_stream import LogStream, OnLog
from kubewright.cluster.waiting.lookout import Lookout, now
from kubewright.cluster.waiting.patience import Patience
from kubewright.cluster.waiting.tracker import Tracker
from kubewright.cluster.waiting.wait import Report, Wait
from kubewright.graph.kinds import JOB, POD, WORKLOADS
from kubewright.graph.values import Manifest
from kubewright.kube.client import Client
from kubewright.kube.discovery import Api
from kubewright.readiness.conditions import Condition
from kubewright.readiness.rules import assess
from kubewright.readiness.verdict import Broken, Pending, Ready, Unconfirmed, Unreported, Verdict, Watched

DIAGNOSIS_SECONDS = 5.0
_MOST_POLLS_A_SECOND = 50
_STALLED = (
    "A finalizer is removed by the controller that set it, so check that this controller is running. "
    "Removing one by hand skips its clean-up, so kubewright never does."
)


class Waiter:
    """One for each cluster and run. A failed wait raises KubewrightError, with the whole explanation."""

    def __init__(self, client: Client, labels: str) -> None:
        """`labels` selects the stack's objects, as `key=value` terms."""
        self._client, self._labels = client, labels
        self._feeds = Feeds(client)
        self._crd_rules = CrdRules(client)
        self._patience = Patience()
        self._waits = 0
        self.on_log: OnLog | None = None
        """If set, it gets the output of the Jobs, Pods and changed workloads that are waited for."""

    async def close(self) -> None:
        await self._feeds.close()

    async def check(
        self, api: Api, live: Manifest, *, wait_for: Sequence[Condition] = (), needs_endpoints: bool = False
    ) -> Verdict:
        """Take one look at `live`, without waiting for it to change."""
        crd_rule = None if wait_for else await self._crd_rules.rule_for(api, live)
        with Lookout(self._feeds, self._labels) as lookout:
            judge = Judge(lookout, live, Goal(wait_for, needs_endpoints, crd_rule=crd_rule), single_look=True)
            verdict = await lookout.settled(lambda: judge.verdict(live))
        return Unconfirmed(verdict.reason) if isinstance(verdict, Unreported) else verdict

    async def ready(
        self,
        api: Api,
        live: Manifest,
        *,
        timeout: float,
        report: Report,
        wait_for: Sequence[Condition] = (),
        needs_endpoints: bool = False,
        changed: bool = False,
        on_watch: Callable[[Manifest], None] | None = None,
    ) -> tuple[Manifest, Ready]:
        """Return the object as last seen, and its verdict.

        `changed` says that this run has created `live` or changed its spec. `on_watch` is called when a changed
        workload is ready but for the seconds that it has to be watched.
        """
        began = now()
        crd_rule = None if wait_for else await self._crd_rules.rule_for(api, live)
        with self._wait(api, live, Goal(wait_for, needs_endpoints, changed, crd_rule)) as wait:

            def look() -> Verdict:
                verdict = wait.verdict()
                if isinstance(verdict, Watched) and on_watch:
                    on_watch(wait.tracker.obj)
                if isinstance(verdict, Unreported):
                    expected_since = began if changed or verdict.is_behind else None
                    if self._patience.is_over(wait.lookout, expected_since, verdict.patience):
                        return Unconfirmed(verdict.reason)
                return verdict

            # What is ready already needs no watch of its own, only a look at the objects around it.
            verdict = await wait.lookout.settled(look) if isinstance(assess(live, wait_for), Ready) else look()
            if not isinstance(verdict, Ready):
                with self._patience.rollout() if (api.group, api.kind) in WORKLOADS else nullcontext():
                    async with self._logs(api, wait.tracker, changed):
                        verdict = await wait.follow(look, timeout, report)
        return wait.tracker.obj, verdict

    async def diagnose(self, api: Api, live: Manifest, *, changed: bool) -> None:
        """Give a workload a few seconds to show whether it is failing, and if so raise with the explanation."""
        deadline = now() + DIAGNOSIS_SECONDS
        with self._wait(api, live, Goal(changed=changed)) as wait:

            def look() -> Verdict:
                verdict = wait.verdict()
                if isinstance(verdict, Pending) and verdict.failing:
                    return Broken(f"not ready when the run failed: {verdict.reason}")
                return Ready() if isinstance(verdict, Pending) and wait.lookout.reached(deadline) else verdict

            await wait.follow(look, DIAGNOSIS_SECONDS + 1, lambda _: None)

    async def until(
        self, api: Api, live: Manifest, test: Callable[[Manifest], bool], *, what: str, timeout: float, report: Report
    ) -> Manifest:
        """`what` completes "waiting for ...". An object that is broken for good ends the wait."""
        if test(live):
            return live
        with self._wait(api, live, Goal()) as wait:

            def look() -> Verdict:
                if test(wait.tracker.obj):
                    return Ready()
                if wait.tracker.vanished:
                    return Broken(f"it was deleted during the wait for {what}")
                verdict = wait.judge.verdict(wait.tracker.obj)
                if isinstance(verdict, Pending):
                    return Pending(f"waiting for {what}; {verdict.reason}", verdict.failing)
                return verdict if isinstance(verdict, Broken) else Pending(f"waiting for {what}")

            async with self._logs(api, wait.tracker, changed=False):
                await wait.follow(look, timeout, report)
            return wait.tracker.obj

    async def gone(self, api: Api, live: Manifest, *, timeout: float, report: Report) -> None:
        """Wait until nothing has the UID of `live`. A failed read never counts."""
        with self._wait(api, live, Goal()) as wait:

            def look() -> Verdict:
                return Ready() if wait.tracker.vanished else Pending(holding(wait.tracker.obj))

            await wait.follow(look, timeout, report, _STALLED)

    @contextmanager
    def _wait(self, api: Api, live: Manifest, goal: Goal) -> Iterator[Wait]:
        self._waits += 1
        try:
            with Lookout(self._feeds, self._labels) as lookout:
                tracker = Tracker(self._client, lookout, api, live, self._poll_pause)
                with closing(Wait(self._client, lookout, tracker, goal)) as wait:
                    yield wait
        finally:
            self._waits -= 1

    @asynccontextmanager
    async def _logs(self, api: Api, tracker: Tracker, changed: bool) -> AsyncIterator[None]:
        kind = api.group, api.kind
        if self.on_log and (kind in (JOB, POD) or (changed and kind in WORKLOADS)):
            with Lookout(self._feeds, self._labels) as lookout:
                async with LogStream(self._client, lookout, lambda: tracker.obj, self.on_log).running():
                    yield
        else:
            yield

    def _poll_pause(self) -> float:
        return max(POLL_SECONDS, self._waits / _MOST_POLLS_A_SECOND)
