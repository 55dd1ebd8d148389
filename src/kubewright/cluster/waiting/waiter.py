"""Waiting until objects are ready or gone."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TypeAlias

from kubewright.cluster.waiting.explaining import explain, holding
from kubewright.cluster.waiting.feeds import POLL_SECONDS, Feeds
from kubewright.cluster.waiting.judging import Judge
from kubewright.cluster.waiting.lookout import Lookout
from kubewright.cluster.waiting.tracking import Tracked
from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Manifest
from kubewright.kube.client import Client
from kubewright.kube.discovery import Api
from kubewright.readiness.conditions import Condition
from kubewright.readiness.rules import assess
from kubewright.readiness.verdict import Broken, Pending, Ready, Verdict

Report: TypeAlias = Callable[[str], None]
_MOST_POLLS_A_SECOND = 50
_MORE_TIME = "If it only needs longer, run again with a larger --timeout."
_STALLED = (
    "A finalizer is cleared by the controller that set it: see that it runs. "
    "Removing one by hand skips its clean-up, so kubewright never does."
)


class Waiter:
    """One for each cluster and run. A failed wait raises KubewrightError, with the whole explanation."""

    def __init__(self, client: Client, labels: str) -> None:
        """`labels` selects the stack's objects, as `key=value` terms."""
        self._client, self._labels = client, labels
        self._feeds = Feeds(client)
        self._waits = 0

    async def close(self) -> None:
        await self._feeds.close()

    async def check(
        self, api: Api, live: Manifest, *, wait_for: Sequence[Condition] = (), needs_endpoints: bool = False
    ) -> Verdict:
        """One look at `live`, with no waiting for it to change."""
        with Lookout(self._feeds, self._labels) as lookout:
            judge = Judge(lookout, wait_for, needs_endpoints)
            return await lookout.settled(lambda: judge.verdict(live))

    async def ready(
        self,
        api: Api,
        live: Manifest,
        *,
        timeout: float,
        report: Report,
        wait_for: Sequence[Condition] = (),
        needs_endpoints: bool = False,
    ) -> tuple[Manifest, str | None]:
        """The object as last seen, and a note if it is ready in an unusual way."""
        verdict = assess(live, wait_for)
        if isinstance(verdict, Ready) and needs_endpoints:
            verdict = await self.check(api, live, wait_for=wait_for, needs_endpoints=True)
        if isinstance(verdict, Ready):
            return live, verdict.note
        with self._tracking(api, live) as (lookout, tracked):
            judge = Judge(lookout, wait_for, needs_endpoints)
            judge.doubt_deadline_of(live)

            def look() -> Verdict:
                return judge.verdict_once_gone(tracked.obj) if tracked.vanished else judge.verdict(tracked.obj)

            note = await self._follow(lookout, tracked, look, timeout, report, _MORE_TIME)
            return tracked.obj, note

    async def until(
        self, api: Api, live: Manifest, test: Callable[[Manifest], bool], *, what: str, timeout: float, report: Report
    ) -> Manifest:
        """`what` completes "waiting for ...". An object that is broken for good ends the wait."""
        if test(live):
            return live
        with self._tracking(api, live) as (lookout, tracked):
            judge = Judge(lookout, (), needs_endpoints=False)
            judge.doubt_deadline_of(live)

            def look() -> Verdict:
                if test(tracked.obj):
                    return Ready()
                if tracked.vanished:
                    return Broken(f"it was deleted during the wait for {what}")
                verdict = judge.verdict(tracked.obj)
                if isinstance(verdict, Broken):
                    return verdict
                return Pending(f"waiting for {what}" + (f"; {verdict.reason}" if isinstance(verdict, Pending) else ""))

            await self._follow(lookout, tracked, look, timeout, report, _MORE_TIME)
            return tracked.obj

    async def gone(self, api: Api, live: Manifest, *, timeout: float, report: Report) -> None:
        """Until nothing has the UID of `live`. A failed read never counts."""
        with self._tracking(api, live) as (lookout, tracked):

            def look() -> Verdict:
                return Ready() if tracked.vanished else Pending(holding(tracked.obj))

            await self._follow(lookout, tracked, look, timeout, report, _STALLED)

    @contextmanager
    def _tracking(self, api: Api, live: Manifest) -> Iterator[tuple[Lookout, Tracked]]:
        self._waits += 1
        try:
            with Lookout(self._feeds, self._labels) as lookout:
                yield lookout, Tracked(self._client, lookout, api, live, self._poll_pause)
        finally:
            self._waits -= 1

    def _poll_pause(self) -> float:
        return max(POLL_SECONDS, self._waits / _MOST_POLLS_A_SECOND)

    async def _follow(
        self, lookout: Lookout, tracked: Tracked, look: Callable[[], Verdict], timeout: float, report: Report, hint: str
    ) -> str | None:
        reported = None
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while True:
                    await tracked.refresh()
                    if not isinstance(verdict := look(), Pending):
                        break
                    if verdict.reason != reported and not lookout.loading:
                        report(reported := verdict.reason)
                    await lookout.change()
        match look():
            case Ready(note):
                return note
            case Broken(reason, remedy):
                pass
            case Pending(reason):
                reason, remedy = f"timed out after {timeout:g}s: {reason}", hint
        raise KubewrightError(await explain(self._client, lookout, tracked.obj, reason), remedy=remedy)
