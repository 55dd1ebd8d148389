"""The rounds of `up`: record the intent, write, plan what has become known, await, and prune last."""

import asyncio
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from kubewright.contracts.steps import Operation, Step
from kubewright.contracts.view import ApplyIO, Session
from kubewright.engine import outputs
from kubewright.engine.apply.consent import Consent
from kubewright.engine.apply.deletes import remove_all
from kubewright.engine.apply.executor import Executor, Outcome, all_of
from kubewright.engine.apply.reporter import Reporter
from kubewright.engine.plan.guards.problem import Guard
from kubewright.engine.plan.order import Order, arrange
from kubewright.engine.plan.planner import Planner
from kubewright.engine.resolve.evaluate import Need
from kubewright.engine.resolve.tree import Program
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Skipped
from kubewright.state.document import Record

_BATCH_SECONDS = 0.2
"""More values may arrive for this long before what waited for them is planned."""


class Rollout:
    def __init__(
        self,
        session: Session,
        program: Program,
        planner: Planner,
        first: Sequence[Step[Any]],
        consent: Consent,
        reporter: Reporter,
    ) -> None:
        self._session, self._planner, self._consent, self._reporter = session, planner, consent, reporter
        self.exports, self.catalog, self._progress = program.graph.exports, planner.catalog, planner.catalog.progress
        self._removals = [step for step in first if step.resource is None]
        self._io = ApplyIO(session, self._progress)
        self._executor = Executor(session, self.catalog, self._io, reporter, self._removals)
        self._records_before, self._outputs_before = dict(session.journal.records), session.journal.state.outputs
        self._met_needs: set[Need] = set()
        self._is_pruning = False
        self._plans_removals_late = bool(planner.deferred_nodes)

    async def run(self) -> None:
        planner, reporter = self._planner, self._reporter
        for cluster in () if planner.deferred_nodes else self._session.connections.connected:
            cluster.vault.drop_unused_caches()
        try:
            await self._run_rounds()
            await self._executor.finish()
            self._end_unreached()
            while not reporter.failed and await self._some_value_arrives(self._needs_of_outputs()):
                pass
        finally:
            await self._executor.cancel()
            self._settle_records()
        if not reporter.failed:
            await outputs.record(self._session, self.catalog, self.exports)
            if self._plans_removals_late:
                late = await planner.plan_late_removals()
                await self._consent.ask(late)
                self._removals = list(late.changes.steps)
        self._is_pruning = not reporter.failed
        removals = [step for step in self._removals if step.key not in self._executor.displaced]
        await remove_all(self._session, self._io, removals, reporter)

    async def undo(self, more_guards: Sequence[Guard]) -> str:
        """Roll the run back, and return its result for the history."""
        from kubewright.engine.apply.undo import Undoer

        if self._is_pruning:
            self._io.warn("not rolled back: the previous version may need objects that are already pruned")
            return "failed"
        self._session.journal.state.outputs = self._outputs_before
        undoer = Undoer(self._session, self._records_before, more_guards)
        displaced, steps = self._executor.displaced, self._progress.steps
        # An object that replaced a deleted one stays. Otherwise the stack would be left with neither.
        successors = {key for key, step in steps.items() if step.action == "create" and displaced & set(step.displaces)}
        undoer.give_up(sorted(displaced), "it was deleted to make way for another change")
        undoer.give_up(sorted(successors & self._executor.attempted), "the object that it replaced is already deleted")
        is_complete = await undoer.run(self._io, self._executor.attempted - successors)
        return "rolled back" if is_complete else "partly rolled back"

    async def _run_rounds(self) -> None:
        await self._start_round()
        while self._planner.deferred_nodes and await self._some_value_arrives(self._planner.needs()):
            await self._refresh_discovery()
            await self._consent.ask(await self._planner.plan_late())
            await self._start_round()

    def _unstarted(self) -> list[Step[Any]]:
        steps, untargeted = self._progress.steps, self._planner.untargeted
        return [step for key, step in steps.items() if key not in self._io.started and key not in untargeted]

    async def _start_round(self) -> None:
        """Record the intent of all that can start, then start it."""
        order = arrange(self._session, self.catalog, self._unstarted())
        steps = [replace(step, record=self._with_dependencies(step)) for step in order.startable]
        for step in steps:
            key, intent, before = step.key, step.record, self._records_before.get(step.key)
            self._progress.steps[key] = step
            if step.action == "unchanged":
                self._progress.results[key] = replace(self._progress.results[key], record=intent)
            elif before:  # Until its write is done, the live object may still hold its former secrets.
                intent = intent.with_secrets(before.secret)
            self._io.remember(intent)
            self._io.started.add(key)
            if any(map(_adopts, step.operations)):
                self._session.journal.adopted.add(key)
        if any(step.action != "unchanged" for step in steps):
            await self._session.save()
        self._executor.start(Order(steps, order.after))

    def _with_dependencies(self, step: Step[Any]) -> Record:
        """State keeps `depends_on`, for the order of deletes."""
        tree, record = self.catalog.tree, step.record
        for node in step.options.depends_on:
            if tree.nodes[node].type == "child":
                record = replace(record, after=(*record.after, *self.catalog.keys[node]))
            else:
                record = replace(record, after_origins=(*record.after_origins, tree.origins[node]))
        return record

    async def _some_value_arrives(self, waiting: list[list[Need]]) -> bool:
        """Wait until one of these has all that it can get from the steps under way. False if none can."""
        outcomes: dict[Outcome, list[Need]] = {}
        under_way = self._io.started | self._planner.untargeted
        for needs in waiting:
            if reachable := [need for need in needs if need.key in under_way and need not in self._met_needs]:
                outcomes[all_of(map(self._executor.satisfy, reachable))] = reachable
        pending = set(outcomes)
        while pending and not any(outcome.done() and outcome.result() for outcome in outcomes):
            _, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
        if pending:
            await asyncio.wait(pending, timeout=_BATCH_SECONDS)
        met = [needs for outcome, needs in outcomes.items() if outcome.done() and outcome.result()]
        self._met_needs.update(need for needs in met for need in needs)
        return bool(met)

    def _needs_of_outputs(self) -> list[list[Need]]:
        evaluated = outputs.evaluate(self.catalog, self.exports)
        return [found.needs for found in evaluated.values()] if self._session.settings.targets is None else []

    async def _refresh_discovery(self) -> None:
        """What waits may be of a kind, or ask for one, that the run has just brought."""
        catalog = self.catalog
        if catalog.drafts or any(catalog.tree.nodes[node].type != "object" for node in catalog.waiting):
            for cluster in self._session.connections.connected:
                cluster.discovery = await cluster.client.discover(refresh=True)

    def _end_unreached(self) -> None:
        keys = [change.key for change in self._planner.deferred_changes()]
        keys += [operation.key for step in self._unstarted() for operation in step.shown if operation.writes]
        if keys and not self._reporter.failed:
            remedy = "Add what it waits for to --target." if self._session.settings.targets else None
            raise KubewrightError("a value that it needs never became known", subject=keys[0], remedy=remedy)
        for key in keys:
            self._session.emit(Skipped(key, "something that comes before it failed"))

    def _settle_records(self) -> None:
        """Take back the intent of what was never tried, and leave state as it is after a run with nothing to do.

        A marker's intent stays, because it records that its chart's last run did not finish.
        """
        records, attempted = self._session.journal.records, self._executor.attempted
        for key in self._io.started & records.keys():
            step, before = self._progress.steps[key], self._records_before.get(key)
            if records[key].needs_endpoints != step.record.needs_endpoints:  # A later round has found its workload.
                records[key] = replace(records[key], needs_endpoints=step.record.needs_endpoints)
            if key in attempted or key in self._io.touched or step.own.hidden:
                continue
            is_worth_saving = attempted or not before or not _same_but_for_live_digest(records[key], before)
            if step.action == "unchanged" and is_worth_saving:
                continue
            if before:
                records[key] = before
            else:
                del records[key]


def _adopts(operation: Operation) -> bool:
    return operation.touches_foreign and operation.writes and operation.action != "run"


def _same_but_for_live_digest(record: Record, before: Record) -> bool:
    of_live = {name: getattr(before, name) for name in ("live", "placeholders", "resource_version")}
    return replace(record, **of_live) == before
