"""The built-in order of writes, which gives way wherever it would close a cycle with the user's edges."""

from collections import defaultdict
from collections.abc import Hashable
from itertools import pairwise
from typing import NamedTuple

from kubewright.components import MODULES as COMPONENTS
from kubewright.engine import deferrals, gke
from kubewright.engine.catalog import Catalog
from kubewright.engine.edges import Vertex, find_cycle, reach, reverse, user_edges
from kubewright.engine.relations import backends, uses
from kubewright.graph.identity import Key
from kubewright.graph.kinds import Phase, is_built_in, namespace_key, phase_of
from kubewright.providers.base import Resource, Step
from kubewright.providers.context import Context
from kubewright.providers.objects.surroundings import crd_key


class Cohort(NamedTuple):
    """Steps behind the same gates, which can follow the phases without making one wait for another's gate."""

    cluster: str | None
    gates: frozenset[Vertex] = frozenset()
    staged_component: int | None = None


class Barrier(NamedTuple):
    """Passed once a cohort's steps are written, up to this stage and phase."""

    cohort: Cohort
    stage: int
    phase: int


class Order(NamedTuple):
    startable: list[Step]
    after: dict[Hashable, list[Hashable]]
    """From a key or barrier to the keys that are written, and the barriers that are passed, before it."""


def arrange(context: Context, catalog: Catalog, steps: list[Step]) -> Order:
    """Steps that come after something deferred are not startable yet."""
    hard = user_edges(catalog)
    soft = _built_in_edges(context, catalog, [step for step in steps if step.action != "unchanged"])

    def edges() -> dict[Hashable, list[Hashable]]:
        return {one: [*hard.get(one, ()), *soft.get(one, ())] for one in (*hard, *soft)}  # type: ignore[call-overload]

    while cycle := find_cycle(edges()):
        weak = [(one, other) for one, other in pairwise(cycle) if other in soft.get(one, ())]
        one, other = max(weak, key=lambda edge: (isinstance(edge[0], Key), isinstance(edge[1], Barrier)))
        soft[one].remove(other)
    held = reach(reverse(edges()), [*catalog.waiting, *catalog.drafts]) if hard else set()
    held |= {
        step.key for step in steps if step.follows_ready and step.resource and step.resource.node in catalog.drafts
    }
    return Order([step for step in steps if step.key not in held], soft)


def _built_in_edges(context: Context, catalog: Catalog, steps: list[Step]) -> dict[Hashable, list[Hashable]]:
    staged = {resource.node for resource in catalog.resources.values() if resource.record.stage}
    members: dict[Cohort, dict[Barrier, list[Hashable]]] = defaultdict(lambda: defaultdict(list))
    for step in steps:
        assert step.resource
        phase = context.provider(step.record.type).phase(step.record)
        gates = _gates(step.resource) | _gates(
            catalog.resources.get(namespace_key(step.key.namespace, step.key.cluster))
        )
        cluster = step.key.cluster if phase >= Phase.SCOPE else None
        cohort = Cohort(cluster, gates, step.resource.node if step.resource.node in staged else None)
        members[cohort][Barrier(cohort, step.record.stage, phase)].append(step.key)

    edges: dict[Hashable, list[Hashable]] = {}
    for cohort, barriers in members.items():
        ungated = Cohort(cohort.cluster)
        common = members[ungated] if cohort != ungated and ungated in members else {}
        previous: list[Hashable] = []
        for barrier in sorted(barriers, key=lambda one: one[1:]):
            lower = sorted((one for one in common if one.phase < barrier.phase), key=lambda one: one.phase)[-1:]
            edges |= {key: [*previous, *lower] for key in barriers[barrier]}
            edges[barrier] = [*barriers[barrier], *previous]
            previous = [barrier]

    # A chart's hooks keep their turn also among those of its objects that have gates of their own.
    for hooks in (step for step in steps if step.record.type == "hooks"):
        for step in (step for step in steps if step.record.origin == hooks.record.origin and step is not hooks):
            first, then = sorted((step, hooks), key=lambda one: one.record.stage)
            edges[then.key].append(first.key)

    # A webhook that came first might refuse its own backend, which may be behind a gate or deferred.
    admitting = [step.resource for step in steps if step.resource and phase_of(step.key) == Phase.ADMISSION]
    for hook, backend in backends(catalog, admitting) if admitting else ():
        edges[hook].append(backend)

    deferred = {key: node for node, key in deferrals.known_keys(catalog)}
    components = [node for node in catalog.waiting if catalog.tree.nodes[node].type in COMPONENTS]
    foundations = gke.foundations(context)
    for step in steps:
        edges[step.key] += foundations.get(step.key.cluster, ()) if step.record.type not in gke.TYPES else ()
        for key in _used_by(context, step):
            if key in context.steps:
                edges[step.key] += [key] * (context.steps[key].action != "unchanged" and key != step.key)
            elif (node := deferred.get((key.group, key.kind, key.name))) is not None:
                edges[step.key].append(node)
            elif key in context.missing_namespaces and key.name != context.stack.namespace:
                edges[step.key] += components
    return edges


def _gates(resource: Resource | None) -> frozenset[Vertex]:
    return frozenset((*resource.options.depends_on, *resource.waits_for)) if resource else frozenset()


def _used_by(context: Context, step: Step) -> set[Key]:
    assert step.resource
    key = step.key
    used = uses(step.resource) | {namespace_key(key.namespace, key.cluster), key._replace(part="")} - {key}
    if step.record.type == "object" and not is_built_in(key.group):
        api = context.clusters[key.cluster].api(step.record.api_version, key.kind)
        used |= {crd_key(api, key.cluster)} if api else set()
    return used
