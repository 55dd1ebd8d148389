"""What the providers of clusters and of pools have in common."""

from abc import abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import ClassVar, TypeAlias

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from kubewright.contracts.provider import Outcomes, Provider
from kubewright.contracts.steps import Observed, Operation, Resource, Result, Step, own_operation
from kubewright.contracts.view import ApplyIO, PlanView
from kubewright.graph.errors import KubewrightError, raise_all
from kubewright.graph.fieldpath import spell
from kubewright.graph.identity import Key
from kubewright.graph.plan import Action
from kubewright.graph.values import Manifest
from kubewright.providers.gke import operations
from kubewright.providers.gke.compare import Comparison, Edit, Memory, Wanted, compare, drifted
from kubewright.providers.gke.health import UNDER_WAY, assess, trouble
from kubewright.providers.gke.inputs import Leaf, check, conformed, leaves
from kubewright.providers.gke.names import cluster_of, full_name
from kubewright.providers.gke.operations import Operator
from kubewright.providers.gke.rules import Call, Rule
from kubewright.providers.gke.schema import Message
from kubewright.readiness.verdict import Broken, Ready
from kubewright.ssa.errors import Obstacle, Unchecked
from kubewright.state.document import Record
from kubewright.tools.tasks import gather_all, gather_results

GkeStep: TypeAlias = Step[Comparison]


class GkeData(Struct, frozen=True, omit_defaults=True):
    """The `data` of a cluster's or pool's record."""

    fields: Memory | None = None
    """Set once a write has finished."""
    busy: bool = False
    """An operation that a run started may still be under way."""

    @staticmethod
    def of(record: Record | None) -> "GkeData":
        return msgspec.convert(record.data if record else {}, GkeData)

    def stored_in(self, record: Record) -> Record:
        return replace(record, data=msgspec.to_builtins(self))


class GkeProvider(Provider[Comparison]):
    schema: ClassVar[Message]
    rules: ClassVar[dict[str, Rule]]
    default_timeout: ClassVar[float]
    identity_fields: ClassVar[tuple[str, ...]]
    """The inputs that say where it is, and are no settings."""

    @abstractmethod
    async def read(self, key: Key) -> Manifest | None: ...

    @abstractmethod
    async def decide(self, resource: Resource, previous: Record | None, view: PlanView) -> GkeStep: ...

    def settings(self, resource: Resource) -> Manifest:
        body = conformed(resource.body, self.schema)
        return {name: value for name, value in body.items() if name not in self.identity_fields}

    def wanted(self, resource: Resource, live: Manifest, view: PlanView) -> Wanted:
        values, options = dict(leaves(self.settings(resource), self.schema)), resource.options
        return Wanted(values, self.rules, options.ignore_changes, options.replace_on_changes, resource.record.secret)

    def comparable(self, live: Manifest) -> Manifest:
        """The live values under the names of the inputs."""
        return live

    async def plan(self, wanted: list[Resource], view: PlanView) -> Outcomes[Comparison]:
        return await gather_results(self._plan(resource, view) for resource in wanted)

    async def _plan(self, resource: Resource, view: PlanView) -> GkeStep:
        try:
            if any(not shape or shape[0] in self.identity_fields for shape in resource.record.secret):
                remedy = "They are shown and kept in state."
                raise KubewrightError("its name, project or location is a secret", remedy=remedy)
            check(resource, self.schema)
            step = await self.decide(resource, view.records.get(resource.key), view)
        except KubewrightError as error:
            raise error.about(resource.key, resource.source) from None
        if step.action == "unchanged":
            return step
        step = step.with_own(replace(step.own, unchecked=Unchecked(Obstacle.NO_DRY_RUN, "GKE")))
        return replace(step, record=replace(GkeData.of(step.record), busy=True).stored_in(step.record))

    def creation(self, resource: Resource, previous: Record | None, why_again: str = "GKE no longer has it") -> GkeStep:
        notes = [why_again] if previous and previous.uid else []
        return Step(resource.record, (own_operation("create", resource.record, None, *notes),), Comparison(), resource)

    async def existing(
        self, resource: Resource, live: Manifest, uid: str, other_owner: str | None, view: PlanView
    ) -> GkeStep:
        """The step of something that exists, and is not being deleted."""
        previous = view.records.get(resource.key)
        data = GkeData.of(previous if previous and previous.uid == uid else None)
        wanted, held = self.wanted(resource, live, view), self.comparable(live)
        found = compare(wanted, held, data.fields)
        if not found.replace and (other_owner is None or view.settings.may_adopt(resource.options)):
            raise_all([_no_rule(resource, leaf) for leaf in found.unknown])
        running = await operations.running(resource.key) if GkeData.of(previous).busy else []
        action: Action = "update" if found.edits or found.released or running else "unchanged"
        if found.replace:
            action = "replace"
        elif other_owner:
            action = "adopt"
        elif live["status"] == "PROVISIONING":
            action = "create"
        record = replace(resource.record, uid="" if action == "create" else uid)
        record = (GkeData(wanted.memory(held)) if action == "unchanged" else data).stored_in(record)
        operation = Operation(
            action,
            record.key,
            record.api_version,
            live,
            diff=tuple(found.diff),
            notes=_notes(found, running),
            other_owner=other_owner,
        )
        return Step(record, (operation,), found, resource)

    @asynccontextmanager
    async def turn(self, step: Step[Comparison | None], io: ApplyIO) -> AsyncIterator[Operator]:
        """GKE runs one operation on a cluster at a time. The timeout starts once it is this step's turn."""
        cluster, report = cluster_of(step.key), io.reporter(step.key)
        if io.lock(cluster).locked():
            report(f"waiting for other changes to the cluster {cluster.name}")
        async with io.lock(cluster):
            yield Operator(io.timeout(step, self.default_timeout), report, io.check_lock)

    async def settled(self, operator: Operator, key: Key) -> Manifest | None:
        """Wait until it is neither being created nor being deleted."""
        while (live := await self.read(key)) and live["status"] in UNDER_WAY:
            await operator.attach(key)
            await operator.wait(f"it is {live['status']}")
        return live

    async def usable(self, operator: Operator, key: Key) -> Manifest:
        live = await self.settled(operator, key)
        if live is None or live["status"] == "ERROR":
            raise KubewrightError(trouble(live))
        return live

    async def create(self, operator: Operator, key: Key, call: Call) -> Manifest:
        async def prepare() -> Call | None:
            return None if await self.settled(operator, key) else call

        await operator.perform(key, prepare)
        return await self.usable(operator, key)

    async def delete_if(self, operator: Operator, key: Key, method: str, is_meant: Callable[[Manifest], bool]) -> None:
        async def prepare() -> Call | None:
            live = await self.read(key)
            if live and live["status"] == "STOPPING":
                live = await self.settled(operator, key)
            return Call(method, [{"name": full_name(key)}]) if live and is_meant(live) else None

        await operator.perform(key, prepare)

    async def update(self, operator: Operator, step: GkeStep, io: ApplyIO) -> Manifest:
        """Make the planned edits, one call each. A replacement is created with them."""
        assert step.resource
        resource = step.resource

        async def prepare(edit: Edit) -> Call | None:
            live = await self.usable(operator, step.key)
            writable = conformed(live, self.schema, writable=True)
            return edit.call(self.wanted(resource, live, io), self.comparable(live), writable)

        await operator.attach(step.key)
        for edit in () if step.action == "replace" else step.payload.edits:
            await operator.perform(step.key, partial(prepare, edit))
        return await self.usable(operator, step.key)

    def result(self, step: GkeStep, live: Manifest, uid: str, io: ApplyIO) -> Result:
        assert step.resource
        data = GkeData(self.wanted(step.resource, live, io).memory(self.comparable(live)))
        return Result(data.stored_in(replace(step.record, uid=uid)), live)

    async def ready(self, step: Step[Comparison | None], result: Result, io: ApplyIO) -> Result:
        verdict = assess(result.live)
        if isinstance(verdict, Broken):
            raise KubewrightError(verdict.reason)
        return replace(result, note=verdict.note if isinstance(verdict, Ready) else None)

    async def observe(self, records: list[Record], view: PlanView) -> list[Observed]:
        async def observed(record: Record) -> Observed:
            if (live := await self.read(record.key)) is None:
                return Observed(record, None, assess(None), "deleted" if record.uid else None)
            changed = drifted(GkeData.of(record).fields or {}, self.comparable(live))
            return Observed(record, live, assess(live), f"changed: {', '.join(changed)}" if changed else None)

        return await gather_all(map(observed, records))


def with_work(step: GkeStep, note: str) -> GkeStep:
    """Add work that no field stands for."""
    action = "update" if step.action == "unchanged" else step.action
    return step.with_own(replace(step.own, action=action).with_notes(note))


def _no_rule(resource: Resource, leaf: Leaf) -> KubewrightError:
    return KubewrightError(
        f"{spell(leaf)} differs from what GKE has, and kubewright knows no way to change it",
        remedy="Change it with gcloud first, or name it in ignore_changes or in replace_on_changes.",
        source=resource.source_of(leaf),
    )


def _notes(found: Comparison, running: list[Manifest]) -> tuple[str, ...]:
    if found.replace:
        return (f"{', '.join(found.replace)} cannot be updated",)
    return (
        *(f"waits for what an earlier run started: {operations.describe(operation)}" for operation in running),
        *(f"{name} is no longer given, and keeps its value: give another to change it" for name in found.released),
        *(f"GKE keeps {text}" for text in found.respelled),
    )
