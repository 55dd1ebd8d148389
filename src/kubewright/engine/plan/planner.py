"""Making a plan: as much of it as is known, and more as a run makes values known."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from msgspec.structs import replace

from kubewright.contracts.steps import Resource, Result, Step, own_operation
from kubewright.contracts.view import PlanView, Session
from kubewright.engine import outputs, targets
from kubewright.engine.plan import field_paths, relations, requirements
from kubewright.engine.plan.caveats import caveats, outdated_values
from kubewright.engine.plan.changeset import ChangeSet, Round
from kubewright.engine.plan.guards.problem import Guard
from kubewright.engine.plan.prune import by_type, plan_removals
from kubewright.engine.plan.review import Reviewed, refusals, review, run_guards
from kubewright.engine.resolve import deferred
from kubewright.engine.resolve.dependencies import Vertex, needs_of, reach, refuse_cycles, user_edges
from kubewright.engine.resolve.evaluate import Need
from kubewright.engine.resolve.expand import Expansion
from kubewright.engine.resolve.tree import Program
from kubewright.engine.session import other_namespaces_hint
from kubewright.graph.errors import KubewrightError, raise_all
from kubewright.graph.identity import Key
from kubewright.graph.plan import Change
from kubewright.graph.values import Json
from kubewright.state.document import Origin, Record
from kubewright.tools.tasks import ended_on_exit, gather_all, split_errors

_UNLESS_DECLARED = "unless the program declares it once this run's values are known"


class Planner:
    def __init__(self, session: Session, program: Program, more_guards: Sequence[Guard] = ()) -> None:
        self._session, self._more_guards, self._targets = session, more_guards, session.settings.targets
        self._namespace = session.journal.stack.namespace
        self._program, self._is_partial = program, program.is_partial
        self._expansion = Expansion(
            program, session.registry, session.directory, self._namespace, session.secrets, session
        )
        self.catalog = self._expansion.catalog
        self._progress = self.catalog.progress
        self._view = PlanView(session, self._progress)
        self.untargeted: set[Key] = set()
        """These are read for the sake of references, and otherwise left alone."""
        self._unverified: list[Step[Any]] = []
        """The steps whose requirements a deferred component may yet meet."""

    @property
    def deferred_nodes(self) -> set[int]:
        """The targeted nodes that still wait."""
        nodes, tree = {*self.catalog.waiting, *self.catalog.drafts}, self.catalog.tree
        if self._targets is None:
            return nodes
        chosen = {node for node in nodes if targets.selects(self._targets, tree.target_steps(node))}
        return chosen | {node for node, key in self._expected() if targets.selects(self._targets, (), key)}

    def deferred_changes(self) -> list[Change]:
        nodes = self.deferred_nodes
        return deferred.changes(self.catalog, nodes, self._view.records, self._namespace) if nodes else []

    def needs(self) -> list[list[Need]]:
        """What the deferred nodes wait for, and the nodes that those wait for in turn."""
        awaited = reach(user_edges(self.catalog), list[Vertex](self.deferred_nodes))
        return [needs for node, needs in needs_of(self.catalog) if node in awaited]

    async def plan(self) -> Reviewed:
        """The whole first plan."""
        session = self._session
        async with (
            session.connections.prefetching() if self._targets is None else nullcontext(),
            ended_on_exit(self._hint_for_new_stack()) as hint,
        ):
            changes = await self._first_changes()
            changes = replace(changes, caveats=(*filter(None, [await hint]), *changes.caveats))
        return await review(session, changes, self._more_guards)

    async def _hint_for_new_stack(self) -> str | None:
        return None if self._session.journal.exists else await other_namespaces_hint(self._session)

    async def _first_changes(self) -> ChangeSet:
        steps, catalog = await self.advance(), self.catalog
        if not (catalog.resources or catalog.waiting or catalog.drafts):
            remedy = "Check its inputs. To delete the stack, run `kubewright destroy`."
            raise KubewrightError("the program has no objects", remedy=remedy)
        records = [*self._view.records.values(), *(step.record for step in steps)]
        records += [Record(key, "") for _, key in self._expected()] if self._targets else []
        targets.require_matches(self._targets, records, map(catalog.tree.target_steps, catalog.tree.origins))
        leaving, hidden = self._leaving(), self._program.hidden
        in_doubt = [record for record in leaving if record.key in hidden]
        sure = [record for record in leaving if record.key not in hidden]
        removals = await plan_removals(self._session.registry, self._view, sure)
        if self._is_partial or any(map(catalog.is_component, self.deferred_nodes)):
            note = _UNLESS_DECLARED if self._is_partial else "unless a deferred component turns out to hold it"
            removals = [
                step.with_own(step.own.with_notes(note)) if step.action == "delete" else step for step in removals
            ]
        changes = self._change_set([*steps, *removals], Round.FIRST)
        changes = replace(
            changes,
            deferred=(*self.deferred_changes(), *deferred.in_doubt(catalog, in_doubt)),
            deferred_inputs=self._deferred_inputs(),
            outputs=tuple(outputs.changes(self._session, catalog, self._program.graph.exports)),
        )
        if catalog.is_rollback:
            raise_all(list(outdated_values(catalog, changes.steps)))
            changes = replace(changes, caveats=tuple(caveats(catalog, changes.steps)))
        return changes

    async def plan_late(self) -> Reviewed:
        """The plan of what has become known since the last one."""
        return await review(self._session, self._change_set(await self.advance(), Round.LATE), self._more_guards)

    async def plan_late_removals(self) -> Reviewed:
        """Once nothing is deferred any longer, plan again what leaves the stack."""
        removals = await plan_removals(self._session.registry, self._view, self._leaving())
        return await review(self._session, self._change_set(removals, Round.LATE), self._more_guards)

    async def advance(self) -> list[Step[Any]]:
        """Plan all that has become known. A reference to something unchanged is known as soon as that is planned."""
        keys: list[Key] = []
        steps = self._progress.steps
        while resources := await self._expansion.advance():
            self._progress.leaving = {
                record.key for record in self._leaving() if not (record.retain or self._is_partial)
            }
            planned, errors = await self._ask_providers(resources)
            keys += [step.key for step in planned]
            self._unverified += planned
            if errors:  # Report with them all else that is wrong so far.
                problems = await run_guards(self._change_set([steps[key] for key in keys], Round.FIRST))
                raise_all([*errors, *refusals(problems), *self._unmet(failed=True)])
        edges = user_edges(self.catalog)
        errors = [*self._unmet(), *await field_paths.unknown(self.catalog, self._view, keys)]
        if self.untargeted:
            new = [steps[key] for key in keys]
            errors += requirements.left_out(self.catalog, self._view, self.untargeted, edges, self.deferred_nodes, new)
        raise_all(errors)
        refuse_cycles(self.catalog, edges)
        self._relate(keys, edges)
        return [steps[key] for key in keys]

    async def _ask_providers(self, resources: list[Resource]) -> tuple[list[Step[Any]], list[KubewrightError]]:
        """Return the steps of the targeted resources in the program's order, and the errors of those that have none."""
        types, errors = self._session.registry.resources, []
        chosen: dict[str, list[Resource]] = {}
        others = []
        for resource in resources:
            if targets.selects(self._targets, resource.record.target_steps, resource.key):
                chosen.setdefault(resource.record.type, []).append(resource)
            else:
                others.append(resource)
        for turn in sorted({types[name].turn for name in chosen}):
            plans = (
                types[name].load().plan(group, self._view) for name, group in chosen.items() if types[name].turn == turn
            )
            steps, failures = split_errors(outcome for outcomes in await gather_all(plans) for outcome in outcomes)
            for step in steps:
                self._add(_with_remarks(step))
            if errors := failures:
                break
        await self._observe_untargeted(others)
        planned = (
            self._progress.steps.get(resource.key) for resource in resources if resource.key not in self.untargeted
        )
        return list(filter(None, planned)), errors

    def _add(self, step: Step[Any]) -> None:
        self._progress.steps[step.key] = step
        if step.action == "unchanged":
            self._progress.results[step.key] = Result(step.record, step.live)

    async def _observe_untargeted(self, resources: list[Resource]) -> None:
        recorded = by_type(filter(None, (self._view.records.get(resource.key) for resource in resources)))
        found = await gather_all(
            self._session.registry.provider(group[0]).observe(group, self._view) for group in recorded
        )
        live = {observed.record.key: observed.live for group in found for observed in group}
        for resource in resources:
            self.untargeted.add(resource.key)
            operation = own_operation("unchanged", resource.record, live.get(resource.key))
            self._add(Step(resource.record, (operation,), None, resource))

    def _unmet(self, *, failed: bool = False) -> list[KubewrightError]:
        if self.catalog.waiting_components():
            return []
        steps, self._unverified = self._unverified, []
        if failed:  # What a step requires may be among the resources that have no step.
            unplanned = self.catalog.resources.keys() - self._progress.steps.keys()
            steps = [step for step in steps if not any(need.key in unplanned for need in step.requires)]
        return requirements.unmet(self.catalog, steps, self._namespace)

    def _relate(self, new: list[Key], edges: dict[Vertex, list[Vertex]]) -> None:
        """Add to the steps what follows from how their objects use one another."""
        steps = self._progress.steps
        for key, note in relations.stale_reader_notes([steps[key] for key in new], steps).items():
            steps[key] = steps[key].with_own(steps[key].own.with_notes(note))
        selected = relations.workloads_of_services(self.catalog, edges)
        for key, step in steps.items():
            workloads = selected.get(key, ())
            if workloads or step.record.needs_endpoints:
                record = replace(step.record, needs_endpoints=bool(workloads))
                steps[key] = replace(step, record=record, ready_after=workloads)

    def _leaving(self) -> list[Record]:
        stale = [record for key, record in self._view.records.items() if key not in self.catalog.resources]
        kept = {*deferred.kept_records(self.catalog, stale), *self.catalog.left_alone} if stale else ()
        return targets.select(self._targets, (record for record in stale if record.key not in kept))

    def _change_set(self, steps: list[Step[Any]], round: Round) -> ChangeSet:
        keys, origins = {step.key for step in steps}, self.catalog.tree.origins
        return ChangeSet(
            tuple(steps),
            self._session.settings,
            round,
            records=dict(self._view.records),
            desired=dict(self._progress.desired),
            earlier_steps=tuple(step for key, step in self._progress.steps.items() if key not in keys),
            unmatched_patterns={origins[node]: found for node, found in self.catalog.unmatched_patterns.items()},
        )

    def _deferred_inputs(self) -> dict[Origin, Json]:
        catalog, tree = self.catalog, self.catalog.tree
        return {
            tree.origins[node]: [
                catalog.evaluate(tree.nodes[node].inputs).value,
                [draft.child.body for draft in catalog.drafts.get(node, ())],
            ]
            for node in self.deferred_nodes
        }

    def _expected(self) -> list[tuple[int, Key]]:
        """What the waiting nodes are known to yield."""
        kept = deferred.kept_records(self.catalog, self._view.records.values())
        return [*deferred.expected(self.catalog, self._namespace), *((node, key) for key, node in kept.items())]


def _with_remarks(step: Step[Any]) -> Step[Any]:
    """Add what the resource's component has to say about writing it."""
    resource, own = step.resource, step.own
    if not (resource and (resource.notes or resource.losses) and own.writes):
        return step
    losses = resource.losses if own.live else ()
    return step.with_own(replace(own.with_notes(*resource.notes), losses=(*own.losses, *losses)))
