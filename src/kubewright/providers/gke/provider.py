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
from kubewright.graph.secrets import mask
from kubewright.graph.values import Manifest, dig
from kubewright.providers.gke import operations
from kubewright.providers.gke.compare import Comparison, compare
from kubewright.providers.gke.edits import Edit
from kubewright.providers.gke.health import FAILED, TRANSITIONAL, assess, describe_status
from kubewright.providers.gke.inputs import Leaf, check, leaves, normalized
from kubewright.providers.gke.names import cluster_of, full_name
from kubewright.providers.gke.operations import OperationRunner
from kubewright.providers.gke.rules import ApiCall, Rule
from kubewright.providers.gke.schema import Message
from kubewright.providers.gke.wanted import FieldDigests, Wanted, drifted
from kubewright.readiness.verdict import Broken, Ready
from kubewright.ssa.errors import Obstacle, Unchecked
from kubewright.state.document import Record
from kubewright.tools.tasks import gather_all, gather_results

GkeStep: TypeAlias = Step[Comparison]


class GkeData(Struct, frozen=True, omit_defaults=True):
    """The `data` of a cluster's or pool's record."""

    fields: FieldDigests | None = None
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
    """The inputs that identify the resource, as opposed to its settings."""

    @abstractmethod
    async def read(self, key: Key) -> Manifest | None: ...

    @abstractmethod
    async def decide(self, resource: Resource, previous: Record | None, view: PlanView) -> GkeStep: ...

    def settings(self, resource: Resource) -> Manifest:
        body = normalized(resource.body, self.schema)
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
                remedy = "Use values that are not secret: they are shown in plans and kept in state."
                raise KubewrightError("its name, project or location is a secret", remedy=remedy)
            check(resource, self.schema)
            step = await self.decide(resource, view.records.get(resource.key), view)
        except KubewrightError as error:
            raise error.about(resource.key, resource.source) from None
        if step.action == "unchanged":
            return step
        unchecked = Unchecked(Obstacle.NO_DRY_RUN, "GKE")
        step = step.with_own(replace(step.own, unchecked=unchecked, declared=resource.body))
        return replace(step, record=replace(GkeData.of(step.record), busy=True).stored_in(step.record))

    def create_step(
        self, resource: Resource, previous: Record | None, why_again: str = "GKE no longer has it"
    ) -> GkeStep:
        notes = [why_again] if previous and previous.uid else []
        return Step(resource.record, (own_operation("create", resource.record, None, *notes),), Comparison(), resource)

    async def plan_existing(
        self, resource: Resource, live: Manifest, uid: str, other_owner: str | None, view: PlanView
    ) -> GkeStep:
        """Plan a cluster or pool that exists and is not being deleted."""
        previous = view.records.get(resource.key)
        data = GkeData.of(previous if previous and previous.uid == uid else None)
        wanted, actual = self.wanted(resource, live, view), self.comparable(live)
        found = compare(wanted, actual, data.fields)
        if not found.replace and (other_owner is None or view.settings.may_adopt(resource.options)):
            not_taken = [_not_taken(resource, leaf, actual) for leaf in found.not_taken]
            raise_all([*not_taken, *(_unsupported(resource, leaf) for leaf in found.unsupported)])
        running = await operations.running(resource.key) if GkeData.of(previous).busy else []
        action: Action = "update" if found.edits or found.released or running else "unchanged"
        if found.replace:
            action = "replace"
        elif other_owner:
            action = "adopt"
        elif live["status"] == "PROVISIONING":
            action = "create"
        record = replace(resource.record, uid="" if action == "create" else uid)
        record = (GkeData(wanted.digests(actual)) if action == "unchanged" else data).stored_in(record)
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
    async def exclusively(self, step: Step[Comparison | None], io: ApplyIO) -> AsyncIterator[OperationRunner]:
        """GKE runs one operation on a cluster at a time. The timeout starts once it is this step's turn."""
        cluster, report = cluster_of(step.key), io.reporter(step.key)
        if io.lock(cluster).locked():
            report(f"waiting for other changes to the cluster {cluster.name}")
        async with io.lock(cluster):
            yield OperationRunner(io.timeout(step, self.default_timeout), report, io.check_lock)

    async def await_settled(self, runner: OperationRunner, key: Key) -> Manifest | None:
        """Wait until it is neither being created nor being deleted."""
        while (live := await self.read(key)) and live["status"] in TRANSITIONAL:
            await runner.await_running(key)
            await runner.wait(f"it is {live['status']}")
        return live

    async def await_usable(self, runner: OperationRunner, key: Key) -> Manifest:
        live = await self.await_settled(runner, key)
        if live is None or live["status"] == "ERROR":
            raise KubewrightError(describe_status(live))
        return live

    async def create(self, runner: OperationRunner, key: Key, call: ApiCall) -> Manifest:
        async def prepare() -> ApiCall | None:
            return None if await self.await_settled(runner, key) else call

        await runner.perform(key, prepare)
        return await self.await_usable(runner, key)

    async def delete_if(
        self, runner: OperationRunner, key: Key, method: str, is_target: Callable[[Manifest], bool]
    ) -> None:
        async def prepare() -> ApiCall | None:
            live = await self.read(key)
            if live and live["status"] == "STOPPING":
                live = await self.await_settled(runner, key)
            return ApiCall(method, [{"name": full_name(key)}]) if live and is_target(live) else None

        await runner.perform(key, prepare)

    async def update(self, runner: OperationRunner, step: GkeStep, io: ApplyIO) -> Manifest:
        """Make the planned edits. After a create, set whatever GKE dropped from the request."""
        assert step.resource
        await runner.await_running(step.key, may_fail=dig(step.live, "status") in FAILED)
        edits = step.payload.edits
        if step.action in ("create", "replace"):
            live = await self.await_usable(runner, step.key)
            wanted = replace(self.wanted(step.resource, live, io), replace_on=())
            edits = compare(wanted, self.comparable(live), None).edits
        for edit in edits:
            await self.edit(runner, step.key, edit, partial(self.wanted, step.resource, view=io))
        return await self.await_usable(runner, step.key)

    async def edit(self, runner: OperationRunner, key: Key, edit: Edit, wanted: Callable[[Manifest], Wanted]) -> None:
        """The status is not checked, because an edit may be what mends a pool in ERROR."""

        async def prepare() -> ApiCall | None:
            if (live := await self.await_settled(runner, key)) is None:
                raise KubewrightError(describe_status(None))
            return edit.call(wanted(live), self.comparable(live), normalized(live, self.schema, writable=True))

        await runner.perform(key, prepare)

    async def verified_result(self, step: GkeStep, live: Manifest, uid: str, io: ApplyIO) -> Result:
        """Fail unless GKE has the values that were just written."""
        assert step.resource
        wanted, actual = self.wanted(step.resource, live, io), self.comparable(live)
        record = GkeData(wanted.digests(actual)).stored_in(replace(step.record, uid=uid))
        differing = compare(wanted, actual, None).differing
        if step.action not in ("create", "replace"):
            differing = [leaf for leaf in differing if leaf in step.payload.differing]
        if differing:
            await io.save(record)  # With GKE's answer on record, the next plan does not ask for a futile replacement.
            raise_all([_not_taken(step.resource, leaf, actual) for leaf in differing])
        return Result(record, live)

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
    """Make the step an update, if it is none yet, for work that its diff does not show."""
    action = "update" if step.action == "unchanged" else step.action
    return step.with_own(replace(step.own, action=action).with_notes(note))


def _not_taken(resource: Resource, leaf: Leaf, live: Manifest) -> KubewrightError:
    shown = msgspec.json.encode(mask(dig(live, *leaf), resource.record.secret, leaf)).decode()
    return KubewrightError(
        f"{spell(leaf)} is {shown} in GKE, which did not accept the declared value",
        remedy="Check the settings that it depends on. To accept GKE's value, declare that or leave the field out.",
        source=resource.source_of(leaf),
    )


def _unsupported(resource: Resource, leaf: Leaf) -> KubewrightError:
    return KubewrightError(
        f"{spell(leaf)} differs from what GKE has, and kubewright knows no way to change it",
        remedy="Change it with gcloud first, or name it in ignore_changes or in replace_on_changes.",
        source=resource.source_of(leaf),
    )


def _notes(found: Comparison, running: list[Manifest]) -> tuple[str, ...]:
    if found.replace:
        return (f"{', '.join(map(spell, found.replace))} cannot be updated",)
    return (
        *(f"waits for what an earlier run started: {operations.describe(operation)}" for operation in running),
        *(f"{name} is no longer given, and keeps its value: give another to change it" for name in found.released),
    )
