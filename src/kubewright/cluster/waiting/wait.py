"""One wait: look at the object whenever something changes, until there is a verdict or the time is up."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeAlias

from kubewright.cluster.waiting.evidence import Evidence
from kubewright.cluster.waiting.explanation import explain
from kubewright.cluster.waiting.judge import Goal, Judge
from kubewright.cluster.waiting.lookout import Lookout
from kubewright.cluster.waiting.tracker import Tracker
from kubewright.graph.errors import KubewrightError
from kubewright.kube.client import Client
from kubewright.readiness.verdict import Broken, Pending, Ready, Unconfirmed, Unreported, Verdict, Watched

Report: TypeAlias = Callable[[str], None]
_MORE_TIME = "If it only needs longer, run again with a larger --timeout."


class Wait:
    def __init__(self, client: Client, lookout: Lookout, tracker: Tracker, goal: Goal) -> None:
        self._client, self.lookout, self.tracker = client, lookout, tracker
        self.judge = Judge(lookout, tracker.obj, goal)
        self._evidence = Evidence(client)

    def close(self) -> None:
        self._evidence.close()

    def verdict(self) -> Verdict:
        obj = self.tracker.obj
        return self.judge.verdict_once_gone(obj) if self.tracker.vanished else self.judge.verdict(obj)

    async def follow(
        self, look: Callable[[], Verdict], timeout: float, report: Report, hint: str = _MORE_TIME
    ) -> Ready:
        """Wait until `look` says Ready, or raise with an explanation. `hint` is the remedy for a mere timeout."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._while_pending(look, report)
        self.lookout.loading = False
        while isinstance(verdict := look(), Watched):
            await self.lookout.change()
            await self.tracker.refresh()
        match verdict:
            case Ready():
                return verdict
            case Unreported(reason):
                return Unconfirmed(reason)
            case Broken(reason, remedy):
                pass
            case Pending(reason, failing):
                reason, remedy = f"timed out after {timeout:g}s: {reason}", None if failing else hint
        troubles = self.judge.pods.troubles
        self._evidence.note(troubles)
        message = await explain(self._client, self.lookout, self.tracker.obj, reason, troubles, self._evidence)
        raise KubewrightError(message, remedy=remedy)

    async def _while_pending(self, look: Callable[[], Verdict], report: Report) -> None:
        reported = None
        while True:
            await self.tracker.refresh()
            if not isinstance(verdict := look(), Pending):
                return
            self._evidence.note(self.judge.pods.troubles)
            if verdict.reason != reported and not self.lookout.loading:
                report(reported := verdict.reason)
            await self.lookout.change()
