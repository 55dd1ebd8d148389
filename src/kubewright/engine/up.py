"""`up`: plan, ask, write in rounds as values become known, await, and prune last."""

import asyncio
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from kubewright.engine import outputs
from kubewright.engine.consent import Approve, Consent
from kubewright.engine.evaluation import Need
from kubewright.engine.executor import Executor, Outcome, all_of
from kubewright.engine.locking import locked, outlast_destroy, recording, unless_overtaken
from kubewright.engine.order import arrange
from kubewright.engine.planner import Planner
from kubewright.engine.pruning import remove_all
from kubewright.engine.removals import guard
from kubewright.engine.reporting import Reporter
from kubewright.engine.session import plan_of
from kubewright.engine.tree import Program
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Notice, Skipped
from kubewright.graph.identity import Key
from kubewright.graph.plan import Plan
from kubewright.graph.secrets import Shape
from kubewright.graph.values import Manifest
from kubewright.providers.base import Step
from kubewright.providers.context import Context
from kubewright.state.document import Record

_GATHERING = 0.2
"""Seconds to let more values arrive before what waited for them is planned."""


Verify = Callable[[Planner, Plan], Awaitable[None]]
"""Raises KubewrightError unless this whole plan is the one to carry out."""


async def up(
    context: Context, program: Program, approve: Approve, *, verify: Verify | None = None, roll_back: bool = False
) -> bool:
    consent = Consent(context, approve)

    async def planned() -> tuple[Planner, Plan]:
        planner = Planner(context, program)
        return planner, await planner.plan()

    async def agreed(planner: Planner, plan: Plan) -> Planner:
        if verify:
            await verify(planner, plan)
        await consent.ask(plan)
        return planner

    if context.journal.exists:
        await outlast_destroy(context)
    first = await unless_overtaken(context, planned())
    planner = await agreed(*first) if first else None
    async with locked(context) as moved:
        if moved or not planner:
            planner = await agreed(*await planned())
        reporter = Reporter(context)
        async with recording(context, "up", reporter.counts) as run:
            rollout = _Rollout(context, program, planner, consent, reporter)
            try:
                await rollout.run()
            except KubewrightError:
                if roll_back:
                    run.result = await rollout.undo()
                raise
            run.result = "succeeded" if not reporter.failed else await rollout.undo() if roll_back else "failed"
    return reporter.finish({} if reporter.failed else await outputs.read(context))


class _Rollout:
    def __init__(self, context: Context, program: Program, planner: Planner, consent: Consent, reporter: Reporter):
        self._context, self._planner, self._consent, self._reporter = context, planner, consent, reporter
        self._exports, self._catalog = program.graph.exports, planner.catalog
        self._executor = Executor(context, planner.catalog, reporter)
        self._before, self._outputs = dict(context.journal.records), context.journal.state.outputs
        self._started: set[Key] = set(planner.untargeted)
        self._used_up: set[Need] = set()
        self._own_secrets: dict[Key, tuple[Shape, ...]] = {}
        self._found: dict[Key, Manifest | None] = {}
        self._pruning = False

    async def run(self) -> None:
        context, planner = self._context, self._planner
        was_deferred = bool(planner.deferred)
        try:
            await self._start()
            while planner.deferred and await self._some_value_arrives(planner.needs()):
                await self._plan_late()
                await self._start()
            await self._executor.finish()
            self._end_unreached()
            while not self._reporter.failed and await self._some_value_arrives(self._needs_of_outputs()):
                pass
        finally:
            await self._executor.cancel()
            self._settle_records()
        if not self._reporter.failed:
            await outputs.record(context, self._catalog, self._exports)
            if was_deferred:
                await planner.plan_removals([])
                await self._consent.ask(await plan_of(context, planner.removals, []), late=True)
        self._pruning = not self._reporter.failed
        await remove_all(context, planner.removals, self._reporter)

    async def undo(self) -> str:
        """Returns the run's result."""
        from kubewright.engine.rollback import Rollback

        if self._pruning:
            self._context.emit(Notice("not rolled back: the old form may need what has been pruned", warning=True))
            return "failed"
        self._context.journal.state.outputs = self._outputs
        whole = await Rollback(self._context, self._before, self._found).run(self._executor.attempted)
        return "rolled back" if whole else "partly rolled back"

    def _unstarted(self) -> list[Step]:
        self._started |= self._planner.untargeted
        return [step for key, step in self._context.steps.items() if key not in self._started]

    async def _start(self) -> None:
        """Record the intent of all that can start, then start it."""
        order = arrange(self._context, self._catalog, self._unstarted())
        for step in order.startable:
            self._link(step)
            self._keep_masking(step)
            self._found[step.key] = step.live
            self._context.journal.records[step.key] = step.record
            self._started.add(step.key)
        if any(step.action != "unchanged" for step in order.startable):
            await self._context.save()
        self._executor.start(order)

    def _keep_masking(self, step: Step) -> None:
        """Until its write is done, the live object may hold the secrets of its former form."""
        if (before := self._before.get(step.key)) and before.secret and step.action != "unchanged":
            self._own_secrets[step.key] = step.record.secret
            step.record.secret = tuple(sorted({*step.record.secret, *before.secret}))

    def _link(self, step: Step) -> None:
        """Keep `depends_on` in the record, for the order of deletes."""
        assert step.resource
        tree = self._catalog.tree
        for node in step.resource.options.depends_on:
            if tree.nodes[node].type == "child":
                step.record.after += tuple(self._catalog.keys[node])
            else:
                step.record.after_origins += (tree.origins[node],)

    async def _some_value_arrives(self, waiting: list[list[Need]]) -> bool:
        """Wait until one of these has all that it can get from the steps under way. False if none can."""
        outcomes: dict[Outcome, list[Need]] = {}
        for needs in waiting:
            reachable = [need for need in needs if need.key in self._started and need not in self._used_up]
            if reachable:
                outcomes[all_of(map(self._executor.satisfy, reachable))] = reachable
        pending = set(outcomes)
        while pending and not any(outcome.done() and outcome.result() for outcome in outcomes):
            _, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
        if pending:
            await asyncio.wait(pending, timeout=_GATHERING)
        met = [needs for outcome, needs in outcomes.items() if outcome.done() and outcome.result()]
        self._used_up.update(need for needs in met for need in needs)
        return bool(met)

    def _needs_of_outputs(self) -> list[list[Need]]:
        whole_run = self._context.settings.targets is None
        return [found.needs for found in outputs.evaluate(self._catalog, self._exports).values() if whole_run]

    async def _plan_late(self) -> None:
        context = self._context
        if self._catalog.drafts or any(self._catalog.tree.nodes[n].type != "object" for n in self._catalog.waiting):
            for cluster in context.clusters.connected:
                cluster.discovery = await cluster.client.discover(refresh=True)
        steps = await self._planner.advance()
        await guard(context, steps)
        await self._consent.ask(await plan_of(context, steps, []), late=True)

    def _end_unreached(self) -> None:
        keys = [change.key for change in self._planner.deferrals()]
        keys += [line.key for step in self._unstarted() for line in step.lines if line.action != "unchanged"]
        if keys and not self._reporter.failed:
            remedy = "Add what it waits for to --target." if self._context.settings.targets else None
            raise KubewrightError("what it waits for never came", subject=keys[0], remedy=remedy)
        for key in keys:
            self._context.emit(Skipped(key, "something that comes before it failed"))

    def _settle_records(self) -> None:
        """Take back the intent of what was never tried. And a run with nothing to do leaves state as it is.

        The intent of a chart's hooks stays: it says that the chart's last run did not get to its end.
        """
        records, attempted = self._context.journal.records, self._executor.attempted
        for key, step in self._context.steps.items():
            before = self._before.get(key)
            if step.applied and key in self._own_secrets:
                step.record.secret = self._own_secrets[key]
            if records.get(key) is not step.record or key in attempted or step.hidden or step.touched:
                continue
            if step.action != "unchanged" or (before and not attempted and _same_but_for_live(step.record, before)):
                if before:
                    records[key] = before
                else:
                    del records[key]


def _same_but_for_live(record: Record, before: Record) -> bool:
    return replace(record, live=before.live, resource_version=before.resource_version) == before
