"""Carrying out steps: concurrently, along their edges. A failure stops what depends on it and ends the waits."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable, Iterable
from functools import partial
from typing import Any

from msgspec.structs import replace

from kubewright.contracts.steps import Operation, OperationFailed, Result, Step
from kubewright.contracts.view import ApplyIO, Session
from kubewright.engine.apply.deletes import remove
from kubewright.engine.apply.reporter import Reporter
from kubewright.engine.apply.webhooks import await_effect
from kubewright.engine.plan.order import Barrier, Edges, Order
from kubewright.engine.plan.webhooks import WebhookGate
from kubewright.engine.resolve.catalog import Catalog
from kubewright.engine.resolve.evaluate import Need
from kubewright.engine.resolve.references import has_value
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Applied, Logged, Started
from kubewright.graph.fieldpath import spell
from kubewright.graph.identity import Key, key_of
from kubewright.graph.kinds import namespace_key
from kubewright.graph.values import Manifest
from kubewright.ssa.errors import Obstacle

Outcome = asyncio.Future[bool]
"""Whether something has succeeded."""

_Work = Callable[[], Coroutine[Any, Any, None]]

_GRACE_SECONDS = 1.0
"""Other waits go on for this long after a failure, so that those about to fail too can say why."""
_HEAD_START_SECONDS = 60.0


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


def _new_scopes(operation: Operation) -> list[Key]:
    """The Namespace and the kind that a creation's dry-run may have lacked."""
    if not (operation.awaits_scope and operation.unchecked):
        return []
    key = operation.key
    namespace = [namespace_key(key.namespace, key.cluster)] if key.namespace else []
    kind = [Key(key.group, key.kind, "", "", key.cluster)] if operation.unchecked.obstacle is Obstacle.NEW_CRD else []
    return namespace + kind


class Executor:
    def __init__(
        self, session: Session, catalog: Catalog, io: ApplyIO, reporter: Reporter, removals: Iterable[Step[Any]]
    ) -> None:
        self._session, self._catalog, self._io, self._reporter = session, catalog, io, reporter
        self._progress = catalog.progress
        self._written: dict[Hashable, Outcome] = {}
        self._outcomes: dict[Hashable, Outcome] = {}
        self._tasks: list[asyncio.Task[bool]] = []
        self._waits: set[asyncio.Timeout] = set()
        self._awaited_starts: dict[Key, asyncio.Event] = {}
        """For the awaited steps that a later round will start."""
        self._is_finishing = False
        self._denied: set[Key] = set()
        self._removals = {step.key: step for step in removals}
        self.attempted: set[Key] = set()
        self.displaced: set[Key] = set()
        """What was removed ahead of the rest, to make way for a write."""
        io.on_provisionally_ready = self._release_dependents

    def start(self, order: Order) -> None:
        if self._session.settings.logs:
            for cluster in self._session.connections.connected:
                cluster.waiter.on_log = partial(self._log, cluster.name)
        for step in order.startable:
            assert step.resource
            if step.action != "unchanged" or step.options.depends_on or step.resource.waits_for:
                self._written[step.key] = self._spawn(self._write(step, order.after))
            if step.key in self._awaited_starts:
                self._awaited_starts[step.key].set()
            if self._session.settings.wait:
                self._ready(step.key)

    def satisfy(self, need: Need) -> Outcome:
        assert need.key
        if need.path is None:
            return self._ready(need.key)
        return self._spawn_once((need.key, need.path), partial(self._await_value, need))

    async def finish(self) -> None:
        self._is_finishing = True
        for start in self._awaited_starts.values():
            start.set()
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
        if name not in self._outcomes:
            self._outcomes[name] = begin()
        return self._outcomes[name]

    def _spawn_once(self, name: Hashable, work: Callable[[], Coroutine[Any, Any, bool]]) -> Outcome:
        return self._once(name, lambda: self._spawn(work()))

    def _all_written(self, vertices: Iterable[Hashable], after: Edges) -> Outcome:
        def written(vertex: Hashable) -> Outcome | None:
            if isinstance(vertex, Barrier):  # Each round has barriers of its own.
                return self._once((vertex, tuple(after[vertex][:1])), lambda: self._all_written(after[vertex], after))
            if isinstance(vertex, WebhookGate):
                return self._spawn_once(vertex, partial(self._await_webhook, vertex))
            return self._written.get(vertex)

        return all_of(filter(None, map(written, vertices)))

    def _ready(self, key: Key) -> Outcome:
        return self._once(key, lambda: all_of([self._spawn(self._await_ready(key))]))

    def _release_dependents(self, key: Key, live: Manifest) -> None:
        """Let dependents start while a workload is still watched for crashes. Pruning waits for the watch to end."""
        self._progress.results[key] = replace(self._progress.results[key], live=live)
        self._progress.ready.add(key)
        if not self._outcomes[key].done():
            self._outcomes[key].set_result(True)

    def _log(self, cluster: str, pod: Manifest, container: str, text: str) -> None:
        self._io.emit(Logged(key_of(pod)._replace(cluster=cluster), container, text))

    async def _await_webhook(self, gate: WebhookGate) -> bool:
        steps = self._progress.steps
        if not await self._await_write(steps[gate.configuration]):
            return False
        if not self._session.settings.wait:
            return True
        backends = [key for key in gate.backends if isinstance(key, Key) and key in steps]
        ready = all_of(map(self._ready, backends))
        head_start = self._head_start(steps[gate.configuration])
        await asyncio.wait([ready], timeout=head_start if gate.may_need_others else None)
        if not ready.done():
            self._io.warn(f"{gate.configuration} does not work yet, and may need the workloads that wait for it")
        elif ready.result() and any(steps[key].action != "unchanged" for key in (gate.configuration, *backends)):
            await await_effect(gate.configuration, self._io)
        return not ready.done() or ready.result()

    def _node_ready(self, node: int) -> Outcome:
        return self._once(node, lambda: all_of(map(self._ready, self._catalog.keys_under(node))))

    async def _write(self, step: Step[Any], after: Edges) -> bool:
        assert step.resource
        dependencies = [*map(self._node_ready, step.options.depends_on), *map(self._ready, step.resource.waits_for)]
        for gate in after.get(step.key, ()):
            if isinstance(gate, WebhookGate):
                self._io.reporter(step.key)(f"waiting for {gate.configuration} to work")
        may_write = (
            await all_of([*dependencies, self._all_written(after.get(step.key, ()), after)])
            and await self._after_head_start(step)
            and await self._check_new_scopes(step)
            and await self._remove_displaced(step)
        )
        if step.action == "unchanged":
            return may_write
        if not may_write:
            if step.key not in self._denied:
                self._reporter.skip(step, "something that comes before it failed")
            return False
        self._reporter.tell(step, Started)
        self.attempted.add(step.key)
        try:
            self._record_result(await self._session.registry.provider(step.record).apply(step, self._io))
        except KubewrightError as error:
            return self._fail(step, error)
        self._reporter.tell(step, Applied)
        if not self._session.settings.wait:
            self._reporter.done(step)
        return True

    def _record_result(self, result: Result) -> None:
        key, results = result.record.key, self._progress.results
        results[key] = result
        if key in self._io.started:
            self._io.remember(result.record)
        results |= {
            other: replace(results[other], live=live) for other, live in result.refreshed.items() if other in results
        }

    def _head_start(self, step: Step[Any]) -> float:
        return min(_HEAD_START_SECONDS, self._io.timeout(step) / 4)

    async def _after_head_start(self, step: Step[Any]) -> bool:
        """Wait for the rest of the step's component to be ready, but only for a while: it may need this step first."""
        assert step.resource
        if not (step.follows_ready and self._session.settings.wait):
            return True
        rest = all_of(self._ready(key) for key in self._catalog.keys[step.resource.node] if key != step.key)
        if step.action != "unchanged":
            await asyncio.wait([rest], timeout=self._head_start(step))
        return not rest.done() or rest.result()

    async def _remove_displaced(self, step: Step[Any]) -> bool:
        """Carry out the plan's removals of what the step displaces. Nothing is deleted after a failure."""

        async def displace(key: Key) -> bool:
            if self._reporter.failed:
                return False
            self.displaced.add(key)
            return await remove(self._session, self._io, self._removals[key], self._reporter, wait=True)

        for key in self._removals.keys() & step.displaces:
            if not await self._spawn_once(("displace", key), partial(displace, key)):
                return False
        return True

    async def _check_new_scopes(self, step: Step[Any]) -> bool:
        """Before the first object of a new Namespace or CRD is written, all of them are dry-run."""
        scopes = {scope for operation in step.operations for scope in _new_scopes(operation)}
        for scope in scopes - {operation.key for operation in step.operations}:
            name = "scope", scope, len(self._progress.steps)  # A later round may add objects.
            if not await self._spawn_once(name, partial(self._check_scope, scope)):
                return False
        return True

    async def _check_scope(self, scope: Key) -> bool:
        members = {
            operation.key: (step, operation)
            for key, step in self._progress.steps.items()
            if key not in self.attempted
            for operation in step.operations
            if scope in _new_scopes(operation)
        }
        try:
            await self._io.check_new_scopes(operation for _, operation in members.values())
        except KubewrightError as errors:
            for error in errors.errors:
                step, _ = members[error.key] if isinstance(error, OperationFailed) else next(iter(members.values()))
                self._denied.add(step.key)
                self._fail(step, error)
            return False
        return True

    async def _await_ready(self, key: Key) -> bool:
        step, results = self._progress.steps[key], self._progress.results
        provider = self._session.registry.provider(step.record)

        async def ready() -> None:
            if self._catalog.is_rollback and step.action == "update":
                results[key] = await provider.after_restore(step, results[key], self._io)
            if not step.record.skip_await:
                self._record_result(replace(await provider.ready(step, results[key], self._io), refreshed={}))

        for earlier in () if step.record.skip_await else step.ready_after:
            if not await self._await_write(self._progress.steps[earlier]):
                if await self._await_write(step) and step.action != "unchanged":
                    self._reporter.skip(step, f"not waited for, because {earlier} was not applied")
                return False
        if not await self._wait(step, ready, lambda: provider.diagnose(step, results[key], self._io)):
            return False
        self._progress.ready.add(key)
        if self._session.settings.wait:
            self._reporter.done(step, results[key].note, results[key].unconfirmed)
        return True

    async def _await_value(self, need: Need) -> bool:
        assert need.key and need.path is not None
        step, path, results = self._progress.steps[need.key], need.path, self._progress.results

        async def until() -> None:
            provider, before = self._session.registry.provider(step.record), results[step.key]
            after = await provider.until(step, before, self._io, lambda live: has_value(live, path), spell(path))
            results[step.key] = replace(results[step.key], live=after.live)

        return await (self._wait(step, until) if path else self._all_written([step.key], {}))

    async def _await_write(self, step: Step[Any]) -> bool:
        """Wait for the step's write, which may come in a later round, and return whether it succeeded."""
        if step.action != "unchanged" and step.key not in self._written and not self._is_finishing:
            await self._awaited_starts.setdefault(step.key, asyncio.Event()).wait()
        return await self._written[step.key] if step.key in self._written else step.action == "unchanged"

    async def _wait(self, step: Step[Any], wait: _Work, diagnose: _Work | None = None) -> bool:
        if not await self._await_write(step):
            return False
        try:
            async with asyncio.timeout(_GRACE_SECONDS if self._reporter.failed else None) as limit:
                self._waits.add(limit)
                try:
                    await wait()
                finally:
                    self._waits.discard(limit)
        except TimeoutError:
            return await self._abandon(step, diagnose)
        except KubewrightError as error:
            return self._fail(step, error)
        return True

    async def _abandon(self, step: Step[Any], diagnose: _Work | None) -> bool:
        """End a wait because the run has failed. What is failing as well still says why."""
        try:
            if diagnose:
                await diagnose()
        except KubewrightError as error:
            return self._fail(step, error)
        self._reporter.skip(step, "stopped waiting, because the run has failed")
        return False

    def _fail(self, step: Step[Any], error: KubewrightError) -> bool:
        if not self._reporter.failed:
            for limit in self._waits:
                limit.reschedule(asyncio.get_running_loop().time() + _GRACE_SECONDS)
        self._reporter.fail(step, error)
        return False
