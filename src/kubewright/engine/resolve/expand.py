"""Turning nodes into resources, as far as what they refer to is known."""

from collections.abc import Awaitable
from pathlib import Path

from kubewright.contracts.component import Child, Contents, Request
from kubewright.contracts.registry import Registry
from kubewright.contracts.steps import Resource
from kubewright.contracts.view import PlanView, Progress, Session
from kubewright.engine.resolve import drafts, generated, references
from kubewright.engine.resolve.catalog import Catalog
from kubewright.engine.resolve.drafts import Draft, Placement
from kubewright.engine.resolve.evaluate import Evaluated, Need
from kubewright.engine.resolve.identify import Identifier
from kubewright.engine.resolve.placement import Placer
from kubewright.engine.resolve.transforms import transform, transform_embedded
from kubewright.engine.resolve.tree import Program
from kubewright.graph.errors import KubewrightError, raise_all
from kubewright.graph.identity import Key
from kubewright.graph.kinds import SECRET
from kubewright.graph.nodes import NO_OPTIONS, Node, inherit
from kubewright.graph.secrets import Redactor, Shape, secret_texts, shape_of
from kubewright.graph.values import Manifest
from kubewright.state.document import Origin, Record
from kubewright.tools.tasks import gather_all

_NO_CLUSTER = Placement(None, "", "")


class Expansion:
    def __init__(
        self,
        program: Program,
        registry: Registry,
        directory: Path,
        namespace: str,
        secrets: Redactor,
        session: Session | None = None,
    ) -> None:
        """With no session there is no cluster, and what only a cluster knows stays unknown."""
        self.catalog = Catalog(program, registry, secrets, Progress(has_cluster=session is not None))
        self.identifier = Identifier(self.catalog)
        self.allows_unknown = False
        """Whether an object is yielded even while some of its values are unknown."""
        self._tree, self._registry, self._directory, self._secrets = self.catalog.tree, registry, directory, secrets
        self._session = session
        self._view = PlanView(session, self.catalog.progress) if session else None
        self._placer, self._snapshot = Placer(self.catalog, namespace, session), program.snapshot

    async def advance(self) -> list[Resource]:
        """Return the resources that have become known."""
        catalog, known = self.catalog, len(self.catalog.resources)
        if self._snapshot and self._view and catalog.waiting:
            from kubewright.engine.resolve.replay import replay

            await replay(self._snapshot, catalog, self._view)
        while True:
            before = self._milestones()
            errors: list[KubewrightError] = []
            concurrent: list[Awaitable[None]] = []
            for index in list(catalog.waiting):
                if catalog.is_component(index) or self._tree.nodes[index].type in ("read", "stackReference"):
                    concurrent.append(self._try(index, errors))
                else:
                    await self._try(index, errors)
                    self.identifier.identify([index], errors)
            await gather_all(concurrent)
            self.identifier.identify(sorted(catalog.drafts), errors)
            raise_all(errors)
            if before == self._milestones():
                new = list(catalog.resources.values())[known:]
                self._secrets.learn([found.body for found in new if self._registry.takes_manifest(found.record.type)])
                return new

    def _milestones(self) -> tuple[int, ...]:
        """Where these have moved, something that waited may be known now."""
        catalog = self.catalog
        return len(catalog.waiting), len(catalog.resources), len(catalog.supplies.waiting) if catalog.supplies else 0

    async def _try(self, index: int, errors: list[KubewrightError]) -> None:
        node = self._tree.nodes[index]
        try:
            if needs := await self._expand(index):
                self.catalog.waiting[index] = needs
            else:
                del self.catalog.waiting[index]
        except KubewrightError as error:
            # The files of the command line are a component too, but not one that the user wrote.
            error = error.about(self._tree.name(index), node.source) if node.source else error
            if str(error) not in map(str, errors):
                errors.append(error)

    async def _expand(self, index: int) -> list[Need]:
        """Yield what the node stands for, or return what it waits for."""
        node, options, registry = self._tree.nodes[index], self._tree.options[index], self._registry
        if registry.cloud_of(node.type):
            return self._declare_in_cloud(index)
        inputs = self.catalog.evaluate(node.inputs)
        if node.type == "child" and node.parent is not None:
            options = self._tree.options[node.parent]
        if node.type == "stackReference":
            return inputs.needs or await self._refer_to_stack(index, inputs.value)
        placement = await self._placer.place(options.cluster)
        if isinstance(placement, list):
            return inputs.needs + placement
        if self.catalog.supplies and self.catalog.supplies.stand_for(self.catalog, index, inputs, placement.namespace):
            return []
        if inputs.needs and not (self.allows_unknown and node.type == "object"):
            return inputs.needs
        if registry.takes_manifest(node.type):
            child = Child(drafts.with_name(inputs.value, node.name), node.source, type=node.type)
            secret = {shape_of(inputs.value, path) for path in inputs.secret}
            return self._draft(index, [child], placement, secret, inputs.reads)
        if node.type == "child":
            return await self._look_up(index, inputs.value, placement)
        if node.type == "read":
            return self.catalog.unsettled(options.depends_on) or await self._read(index, inputs.value, placement)
        if registry.is_generated(node.type):
            return self._generate(index, inputs, placement)
        if node.type in registry.resources:
            return self._declare(index, inputs, placement)
        return self._missing_apis(index) or await self._expand_component(index, inputs, placement)

    def _missing_apis(self, index: int) -> list[Need]:
        """What a component that asks which APIs there are must wait for: its dependencies' CRDs."""
        if not self._registry.components[self._tree.nodes[index].type].reads_apis:
            return []
        depends_on = self._tree.options[index].depends_on
        unexpanded = [need for node in depends_on for need in self.catalog.unfinished(node)]
        # The CRDs of a resource that installs objects by itself show only once it is applied.
        return unexpanded or self.catalog.unsettled(tuple(filter(self._installs_objects, depends_on)))

    def _installs_objects(self, index: int) -> bool:
        return self._registry.installs_objects(self._tree.nodes[index].type)

    async def contents_of(self, node: Node) -> list[Child] | None:
        """What a component would yield that is no part of the program. None while something of it is unknown."""
        inputs, placement = self.catalog.evaluate(node.inputs), await self._placer.place(node.options.cluster)
        if inputs.needs or isinstance(placement, list):
            return None
        return (await self._contents(node, (), inputs, placement)).children

    async def _contents(self, node: Node, origin: Origin, inputs: Evaluated, placement: Placement) -> Contents:
        request = Request(
            node.name,
            inputs.value,
            origin,
            self._directory,
            placement.namespace,
            self._secrets,
            placement.cluster,
            self._view,
            frozenset(shape_of(inputs.value, path) for path in inputs.secret),
        )
        return await self._registry.components[node.type].expand(request)

    async def _expand_component(self, index: int, inputs: Evaluated, placement: Placement) -> list[Need]:
        node = self._tree.nodes[index]
        contents = await self._contents(node, self._tree.origins[index], inputs, placement)
        self.catalog.unmatched_patterns[index] = contents.unmatched_patterns
        for child in contents.children:
            child.source = child.source or node.source
        return self._draft(index, contents.children, placement, set(), inputs.reads)

    def _draft(
        self, index: int, children: list[Child], placement: Placement, secret: set[Shape], reads: set[Key]
    ) -> list[Need]:
        node, inherited = self._tree.nodes[index], self._tree.options[index]
        made = []
        for child in children:
            draft = Draft(child, index, placement, inherit(inherited, child.options), {*secret, *child.secret}, reads)
            needs: list[Need] | None = []
            if inherited.transforms and child.type == "object":
                # A transform sees, and may change, the options that the object itself was given.
                parents = NO_OPTIONS if node.parent is None else self._tree.options[node.parent]
                above, own = (parents, node.options) if node.type == "object" else (inherited, child.options)
                needs = transform(self.catalog, draft, above, own, self.allows_unknown)
            elif inherited.transforms and child.embedded:
                needs = transform_embedded(self.catalog, draft, child.embedded, inherited, self.allows_unknown)
            if needs:
                return needs
            if needs is not None:
                made.append(draft)
        if made:
            self.catalog.drafts[index] = made
        return []

    def _declare_in_cloud(self, index: int) -> list[Need]:
        """A resource that belongs to a cluster of the program, such as a pool, is planned and written after it."""
        node, cloud = self._tree.nodes[index], self._registry.cloud_of(self._tree.nodes[index].type)
        assert cloud
        given, cluster = node.inputs, None
        if (cluster_node := cloud.cluster_node(self._tree.nodes, node)) is not None:
            if (cluster := self.catalog.planned_key(cluster_node)) is None:
                return [Need(cluster_node)]
            given = cloud.in_cluster(given, cluster)
        inputs = self.catalog.evaluate(given)
        return inputs.needs or self._declare(index, inputs, _NO_CLUSTER, (cluster,) if cluster else ())

    def _declare(
        self, index: int, inputs: Evaluated, placement: Placement, waits_for: tuple[Key, ...] = ()
    ) -> list[Need]:
        """Yield a resource whose inputs are no manifest, and which only its provider can identify."""
        node, options = self._tree.nodes[index], self._tree.options[index]
        if self._view is None:
            return [Need(index)]
        body = inputs.value | {"name": inputs.value.get("name") or node.name}
        if placement.cluster:
            body["namespace"] = body.get("namespace") or placement.namespace
        key, api_version = self._registry.resources[node.type].load().identify(node.name, body, placement.name)
        secret = {shape_of(body, path) for path in inputs.secret}
        draft = Draft(Child(body, node.source, type=node.type), index, placement, options, secret, inputs.reads)
        self.catalog.add(
            drafts.resource_of(key, api_version, draft, self._tree, is_manifest=False, waits_for=waits_for)
        )
        return []

    def _generate(self, index: int, inputs: Evaluated, placement: Placement) -> list[Need]:
        node, options = self._tree.nodes[index], self._tree.options[index]
        generator = self._registry.generator(node.type)
        if self._view is None:
            generator.stand_in(node.name, inputs.value)  # This checks the inputs.
            return [Need(index)]
        key, api_version = generator.identify(node.name, inputs.value, placement.name)
        secret = {shape_of(inputs.value, path) for path in inputs.secret}
        draft = Draft(Child(inputs.value, node.source, type=node.type), index, placement, options, secret, set())
        declared = drafts.resource_of(key, api_version, draft, self._tree, is_manifest=False)
        self.catalog.add(generated.with_value(generator, declared, self._view))
        return []

    async def _refer_to_stack(self, index: int, inputs: Manifest) -> list[Need]:
        from kubewright.engine.resolve import other_stacks

        node, options, catalog = self._tree.nodes[index], self._tree.options[index], self.catalog
        if self._session is None:
            if not (catalog.supplies and (supplied := catalog.supplies.other_stack(node.name, inputs))):
                return [Need(index)]
            catalog.other_stacks[index] = supplied
            return []
        reference = other_stacks.Reference.of(node.name, inputs, self._session.journal.stack.stack)
        # Where the other stack is has nothing to do with where the enclosing component deploys.
        visit = catalog.unsettled(options.depends_on) or self._placer.visitor(self._session, node.options.cluster)
        if isinstance(visit, list):
            return visit
        catalog.other_stacks[index] = await other_stacks.read(self._session, reference, visit)
        return []

    async def _look_up(self, index: int, wanted: Manifest, placement: Placement) -> list[Need]:
        """An object that a resource installs by itself is no resource of ours, so it is read from the cluster."""
        parent = self._tree.nodes[index].parent
        if parent is None or not self._installs_objects(parent):
            return self.catalog.look_up(index, wanted, placement.namespace)
        if needs := self.catalog.unsettled((parent,)):
            return needs
        keys = self.catalog.keys[index] = self.catalog.keys[parent]
        namespace, _, name = wanted["name"].rpartition("/")
        metadata = {"name": name, "namespace": namespace or keys[0].namespace}
        return await self._read(index, wanted | {"metadata": metadata}, placement)

    async def _read(self, index: int, inputs: Manifest, placement: Placement) -> list[Need]:
        node, cluster = self._tree.nodes[index], placement.cluster
        if cluster is None:
            return [Need(index)]
        draft = Draft(Child(drafts.with_name(inputs, node.name)), index, placement, NO_OPTIONS, set(), set())
        if (api := cluster.discovery.find(inputs["apiVersion"], inputs["kind"])) is None:
            raise drafts.unknown_kind(draft, node.source)
        key = draft.key(api.namespaced)
        if (live := await cluster.client.get(api, key.namespace, key.name)) is None:
            raise KubewrightError("it does not exist", subject=key, remedy="Create it first, or depend on what does.")
        if key.group_kind == SECRET:
            self._secrets.add(secret_texts(live))
        record = Record(key, api.api_version, secret=self._secret_fields_of(key))
        self.catalog.read[index] = references.take(record, references.without_bookkeeping(live), ())
        return []

    def _secret_fields_of(self, key: Key) -> tuple[Shape, ...]:
        """An object that is read may be one that the stack writes, as its own or through another resource."""
        records = [step.record for step in self.catalog.progress.steps.values()]
        records += self._view.records.values() if self._view else ()
        return tuple({shape for record in records for shape in record.secret_fields_of(key)})
