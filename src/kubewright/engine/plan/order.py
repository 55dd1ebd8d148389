"""The built-in order of writes, which gives way wherever it would close a cycle with the user's edges."""

from collections import defaultdict
from collections.abc import Hashable
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

from kubewright.contracts.steps import Resource, Step
from kubewright.contracts.view import Session
from kubewright.engine.plan.relations import backends, uses
from kubewright.engine.plan.webhooks import WebhookGate, webhook_gates
from kubewright.engine.resolve import deferred
from kubewright.engine.resolve.catalog import Catalog
from kubewright.engine.resolve.dependencies import Vertex, find_cycle, reach, reverse, user_edges
from kubewright.graph.identity import Key
from kubewright.graph.kinds import NAMESPACE, Phase, namespace_key, phase_of

Edges: TypeAlias = dict[Hashable, list[Hashable]]
"""From a key, barrier or gate to the keys that are written, and the barriers and gates that are passed, before it."""


class Cohort(NamedTuple):
    """Steps with the same dependencies. Each cohort goes through the phases by itself, so none holds up another."""

    cluster: str | None
    dependencies: frozenset[Vertex] = frozenset()
    staged_component: int | None = None


class Barrier(NamedTuple):
    """Passed once a cohort's steps are written, up to this stage and phase."""

    cohort: Cohort
    stage: int
    phase: int


class Order(NamedTuple):
    startable: list[Step[Any]]
    after: Edges


def arrange(session: Session, catalog: Catalog, steps: list[Step[Any]]) -> Order:
    """Steps that come after something deferred are not startable yet."""
    writing = [step for step in steps if step.action != "unchanged"]
    users: Edges = {vertex: list(before) for vertex, before in user_edges(catalog).items()}
    gates = webhook_gates(catalog, writing)
    built_in = _phase_edges(catalog, writing, gates)
    _add_gate_edges(built_in, gates)
    _add_marker_edges(built_in, writing)
    _add_webhook_edges(built_in, catalog, writing)
    _add_cluster_edges(built_in, session, catalog, writing)
    _add_value_edges(built_in, catalog, writing)
    _add_use_edges(built_in, catalog, writing, session.journal.stack.namespace)

    def edges() -> Edges:
        return {vertex: [*users.get(vertex, ()), *built_in.get(vertex, ())] for vertex in (*users, *built_in)}

    while cycle := find_cycle(edges()):
        weak = [(later, earlier) for later, earlier in pairwise(cycle) if earlier in built_in.get(later, ())]
        later, earlier = max(weak, key=_weakness)
        built_in[later].remove(earlier)
    held = reach(reverse(edges()), [*catalog.waiting, *catalog.drafts]) if users else set()
    held |= {
        step.key for step in steps if step.follows_ready and step.resource and step.resource.node in catalog.drafts
    }
    return Order([step for step in steps if step.key not in held], built_in)


def _weakness(edge: tuple[Hashable, Hashable]) -> tuple[bool, ...]:
    """Of the built-in edges in a cycle, the one that ranks highest here gives way."""
    later, earlier = edge
    return isinstance(earlier, WebhookGate), isinstance(later, Key), isinstance(earlier, Barrier)


def _phase_edges(catalog: Catalog, steps: list[Step[Any]], gates: dict[Key, list[WebhookGate]]) -> Edges:
    staged = {resource.node for resource in catalog.resources.values() if resource.record.stage}
    members: dict[Cohort, dict[Barrier, list[Hashable]]] = defaultdict(lambda: defaultdict(list))
    for step in steps:
        assert step.resource
        phase, node = catalog.registry.provider(step.record).phase(step.record), step.resource.node
        namespace = catalog.resources.get(namespace_key(step.key.namespace, step.key.cluster))
        cluster = step.key.cluster if phase >= Phase.SCOPE else None
        dependencies = _dependencies(step.resource) | _dependencies(namespace)
        dependencies |= {gate.configuration for gate in gates.get(step.key, ())}
        cohort = Cohort(cluster, dependencies, node if node in staged else None)
        members[cohort][Barrier(cohort, step.record.stage, phase)].append(step.key)
    edges: Edges = {}
    for cohort, barriers in members.items():
        independent = Cohort(cohort.cluster)
        shared = members[independent] if cohort != independent and independent in members else {}
        previous: list[Hashable] = []
        for barrier in sorted(barriers, key=lambda barrier: (barrier.stage, barrier.phase)):
            lower = sorted((other for other in shared if other.phase < barrier.phase), key=lambda other: other.phase)
            edges |= {key: [*previous, *lower[-1:]] for key in barriers[barrier]}
            edges[barrier] = [*barriers[barrier], *previous]
            previous = [barrier]
    return edges


def _dependencies(resource: Resource | None) -> frozenset[Vertex]:
    return frozenset((*resource.options.depends_on, *resource.waits_for)) if resource else frozenset()


def _add_gate_edges(edges: Edges, gates: dict[Key, list[WebhookGate]]) -> None:
    for workload, its_gates in gates.items():
        edges[workload] += its_gates
        edges |= {gate: [gate.configuration, *gate.backends] for gate in its_gates}


def _add_marker_edges(edges: Edges, steps: list[Step[Any]]) -> None:
    """A chart's hooks run before or after all of its objects, even those that are in another cohort."""
    for marker in (step for step in steps if step.own.hidden):
        for step in (step for step in steps if step.record.origin == marker.record.origin and step is not marker):
            earlier, later = sorted((step, marker), key=lambda step: step.record.stage)
            edges[later.key].append(earlier.key)


def _add_webhook_edges(edges: Edges, catalog: Catalog, steps: list[Step[Any]]) -> None:
    """A webhook is written after its backend, which it might otherwise refuse."""
    if webhooks := [step.resource for step in steps if step.resource and phase_of(step.key) == Phase.ADMISSION]:
        for webhook, backend in backends(catalog, webhooks):
            edges[webhook].append(backend)


def _add_cluster_edges(edges: Edges, session: Session, catalog: Catalog, steps: list[Step[Any]]) -> None:
    """While a cluster or its pools change, it may not answer, or lack nodes."""
    changing: dict[str, list[Key]] = defaultdict(list)
    for step in catalog.progress.steps.values():
        if step.action != "unchanged" and (cloud := session.registry.cloud_of(step.record.type)):
            for name, cluster in session.journal.state.clusters.items():
                if cluster.locator.get(cloud.name) == cloud.address(step.key):
                    changing[name].append(step.key)
    for step in steps if changing else ():
        if not session.registry.cloud_of(step.record.type):
            edges[step.key] += changing.get(step.key.cluster, ())


def _add_value_edges(edges: Edges, catalog: Catalog, steps: list[Step[Any]]) -> None:
    """A generated value is in the vault before anything that may hold it is written, so a kill cannot lose it."""
    planned = (step for step in catalog.progress.steps.values() if step.action != "unchanged")
    values = [step.key for step in planned if catalog.registry.is_generated(step.record.type)]
    first = reach(edges, list[Hashable](values))  # The vault's own cluster may be changing too.
    for step in steps if values else ():
        if step.key not in first:
            edges[step.key] += values


def _add_use_edges(edges: Edges, catalog: Catalog, steps: list[Step[Any]], state_namespace: str) -> None:
    """An object comes after its Namespace, what its Pods use, and what its provider names."""
    planned, components = catalog.progress.steps, catalog.waiting_components()
    waiting = {name: node for node, name in deferred.known_names(catalog)}
    for step in steps:
        assert step.resource
        missing = {need.key for need in step.requires if need.key.group_kind == NAMESPACE}
        used = {*uses(step.resource), namespace_key(step.key.namespace, step.key.cluster), *step.after, *missing}
        for key in used - {step.key}:
            if key in planned:
                if planned[key].action != "unchanged":
                    edges[step.key].append(key)
            elif (node := waiting.get((key.group, key.kind, key.name))) is not None:
                edges[step.key].append(node)
            elif key in missing and key.name != state_namespace:
                edges[step.key] += components
