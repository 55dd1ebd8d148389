"""Making a plan: as much of it as is known, and more as a run makes values known."""

from kubewright.components import MODULES as COMPONENTS
from kubewright.engine import deferrals, patches, relations, targets
from kubewright.engine.drafts import unknown_kind
from kubewright.engine.edges import Vertex, needs_of, reach, refuse_cycles, user_edges
from kubewright.engine.evaluation import Need
from kubewright.engine.expansion import Expansion
from kubewright.engine.removals import by_type, guard, plan_removals
from kubewright.engine.session import plan_of
from kubewright.engine.tree import Program
from kubewright.graph.errors import KubewrightError, Problems, did_you_mean, raise_all
from kubewright.graph.identity import Key
from kubewright.graph.kinds import CRD
from kubewright.graph.plan import Change, Plan
from kubewright.providers.base import Resource, Step, step_for
from kubewright.providers.context import Context, gather_all
from kubewright.providers.objects.digests import of_desired
from kubewright.state.document import Record


class Planner:
    def __init__(self, context: Context, program: Program) -> None:
        context.reset()
        self.context = context
        self._targets = context.settings.targets
        self._expansion = Expansion(program, context.directory, context.stack.namespace, context.secrets, context)
        self.catalog = self._expansion.catalog
        self.untargeted: set[Key] = set()
        """Read for the sake of references, and otherwise left alone."""
        self.removals: list[Step] = []

    @property
    def deferred(self) -> set[int]:
        """The targeted nodes that still wait."""
        nodes, origins = {*self.catalog.waiting, *self.catalog.drafts}, self.catalog.tree.origins
        if self._targets is None:
            return nodes
        chosen = {node for node in nodes if targets.selects(self._targets, origins[node])}
        return chosen | {node for node, key in self._expected() if targets.selects(self._targets, (), key)}

    def _expected(self) -> list[tuple[int, Key]]:
        """What the waiting nodes are known to yield."""
        kept = deferrals.kept(self.catalog, self.context.journal.records.values())
        return [*deferrals.expected(self.catalog, self.context.stack.namespace), *((n, key) for key, n in kept.items())]

    def needs(self) -> list[list[Need]]:
        """What the deferred nodes wait for, and the nodes that these wait for in turn."""
        awaited = reach(user_edges(self.catalog), list[Vertex](self.deferred))
        return [needs for node, needs in needs_of(self.catalog) if node in awaited]

    async def plan(self) -> Plan:
        """The whole first plan."""
        steps, catalog = await self.advance(), self.catalog
        if not (catalog.resources or catalog.waiting or catalog.drafts):
            raise KubewrightError(
                "the program has no objects", remedy="Check its inputs. To delete the stack, run `kubewright destroy`."
            )
        records = [*self.context.journal.records.values(), *(step.record for step in steps)]
        records += [Record(key, "") for _, key in self._expected()] if self._targets else []
        targets.require_matches(self._targets, records, catalog.tree.origins.values())
        await self.plan_removals(steps)
        if any(catalog.tree.nodes[node].type in COMPONENTS for node in self.deferred):
            for step in self.removals:
                step.change.notes += ["unless a deferred component turns out to hold it"] * (step.action == "delete")
        return await plan_of(self.context, steps + self.removals, self.deferrals())

    def deferrals(self) -> list[Change]:
        journal, namespace = self.context.journal, self.context.stack.namespace
        return deferrals.changes(self.catalog, self.deferred, journal.records, namespace) if self.deferred else []

    async def plan_removals(self, beside: list[Step]) -> None:
        """Find what has left the program, and guard it together with these steps."""
        records = self.context.journal.records
        stale = [record for key, record in records.items() if key not in self.catalog.resources]
        kept = deferrals.kept(self.catalog, stale)
        stale = targets.select(self._targets, (record for record in stale if record.key not in kept))
        self.removals = await plan_removals(self.context, stale)
        await guard(self.context, beside + self.removals)

    async def advance(self) -> list[Step]:
        """Plan all that has become known. A reference to something unchanged is known as soon as that is planned."""
        steps: list[Step] = []
        while resources := await self._expansion.advance():
            try:
                steps += await self._decide(resources)
            except KubewrightError as error:
                raise Problems([error, *self._unmet()]) from None
        edges = user_edges(self.catalog)
        raise_all(self._unmet() + self._left_out(edges, steps) + patches.missing_targets(self.catalog, steps))
        refuse_cycles(self.catalog, edges)
        relations.mark_services_with_endpoints(self.catalog, edges)
        relations.note_stale_readers(steps, self.context.steps)
        return steps

    async def _decide(self, resources: list[Resource]) -> list[Step]:
        context = self.context
        chosen = [one for one in resources if targets.selects(self._targets, one.record.origin, one.key)]
        groups = by_type(chosen, lambda resource: resource.record)
        # A patch must know whether its target is about to be made.
        for types in (groups.keys() - {"patch"}, groups.keys() & {"patch"}):
            planned = await gather_all(context.provider(type).plan(groups[type]) for type in groups if type in types)
            context.steps.update((step.key, step) for steps in planned for step in steps)
        others = {resource.key: resource for resource in resources if resource.key not in context.steps}
        self.untargeted.update(others)
        context.steps.update((key, step_for("unchanged", resource)) for key, resource in others.items())
        recorded = by_type(filter(None, map(context.journal.records.get, others)), lambda record: record)
        for found in await gather_all(context.provider(type).observe(group) for type, group in recorded.items()):
            for observed in found:
                context.steps[observed.record.key].live = observed.live
        return [context.steps[resource.key] for resource in chosen]

    def _left_out(self, edges: dict[Vertex, list[Vertex]], steps: list[Step]) -> list[KubewrightError]:
        """What the targets cannot do without, and is no target."""
        if not self.untargeted:
            return []
        starts: list[Vertex] = [*self.deferred, *(step.key for step in steps if step.action != "unchanged")]
        awaited = reach(edges, starts)
        missing = (key for key in self.untargeted if key in awaited and not self.context.steps[key].live)
        records, resources = self.context.journal.records, self.catalog.resources
        why = {
            key: "a target waits for it, and it does not exist yet"
            for key in missing
            if key not in records and resources[key].record.type != "hooks"
        }
        # Pods that restart before the change would not restart after it.
        watched = {node for step in steps if step.resource for node in step.resource.options.restart_on}
        for key in self.untargeted.intersection(key for node in watched for key in self.catalog.keys_under(node)):
            if key in records and records[key].type == "object":
                vault = self.context.clusters[key.cluster].vault
                if not vault.is_new and records[key].desired != of_desired(vault, resources[key].body, records[key]):
                    why[key] = "it has changed, and a target restarts on it"
        return [KubewrightError(why[key], subject=key, remedy="Add it to --target.") for key in sorted(why)]

    def _unmet(self) -> list[KubewrightError]:
        """Kinds, namespaces and dependencies that nothing is left to bring."""
        catalog, context = self.catalog, self.context
        coming = {name for _, name in deferrals.known_keys(catalog)}
        if any(catalog.tree.nodes[node].type in COMPONENTS for node in catalog.waiting):
            return []
        errors = [
            unknown_kind(draft, draft.child.source)
            for drafts in catalog.drafts.values()
            for draft in drafts
            if not draft.needs and not any(name[:2] == CRD for name in coming)
        ]
        for key, resource in context.missing_namespaces.items():
            declared = key in catalog.resources.keys() - self.untargeted or (*key.group_kind, key.name) in coming
            if not (declared or key.name == context.stack.namespace or catalog.unsettled(resource.options.depends_on)):
                remedy = f"Add a Namespace {key.name} to the program, or create it first."
                message = f"its namespace {key.name} does not exist"
                errors.append(KubewrightError(message, remedy=remedy, subject=resource.key, source=resource.source))
        for resource in catalog.resources.values():
            for key in resource.waits_for:
                if key not in catalog.resources and (*key.group_kind, key.name) not in coming:
                    remedy_or_none = did_you_mean(str(key), map(str, catalog.resources))
                    message = f"it depends on {key}, which is not in the stack"
                    errors.append(
                        KubewrightError(message, remedy=remedy_or_none, subject=resource.key, source=resource.source)
                    )
        return errors
