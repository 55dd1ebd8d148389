"""Carrying out steps: concurrently, along their edges. A failure stops what depends on it and ends the waits."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable, Iterable
from typing import Any

from kubewright.engine.catalog import Catalog
from kubewright.engine.evaluation import Need
from kubewright.engine.order import Barrier, Order
from kubewright.engine.references import has_value
from kubewright.engine.reporting import Reporter
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Applied, Started
from kubewright.graph.fieldpath import spell
from kubewright.graph.identity import Key
from kubewright.providers.base import Step
from kubewright.providers.context import Context

Outcome = asyncio.Future[bool]

_GRACE = 1.0
"""Seconds that other waits go on after a failure, so that those about to fail too can say why."""
_HEAD_START = 60.0


def all_of(outcomes: Iterable[Outcome]) -> Outcome:
    """True once all are, and false as soon as one is."""
    result: Outcome = asyncio.get_running_loop().create_future()
    pending = set(outcomes)

    def take(outcome: Outcome) -> None:
        pending.discard(outcome)
        succeeded = not outcome.cancelled() and not outcome.exception() and outcome.result()
        if not result.done() and not (succeeded and pending):
            result.set_result(succeeded)

    for outcome in list(pending):
        outcome.add_done_callback(take)
    if not pending:
        result.set_result(True)
    return result


class Executor:
    def __init__(self, context: Context, catalog: Catalog, reporter: Reporter) -> None:
        self._context, self._catalog, self._reporter = context, catalog, reporter
        self._written: dict[Hashable, Outcome] = {}
        self._awaited: dict[Hashable, Outcome] = {}
        self._tasks: list[asyncio.Task[bool]] = []
        self._waits: set[asyncio.Timeout] = set()
        self.attempted: set[Key] = set()

    def start(self, order: Order) -> None:
        for step in order.startable:
            assert step.resource
            gated = step.resource.options.depends_on or step.resource.waits_for
            if step.action != "unchanged" or gated:
                self._written[step.key] = self._spawn(self._write(step, order.after))
            if self._context.settings.wait:
                self._ready(step.key)

    def satisfy(self, need: Need) -> Outcome:
        assert need.key
        if need.path is None:
            return self._ready(need.key)
        return self._once((need.key, need.path), lambda: self._spawn(self._await_value(need)))

    async def finish(self) -> None:
        while tasks := [task for task in self._tasks if not task.done()]:
            await asyncio.gather(*tasks)
        for task in self._tasks:
            task.result()

    async def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _spawn(self, work: Coroutine[Any, Any, bool]) -> Outcome:
        self._tasks.append(asyncio.create_task(work))
        return self._tasks[-1]

    def _once(self, name: Hashable, begin: Callable[[], Outcome]) -> Outcome:
        if name not in self._awaited:
            self._awaited[name] = begin()
        return self._awaited[name]

    def _all_written(self, vertices: Iterable[Hashable], after: dict[Hashable, list[Hashable]]) -> Outcome:
        def written(vertex: Hashable) -> Outcome | None:
            if isinstance(vertex, Barrier):  # Each round has barriers of its own.
                return self._once((vertex, tuple(after[vertex][:1])), lambda: self._all_written(after[vertex], after))
            return self._written.get(vertex)

        return all_of(filter(None, map(written, vertices)))

    def _ready(self, key: Key) -> Outcome:
        return self._once(key, lambda: self._spawn(self._await_ready(self._context.steps[key])))

    def _node_ready(self, node: int) -> Outcome:
        return self._once(node, lambda: all_of(map(self._ready, self._catalog.keys_under(node))))

    async def _write(self, step: Step, after: dict[Hashable, list[Hashable]]) -> bool:
        assert step.resource
        gates = [*map(self._node_ready, step.resource.options.depends_on), *map(self._ready, step.resource.waits_for)]
        if not (
            await all_of([*gates, self._all_written(after.get(step.key, ()), after)]) and await self._settled(step)
        ):
            if step.action != "unchanged":
                self._reporter.skip(step, "something that comes before it failed")
            return False
        if step.action == "unchanged":
            return True
        self._reporter.tell(step, Started)
        self.attempted.add(step.key)
        try:
            await self._context.provider(step.record.type).apply(step)
        except KubewrightError as error:
            return self._fail(step, error)
        step.applied = True
        self._reporter.tell(step, Applied)
        if not self._context.settings.wait:
            self._reporter.done(step)
        return True

    async def _settled(self, step: Step) -> bool:
        """Give the rest of the step's component a while to become ready. Some of it may need this very step."""
        assert step.resource
        if not (step.follows_ready and self._context.settings.wait):
            return True
        rest = all_of(self._ready(key) for key in self._catalog.keys[step.resource.node] if key != step.key)
        if step.action != "unchanged":
            await asyncio.wait([rest], timeout=min(_HEAD_START, self._context.timeout(step) / 4))
        return not rest.done() or rest.result()

    async def _await_ready(self, step: Step) -> bool:
        provider, note = self._context.provider(step.record.type), None

        async def ready() -> None:
            nonlocal note
            note = None if step.record.skip_await else await provider.ready(step)

        step.ready = await self._wait(step, ready)
        if step.ready and self._context.settings.wait:
            self._reporter.done(step, note)
        return step.ready

    async def _await_value(self, need: Need) -> bool:
        assert need.key and need.path is not None
        step, path = self._context.steps[need.key], need.path
        provider = self._context.provider(step.record.type)
        if not path:
            return await self._all_written([step.key], {})
        return await self._wait(step, lambda: provider.until(step, lambda live: has_value(live, path), spell(path)))

    async def _wait(self, step: Step, wait: Callable[[], Coroutine[Any, Any, None]]) -> bool:
        if step.key in self._written and not await self._written[step.key]:
            return False
        try:
            async with asyncio.timeout(_GRACE if self._reporter.failed else None) as limit:
                self._waits.add(limit)
                try:
                    await wait()
                finally:
                    self._waits.discard(limit)
        except TimeoutError:
            self._reporter.skip(step, "not awaited any longer, as the run has failed")
            return False
        except KubewrightError as error:
            return self._fail(step, error)
        return True

    def _fail(self, step: Step, error: KubewrightError) -> bool:
        if not self._reporter.failed:
            for limit in self._waits:
                limit.reschedule(asyncio.get_running_loop().time() + _GRACE)
        self._reporter.fail(step, error)
        return False
