"""Turning nodes into resources, as far as what they refer to is known."""

from collections.abc import Awaitable
from pathlib import Path

from kubewright import components
from kubewright.components.base import Child, Request
from kubewright.engine import drafts, gke, references
from kubewright.engine.catalog import Catalog
from kubewright.engine.drafts import Draft, Placement
from kubewright.engine.evaluation import Evaluated, Need
from kubewright.engine.identifying import Identifier
from kubewright.engine.placing import Placer
from kubewright.engine.transforming import transform, transform_hooks
from kubewright.engine.tree import Program
from kubewright.graph.errors import KubewrightError, raise_all
from kubewright.graph.identity import Key
from kubewright.graph.kinds import SECRET
from kubewright.graph.nodes import Options, inherit
from kubewright.graph.secrets import Redactor, Shape, secret_texts, shape_of
from kubewright.graph.values import Manifest
from kubewright.providers.base import Resource
from kubewright.providers.context import Context, gather_all
from kubewright.state.document import Record

_SLOW = (*components.MODULES, "read")


class Expansion:
    def __init__(
        self, program: Program, directory: Path, namespace: str, secrets: Redactor, context: Context | None
    ) -> None:
        """With no context there is no cluster, and what only a cluster knows stays unknown."""
        self.catalog = Catalog(program, secrets, *((context.desired, context.steps) if context else ({}, {})))
        self.identifier = Identifier(self.catalog)
        self._tree = self.catalog.tree
        self._directory, self._secrets, self._context = directory, secrets, context
        self._placer = Placer(self.catalog, namespace, context)
        self.tolerant = False
        """Whether an object is yielded even while some of its values are unknown."""

    async def advance(self) -> list[Resource]:
        """The resources that have become known."""
        catalog, known = self.catalog, len(self.catalog.resources)
        while True:
            before = len(catalog.waiting), len(catalog.resources)
            errors: list[KubewrightError] = []
            slow: list[Awaitable[None]] = []
            for index in list(catalog.waiting):
                if self._tree.nodes[index].type in _SLOW:
                    slow.append(self._try(index, errors))
                else:
                    await self._try(index, errors)
                    self.identifier.identify([index], errors)
            await gather_all(slow)
            self.identifier.identify(sorted(catalog.drafts), errors)
            raise_all(errors)
            if before == (len(catalog.waiting), len(catalog.resources)):
                new = list(catalog.resources.values())[known:]
                self._secrets.learn([one.body for one in new if one.record.type in ("object", "patch")])
                return new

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
        node, options = self._tree.nodes[index], self._tree.options[index]
        if node.type in gke.TYPES:
            return self._declare_gke(index)
        inputs = self.catalog.evaluate(node.inputs)
        if node.type == "child" and node.parent is not None:
            options = self._tree.options[node.parent]
        placement = await self._placer.place(options.cluster)
        if isinstance(placement, list):
            return inputs.needs + placement
        if inputs.needs and not (self.tolerant and node.type == "object"):
            return inputs.needs
        match node.type:
            case "object" | "patch":
                child = Child(drafts.named(inputs.value, node.name), node.source, type=node.type)
                secret = {shape_of(inputs.value, path) for path in inputs.secret}
                return self._draft(index, [child], placement, secret, inputs.reads)
            case "child" if node.parent is not None and self._tree.nodes[node.parent].type == "release":
                return self.catalog.unsettled((node.parent,)) or await self._read_released(
                    index, inputs.value, placement
                )
            case "child":
                return self.catalog.look_up(index, inputs.value, placement.namespace)
            case "read":
                return self.catalog.unsettled(options.depends_on) or await self._read(index, inputs.value, placement)
            case "release":
                return self._declare(index, inputs, placement)
        # A chart may ask which APIs there are, so what it depends on yields its CRDs first.
        if node.type == "chart" and (needs := [n for one in options.depends_on for n in self.catalog.unfinished(one)]):
            return needs
        # A Release's CRDs show only once Helm has installed it.
        releases = tuple(one for one in options.depends_on if self._tree.nodes[one].type == "release")
        if node.type == "chart" and (needs := self.catalog.unsettled(releases)):
            return needs
        origin = self._tree.origins[index]
        request = Request(node.name, inputs.value, origin, self._directory, placement.namespace, self._secrets)
        request.cluster, request.context = placement.cluster, self._context
        children = await components.expand(node.type, request)
        for child in children:
            child.source = child.source or node.source
        return self._draft(index, children, placement, set(), inputs.reads)

    def _draft(
        self, index: int, children: list[Child], placement: Placement, secret: set[Shape], reads: set[Key]
    ) -> list[Need]:
        node, inherited = self._tree.nodes[index], self._tree.options[index]
        made = []
        for child in children:
            draft = Draft(child, index, placement, inherit(inherited, child.options), set(secret), reads)
            if inherited.transforms and child.type == "object":
                # A transform sees, and may change, the options that the object itself was given.
                above = Options() if node.parent is None else self._tree.options[node.parent]
                above, own = (above, node.options) if node.type == "object" else (inherited, child.options)
                if (needs := transform(self.catalog, draft, above, own, self.tolerant)) is None:
                    continue
                if needs and not self.tolerant:
                    return needs
            elif (
                inherited.transforms
                and child.type == "hooks"
                and (needs := transform_hooks(self.catalog, draft, inherited, self.tolerant))
            ):
                return needs
            made.append(draft)
        if made:
            self.catalog.drafts[index] = made
        return []

    def _declare_gke(self, index: int) -> list[Need]:
        """A pool is planned after its cluster, and written after it."""
        node, home = self._tree.nodes[index], None
        given = node.inputs
        if node.type == gke.POOL and (cluster := gke.home_of(self._tree.nodes, node)) is not None:
            if (home := self.catalog.step_of(cluster)) is None:
                return [Need(cluster)]
            from kubewright.providers.gke.names import full_name

            given = given | {"cluster": full_name(home.key)}
        inputs = self.catalog.evaluate(given)
        needs = inputs.needs or self._declare(index, inputs, None)
        if home and not needs:
            self.catalog.resources[self.catalog.keys[index][0]].waits_for = (home.key,)
        return needs

    def _declare(self, index: int, inputs: Evaluated, placement: Placement | None) -> list[Need]:
        """A resource whose inputs are no manifest, and which only its provider can identify."""
        node, options = self._tree.nodes[index], self._tree.options[index]
        if self._context is None:
            return [Need(index)]
        body = inputs.value | {"name": inputs.value.get("name") or node.name}
        if placement:
            body["namespace"] = body.get("namespace") or placement.namespace
        cluster = placement.cluster if placement else None
        key, api_version = self._context.provider(node.type).identify(node.name, body, cluster)
        secret = {shape_of(body, path) for path in inputs.secret}
        child = Child(body, node.source, type=node.type)
        resource = drafts.resource_of(key, api_version, child, index, self._tree.origins[index], options, secret)
        resource.record.after = tuple(sorted(inputs.reads))
        self.catalog.add(resource)
        return []

    async def _read(self, index: int, inputs: Manifest, placement: Placement) -> list[Need]:
        node, cluster = self._tree.nodes[index], placement.cluster
        if cluster is None:
            return [Need(index)]
        draft = Draft(Child(drafts.named(inputs, node.name)), index, placement, Options(), set(), set())
        if (api := cluster.discovery.find(inputs["apiVersion"], inputs["kind"])) is None:
            raise drafts.unknown_kind(draft, node.source)
        key = draft.key(api.namespaced)
        if (live := await cluster.client.get(api, key.namespace, key.name)) is None:
            raise KubewrightError("it does not exist", subject=key, remedy="Create it first, or depend on what does.")
        if key.group_kind == SECRET:
            self._secrets.add(secret_texts(live))
        self.catalog.read[index] = references.take(
            Record(key, api.api_version), references.without_bookkeeping(live), ()
        )
        return []

    async def _read_released(self, index: int, wanted: Manifest, placement: Placement) -> list[Need]:
        """A Release's objects are Helm's, so one that is looked up is read from the cluster."""
        keys = self.catalog.keys[index] = self.catalog.keys[self._tree.nodes[index].parent or 0]
        namespace, _, name = wanted["name"].rpartition("/")
        metadata = {"name": name, "namespace": namespace or keys[0].namespace}
        return await self._read(index, wanted | {"metadata": metadata}, placement)
