"""The second run of a program that gets values while it runs: write what it declares, and answer once that is ready."""

import asyncio
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from kubewright.contracts.view import Session
from kubewright.engine.apply.consent import Consent
from kubewright.engine.apply.executor import Outcome, all_of
from kubewright.engine.apply.reporter import Reporter
from kubewright.engine.apply.rollout import Rollout
from kubewright.engine.dialogue.planner import DialoguePlanner
from kubewright.engine.plan.guards.problem import Guard
from kubewright.engine.resolve.evaluate import Need
from kubewright.engine.resolve.tree import Program
from kubewright.graph.errors import KubewrightError, raise_all
from kubewright.graph.events import Notice
from kubewright.tools.tasks import ended_on_exit

_RETRY_SECONDS = 1.0
_SECONDS_FOR_WHAT_IS_MISSING = 120.0
"""Once nothing else moves. The program, or an operator, may still be about to bring a Namespace or a CRD."""
_SECONDS_AFTER_A_REFUSAL = 5.0


class DialogueRollout(Rollout):
    def __init__(
        self, session: Session, program: Program, more_guards: Sequence[Guard], consent: Consent, reporter: Reporter
    ) -> None:
        assert program.dialogue
        self._dialogue_planner = DialoguePlanner(session, program, more_guards, is_preview=False)
        super().__init__(session, self._dialogue_planner.program, self._dialogue_planner, [], consent, reporter)
        self._dialogue, self._calls = program.dialogue, self._dialogue_planner.calls
        self._awaited: dict[int, Outcome] = {}
        """By node: whether the program can be told of it."""
        self._told: set[str] = set()
        self._plans_removals_late = True

    async def _run_rounds(self) -> None:
        async with ended_on_exit(self._dialogue(self._calls)) as running:
            last_move = time.monotonic()
            while not (running.done() or self._reporter.failed):
                if await self._something_moves(running):
                    last_move = time.monotonic()
                elif time.monotonic() - last_move > self._longest_standstill():
                    self._give_up()
                else:
                    self._tell_what_is_missing()
                if not (running.done() or self._reporter.failed):
                    await self._round()
            if self._reporter.failed:
                return
            if running.exception():  # What is under way gets to its end, and nothing is pruned.
                await self._executor.finish()
            self.exports.update(running.result())
        await self._round()
        if self._dialogue_planner.is_stuck:
            self._give_up()
        if not self.catalog.resources:
            raise KubewrightError("the program has no objects", remedy="To delete the stack, run `kubewright destroy`.")
        self._dialogue_planner.program_is_running = False

    async def _something_moves(self, running: "asyncio.Task[Any]") -> bool:
        """Wait for the program or for a resource. False if neither has moved, while a resource lacks something."""
        under_way = [outcome for outcome in self._awaited.values() if not outcome.done()]
        async with ended_on_exit(self._calls.next_batch()) as batch:
            timeout = _RETRY_SECONDS if self._dialogue_planner.is_stuck else None
            done, _ = await asyncio.wait(
                [running, batch, *under_way], timeout=timeout, return_when=asyncio.FIRST_COMPLETED
            )
        return bool(done or under_way)

    async def _round(self) -> None:
        if self._calls.admit() or self._dialogue_planner.is_stuck:
            await self._refresh_discovery()
            await self._consent.ask(await self._planner.plan_late())
            await self._start_round()
        for need in (need for needs in self._planner.needs() for need in needs if need.key in self._io.started):
            self._executor.satisfy(need)
        for node in self._calls.asked:
            if node not in self._awaited and (needs := self._needs_of(node)) is not None:
                self._awaited[node] = all_of(map(self._executor.satisfy, needs))
                self._awaited[node].add_done_callback(partial(self._answer, node))

    def _answer(self, node: int, outcome: Outcome) -> None:
        if not outcome.cancelled() and outcome.result():
            del self._awaited[node]
            self._calls.answer(node)

    def _needs_of(self, node: int) -> list[Need] | None:
        """None until all of the node is under way."""
        keys = [key for key in self.catalog.keys.get(node, ()) if key not in self._planner.untargeted]
        if self.catalog.unfinished(node) or not self._io.started.issuperset(keys):
            return None
        return [Need(node, key, None if self._session.settings.wait else ()) for key in keys]

    def _tell_what_is_missing(self) -> None:
        for text in {f"{error.subject}: {error.message}" for error in self._dialogue_planner.missing()} - self._told:
            self._told.add(text)
            self._session.emit(Notice(f"{text}; waiting for the program to bring it"))

    def _longest_standstill(self) -> float:
        limit = _SECONDS_AFTER_A_REFUSAL if self._dialogue_planner.refusals else _SECONDS_FOR_WHAT_IS_MISSING
        return min(limit, self._session.settings.timeout or limit)

    def _give_up(self) -> None:
        raise_all([*self._dialogue_planner.refusals, *self._dialogue_planner.missing()])
        change = self._planner.deferred_changes()[0]
        raise KubewrightError(
            "it cannot be written, because something that it needs never came",
            remedy="Check that the program declares its Namespace, its CRD and all that it depends on.",
            subject=change.key,
            source=change.source,
        )
