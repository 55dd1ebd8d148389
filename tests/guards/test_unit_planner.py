"""The planner on plain values: a provider of the test's own, whose resources are entries of a dict."""

import asyncio
from pathlib import Path

import pytest
from msgspec.structs import replace

from kubewright.contracts.provider import Provider, ResourceType
from kubewright.contracts.registry import Registry
from kubewright.contracts.settings import Settings
from kubewright.contracts.steps import Observed, Operation, Result, Step, plain_step
from kubewright.engine.apply.up import up
from kubewright.engine.plan.planner import Planner
from kubewright.engine.resolve.tree import Program
from kubewright.engine.session import Location, open_session
from kubewright.graph.diff import differences
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Planned
from kubewright.graph.identity import Key
from kubewright.graph.nodes import Graph, Node, Options
from kubewright.graph.plan import HIDDEN
from kubewright.graph.secrets import Redactor
from kubewright.graph.values import Ref, Secret
from kubewright.readiness.verdict import Ready


class Disks(Provider):
    """It applies no safety rule. Each disk gets an `id` when it is written, and its deletion loses data."""

    def __init__(self):
        self.live = {}

    def identify(self, name, inputs, cluster):
        return Key("example.com", "Disk", "", inputs["name"]), "example.com/v1"

    async def plan(self, wanted, view):
        return [self._plan(resource, view) for resource in wanted]

    def _plan(self, resource, view):
        key, live = resource.key, self.live.get(resource.key.name)
        if resource.body.get("size", 0) < 0:
            return KubewrightError("its size is negative", subject=key)
        diff = tuple(differences(live, live | resource.body)) if live else ()
        action = "create" if live is None else "update" if diff else "unchanged"
        owner = None if key in view.records else "another team"
        operation = Operation("adopt" if live and owner else action, key, "v1", live, diff=diff, other_owner=owner)
        return Step(resource.record, (operation,), None, resource)

    async def plan_delete(self, records, view):
        steps = (plain_step("delete", record, self.live[record.key.name]) for record in records)
        return [step.with_own(replace(step.own, losses=(step.key,))) for step in steps]

    async def observe(self, records, view):
        return [Observed(record, self.live.get(record.key.name), Ready()) for record in records]

    async def apply(self, step, io):
        live = self.live[step.key.name] = step.resource.body | {"id": f"id-{step.key.name}"}
        return Result(replace(step.record, uid=live["id"]), live)

    async def delete(self, step, io, *, wait):
        del self.live[step.key.name]


class NoClusters:
    name, title, cluster_type = "test", "Test", ""

    def expand(self, graph):
        return graph

    def cluster_node(self, nodes, node):
        return None

    def connect(self, address):
        raise AssertionError("no cluster is asked")


class World:
    def __init__(self, folder):
        self.disks, self.events = Disks(), []
        self._registry = Registry({"disk": ResourceType(lambda: self.disks, cloud=NoClusters())}, {})
        self._location = Location("shop", "test", None, "shop", Path(), "file:state.json", folder)

    def _run(self, work, settings):
        async def run():
            opening = open_session(self._location, self._registry, Settings(**settings), self.events.append, Redactor())
            async with opening as session:
                return await work(session)

        return asyncio.run(run())

    def plan(self, *nodes, **settings):
        return self._run(lambda session: Planner(session, Program(Graph(list(nodes)))).plan(), settings).plan

    def up(self, *nodes, **settings):
        return self._run(lambda session: up(session, Program(Graph(list(nodes))), lambda _: asyncio.sleep(0)), settings)


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


def disk(name, options=Options(), **inputs):  # noqa: B008
    return Node("disk", name, inputs, options)


def actions(plan):
    return {change.name: change.action for change in plan.changes}


def test_a_plan_has_what_differs_and_what_has_left(world):
    world.up(disk("same"), disk("grown", size=1), disk("dropped"))
    plan = world.plan(disk("same"), disk("grown", size=2), disk("new"))
    assert actions(plan) == {"grown": "update", "new": "create", "dropped": "delete"}
    assert [change.name for change in plan.unchanged] == ["same"]
    assert [change.data_loss for change in plan.changes] == [(), (), ("Disk dropped",)]
    with pytest.raises(AttributeError, match="immutable"):
        plan.changes[0].action = "unchanged"


def test_a_reference_is_deferred_only_while_its_target_changes(world):
    nodes = disk("base"), disk("copy", source=Ref(0, ("id",)))
    assert actions(world.plan(*nodes)) == {"base": "create", "copy": "deferred"}
    assert world.up(*nodes).succeeded and world.disks.live["copy"]["source"] == "id-base"
    assert actions(world.plan(*nodes)) == {}
    assert actions(world.plan(disk("base", size=2), nodes[1])) == {"base": "update", "copy": "deferred"}


def test_a_new_provider_is_guarded_without_asking(world):
    protected = disk("data", Options(protect=True))
    world.up(protected, disk("scratch"), disk("other"))
    with pytest.raises(KubewrightError, match="Disk data: it is protected"):
        world.up(disk("other"), allow_data_loss=True)
    with pytest.raises(KubewrightError, match="this would lose data: Disk scratch"):
        world.up(protected, disk("other"))
    assert set(world.disks.live) == {"data", "scratch", "other"}
    assert world.up(protected, disk("other"), allow_data_loss=True).done == {"delete": 1}


def test_a_late_plan_is_guarded_too(world):
    world.disks.live["theirs"] = {"name": "theirs"}
    with pytest.raises(KubewrightError, match="belongs to another team"):
        world.up(disk("base"), disk("theirs", source=Ref(0, ("id",))))
    assert world.disks.live["theirs"] == {"name": "theirs"}
    assert [event.late for event in world.events if isinstance(event, Planned)] == [False]


def test_a_providers_errors_and_the_guards_problems_come_together(world):
    world.disks.live["theirs"] = {"name": "theirs"}
    with pytest.raises(KubewrightError) as raised:
        world.plan(disk("a", size=-1), disk("b", size=-1), disk("theirs"))
    assert [error.subject for error in raised.value.errors] == ["Disk a", "Disk b", "Disk theirs"]


def test_a_target_limits_writes_and_deletes(world):
    world.up(disk("a"), disk("b"), disk("dropped"))
    assert actions(world.plan(disk("a", size=1), disk("b", size=1), targets=("a",))) == {"a": "update"}
    with pytest.raises(KubewrightError, match="a target waits for it"):
        world.plan(disk("new"), disk("a", Options(depends_on=(0,)), size=1), targets=("a",))


def test_what_is_retained_is_only_forgotten(world):
    world.up(disk("kept", Options(retain_on_delete=True)), disk("other"))
    assert world.up(disk("other")).done == {"forget": 1}
    assert "kept" in world.disks.live


def test_a_secret_input_of_any_provider_is_masked(world):
    world.up(disk("a", key=Secret("old")))
    (field,) = world.plan(disk("a", key=Secret("new"))).changes[0].diff
    assert (field.path, field.before, field.after) == ("key", HIDDEN, HIDDEN)
