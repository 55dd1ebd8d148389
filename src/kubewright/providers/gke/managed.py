"""What the providers of clusters and of pools have in common."""

import asyncio
from abc import abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import ClassVar
from weakref import WeakValueDictionary

from kubewright.graph.errors import KubewrightError, raise_all
from kubewright.graph.fieldpath import spell
from kubewright.graph.identity import Key
from kubewright.graph.plan import Action
from kubewright.graph.values import Manifest
from kubewright.providers.base import Observed, Provider, Resource, Step, step_for
from kubewright.providers.context import gather_all
from kubewright.providers.gke import operations
from kubewright.providers.gke.comparing import Comparison, Edit, Wanted, compare, drifted
from kubewright.providers.gke.health import UNDER_WAY, assess, trouble
from kubewright.providers.gke.inputs import Leaf, check, conformed, leaves
from kubewright.providers.gke.names import cluster_of, full_name
from kubewright.providers.gke.operations import Operator
from kubewright.providers.gke.rules import Call, Rule
from kubewright.providers.gke.schema import Message
from kubewright.readiness.verdict import Broken, Ready
from kubewright.state.document import Record

_turns: WeakValueDictionary[Key, asyncio.Lock] = WeakValueDictionary()


class Managed(Provider):
    """A record's data has `fields` (see Memory) once a write has finished, and `busy` while one may be under way."""

    schema: ClassVar[Message]
    rules: ClassVar[dict[str, Rule]]
    patience: ClassVar[float]
    """The default timeout."""
    elsewhere: ClassVar[tuple[str, ...]]
    """The inputs that are no settings of its own."""

    @abstractmethod
    async def read(self, key: Key) -> Manifest | None: ...

    @abstractmethod
    async def decide(self, resource: Resource, previous: Record | None) -> Step: ...

    def settings(self, resource: Resource) -> Manifest:
        body = conformed(resource.body, self.schema)
        return {name: value for name, value in body.items() if name not in self.elsewhere}

    def wanted(self, resource: Resource, live: Manifest) -> Wanted:
        values, options = dict(leaves(self.settings(resource), self.schema)), resource.options
        return Wanted(values, self.rules, options.ignore_changes, options.replace_on_changes, resource.record.secret)

    def comparable(self, live: Manifest) -> Manifest:
        """The live values under the names of the inputs."""
        return live

    async def plan(self, resources: list[Resource]) -> list[Step]:
        return await gather_all(map(self.step, resources))

    async def step(self, resource: Resource) -> Step:
        try:
            if any(not shape or shape[0] in self.elsewhere for shape in resource.record.secret):
                raise KubewrightError(
                    "its name, project or location is a secret", remedy="They are shown and kept in state."
                )
            check(resource, self.schema)
            step = await self.decide(resource, self.context.journal.records.get(resource.key))
        except KubewrightError as error:
            raise error.about(resource.key, resource.source) from None
        if step.action != "unchanged":
            step.record.data = step.record.data | {"busy": True}
            step.change.unchecked = "GKE has no dry-run"
        return step

    async def existing(self, resource: Resource, live: Manifest, uid: str, previous: Record | None, ours: bool) -> Step:
        """The step of something that is there, and is not being deleted."""
        options = resource.options
        if not (ours or (self.context.settings.adopt if options.adopt is None else options.adopt)):
            raise KubewrightError(
                f"it exists already and belongs to {self.owner_of(live)}",
                remedy="Pass --adopt to take it over, or give it another name.",
            )
        known = previous if previous and previous.uid == uid else None
        wanted, held = self.wanted(resource, live), self.comparable(live)
        found = compare(wanted, held, known.data.get("fields") if known else None)
        raise_all([] if found.replace else [_no_rule(resource, leaf) for leaf in found.unknown])
        waiting = await operations.running(resource.key) if previous and previous.data.get("busy") else []
        action: Action = "update" if found.edits or found.released or waiting else "unchanged"
        if found.replace:
            action = "replace"
        elif not ours:
            action = "adopt"
        elif live["status"] == "PROVISIONING":
            action = "create"
        step = step_for(action, resource, live)
        step.detail, step.change.diff, step.change.notes = found, found.diff, _notes(found, waiting)
        step.record.uid = "" if action == "create" else uid
        step.record.data = (
            {"fields": wanted.memory(held)} if action == "unchanged" else dict(known.data if known else {})
        )
        return step

    def owner_of(self, live: Manifest) -> str:
        return "someone else"

    @asynccontextmanager
    async def turn(self, step: Step) -> AsyncIterator[Operator]:
        """GKE runs one operation on a cluster at a time. The timeout starts once it is this step's turn."""
        cluster, report = cluster_of(step.key), self.context.reporter(step.key)
        lock = _turns.setdefault(cluster, asyncio.Lock())
        if lock.locked():
            report(f"waiting for other changes to the cluster {cluster.name}")
        async with lock:
            yield Operator(self.context.timeout(step, self.patience), report, self.context.clusters.before_write)

    async def settled(self, operator: Operator, key: Key) -> Manifest | None:
        """As it is once it is neither being created nor deleted."""
        while (live := await self.read(key)) and live["status"] in UNDER_WAY:
            await operator.attach(key)
            await operator.wait(f"it is {live['status']}")
        return live

    async def create(self, operator: Operator, key: Key, call: Call) -> Manifest:
        async def prepare() -> Call | None:
            return None if await self.settled(operator, key) else call

        await operator.perform(key, prepare)
        return await self.usable(operator, key)

    async def delete(self, operator: Operator, key: Key, method: str, is_it: Callable[[Manifest], bool]) -> None:
        async def prepare() -> Call | None:
            live = await self.read(key)
            if live and live["status"] == "STOPPING":
                live = await self.settled(operator, key)
            return Call(method, [{"name": full_name(key)}]) if live and is_it(live) else None

        await operator.perform(key, prepare)

    async def usable(self, operator: Operator, key: Key) -> Manifest:
        live = await self.settled(operator, key)
        if live is None or live["status"] == "ERROR":
            raise KubewrightError(trouble(live))
        return live

    async def update(self, operator: Operator, step: Step) -> Manifest:
        """Make the planned edits, one a call."""
        assert step.resource
        resource, found = step.resource, step.detail

        async def prepare(edit: Edit) -> Call | None:
            live = await self.usable(operator, step.key)
            writable = conformed(live, self.schema, writable=True)
            return edit.call(self.wanted(resource, live), self.comparable(live), writable)

        await operator.attach(step.key)
        for edit in found.edits if found else ():
            await operator.perform(step.key, partial(prepare, edit))
        return await self.usable(operator, step.key)

    def remember(self, step: Step, live: Manifest, uid: str) -> None:
        assert step.resource
        step.live, step.record.uid = live, uid
        step.record.data = {"fields": self.wanted(step.resource, live).memory(self.comparable(live))}

    async def ready(self, step: Step) -> str | None:
        verdict = assess(step.live)
        if isinstance(verdict, Broken):
            raise KubewrightError(verdict.reason)
        return verdict.note if isinstance(verdict, Ready) else None

    async def observe(self, records: list[Record]) -> list[Observed]:
        async def observed(record: Record) -> Observed:
            if (live := await self.read(record.key)) is None:
                return Observed(record, None, assess(None), "deleted" if record.uid else None)
            changed = drifted(record.data.get("fields", {}), self.comparable(live))
            return Observed(record, live, assess(live), f"changed: {', '.join(changed)}" if changed else None)

        return await gather_all(map(observed, records))


def also(step: Step, note: str) -> None:
    """Add work that no field stands for."""
    step.change.notes.append(note)
    if step.action == "unchanged":
        step.change.action = "update"


def _no_rule(resource: Resource, leaf: Leaf) -> KubewrightError:
    return KubewrightError(
        f"{spell(leaf)} differs from what GKE has, and kubewright knows no way to change it",
        remedy="Change it with gcloud first, or name it in ignore_changes or in replace_on_changes.",
        source=resource.source_of(leaf),
    )


def _notes(found: Comparison, waiting: list[Manifest]) -> list[str]:
    if found.replace:
        return [f"{', '.join(found.replace)} cannot be updated"]
    return [
        *(f"waits for what an earlier run started: {operations.describe(one)}" for one in waiting),
        *(f"{name} is no longer given, and keeps its value: give another to change it" for name in found.released),
        *(f"GKE keeps {text}" for text in found.respelled),
    ]
