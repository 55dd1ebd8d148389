"""Declaring a registered resource to the engine, and keeping what the engine answers."""

from dataclasses import replace

from kubewright.contracts.dialogue import Engine
from kubewright.graph.errors import Source
from kubewright.graph.identity import Key, key_of
from kubewright.graph.nodes import Node, Options
from kubewright.graph.values import Manifest, Secret, Unknown, Value
from kubewright.hosts.pulumi import inputs, rendered, values
from kubewright.hosts.pulumi.context import ProgramContext
from kubewright.hosts.pulumi.invokes import in_namespace
from kubewright.hosts.pulumi.messages import Message
from kubewright.hosts.pulumi.names import Names, child_name, handle_of, identifier, pinned, token_of
from kubewright.hosts.pulumi.resources import ProviderSettings, RegisteredResource, ResourceTable
from kubewright.hosts.pulumi.transforms import Callbacks
from kubewright.hosts.yaml.pulumi import RANDOM_INPUTS, RANDOM_RESULTS, ignored_inputs, password_inputs, random_output
from kubewright.hosts.yaml.tokens import Token
from kubewright.tools.tasks import gather_all

PROVIDER_ID = "provider"


class Declarations:
    def __init__(
        self, engine: Engine, context: ProgramContext, names: Names, resources: ResourceTable, callbacks: Callbacks
    ) -> None:
        self._engine, self._context, self._names = engine, context, names
        self._resources, self._callbacks = resources, callbacks

    async def declare(self, entry: RegisteredResource, token: Token, node: Node, given: Message) -> None:
        """`node` has the resource's properties in the place of its inputs."""
        provider = self._resources.provider_of(given)
        # `kubewright render` prints every object, also those that `up` would write to files.
        is_rendered = provider.render_directory is not None and self._engine.has_cluster
        if node.type == "cluster":
            self._declare_provider(entry, node)
        elif token.pulumi_type in RANDOM_INPUTS:
            await self._declare_random(entry, str(token.pulumi_type), node, given.import_id)
        elif node.type not in ("object", "patch", "release"):
            await self._declare_component(entry, node, provider if is_rendered else None)
        elif not is_rendered:
            await self._declare_in_cluster(entry, self._with_inputs(entry, token, node, given), given)
        elif node.type == "release":
            raise rendered.release_cannot_be_rendered()
        else:
            node = self._with_inputs(entry, token, node, given)
            cited = self._resources.cited_configuration(given.depends_on, node.inputs)
            await self._declare_file(entry, node, provider, [found.state for found in cited])
            _mark_secret(entry, given)

    def _declare_provider(self, entry: RegisteredResource, node: Node) -> None:
        cluster = replace(node, inputs=inputs.provider_inputs(node.inputs, node.source), options=Options())
        entry.provider_settings = ProviderSettings.of(node.inputs, self._engine.declare(cluster))
        entry.id, entry.state = PROVIDER_ID, node.inputs

    def _with_inputs(self, entry: RegisteredResource, token: Token, node: Node, given: Message) -> Node:
        """The node of an object, a patch or a Release, with a name and with its secrets marked."""

        def choose_name(stem: str | None) -> str:
            node.handle = handle_of(entry.urn)
            name = given.import_id.rpartition("/")[2] or self._names.choose(entry.known_as, stem or f"{node.name}-")
            if token.api_version == "v1" and token.kind in ("ConfigMap", "Secret"):
                entry.rolling_name = name
            return name

        secret = _secret_outputs(given)
        properties = {name: Secret(value) if name in secret else value for name, value in node.inputs.items()}
        if node.type == "release":
            node.inputs = inputs.component_inputs(properties)
            node.inputs["name"] = values.revealed(properties.get("name")) or choose_name(None)
            node.options = replace(node.options, ignore_changes=(), replace_on_changes=())
        else:
            node.inputs = inputs.manifest_of(token, properties, choose_name)
        return node

    async def _declare_in_cluster(self, entry: RegisteredResource, node: Node, given: Message) -> None:
        entry.node = self._engine.declare(node)
        if found := await self._engine.objects(entry.node):
            entry.take(found[0])
            _mark_secret(entry, given)

    async def _declare_file(
        self, entry: RegisteredResource, node: Node, provider: ProviderSettings, cited: list[Manifest]
    ) -> None:
        """The file is all there is of the object, so the program is told what it holds."""
        manifest = node.inputs
        if isinstance(manifest["metadata"], dict):
            (manifest,) = in_namespace([manifest], provider.namespace)
        entry.node = self._engine.declare(rendered.file_node(node, provider.render_directory, manifest, cited))
        entry.state = rendered.with_data_secret(manifest)
        if await self._engine.objects(entry.node):
            key = key_of(manifest)
            entry.id = identifier(key.namespace, key.name)

    async def _declare_component(
        self, entry: RegisteredResource, node: Node, renderer: ProviderSettings | None
    ) -> None:
        """`renderer` is its provider, if that writes files."""
        prefix = values.revealed(node.inputs.pop("resourcePrefix", node.name))
        node.inputs = inputs.component_inputs(node.inputs)
        if node.type == "directory":
            node.inputs |= inputs.KUSTOMIZE_AS_IN_PULUMI
        callbacks = [*entry.transforms, *self._callbacks.stack_transforms]
        manifests = await self._engine.render(node) if callbacks or renderer else None
        if callbacks:
            decoder = self._resources.decoder(())
            transform = await self._callbacks.for_children(callbacks, manifests or [], entry.urn, prefix, decoder)
            node.options = replace(node.options, transforms=(transform,))

        def add_child(api_version: str, key: Key) -> RegisteredResource:
            urn = self._names.urn(entry.urn, token_of(api_version, key.kind), child_name(prefix, key))
            child = self._resources.entries[urn] = replace(entry, known_as=[urn])
            return child

        children: list[RegisteredResource] | None = None
        if renderer is None:
            entry.node = self._engine.declare(node)
            if (found := await self._engine.objects(entry.node)) is not None:
                children = [add_child(state.value["apiVersion"], state.key) for state in found]
                for child, state in zip(children, found, strict=True):
                    child.take(state)
        elif manifests is not None:
            objects = rendered.objects_of(node, manifests, renderer.namespace)
            children = [add_child(part.inputs["apiVersion"], key_of(part.inputs)) for part in objects]
            pairs = zip(children, objects, strict=True)
            await gather_all(self._declare_file(child, part, renderer, []) for child, part in pairs)
        references = [values.reference(child.urn, child.id) for child in children or ()]
        entry.state = {"resources": Unknown() if children is None else references}

    async def _declare_random(self, entry: RegisteredResource, kind: str, node: Node, imported: str) -> None:
        properties, pins, source = node.inputs, self._context.pins, node.source or Source("the program")
        initial: Value = imported or pinned(pins.values, entry.known_as)
        if (setting := pinned(pins.secrets, entry.known_as)) and not self._names.recorded(entry.known_as):
            initial = Secret(self._context.read_secret(setting))
        entry.node = self._engine.declare(
            replace(
                node,
                name=self._names.choose(entry.known_as, f"{node.name}-"),
                inputs=password_inputs(kind, properties, initial, source),
                options=Options(
                    protect=entry.protect, ignore_changes=ignored_inputs(kind, node.options.ignore_changes)
                ),
                handle=handle_of(entry.urn),
            )
        )
        names = ("id", *RANDOM_INPUTS[kind], *RANDOM_RESULTS[kind])
        outputs = {name: random_output(kind, entry.node, properties, (name,)) for name in names}
        entry.state = await self._engine.evaluate(entry.node, outputs)
        entry.id = known if isinstance(known := values.revealed(entry.state.pop("id")), str) else ""


def _secret_outputs(given: Message) -> set[str]:
    return set(given.additional_secret_outputs) - {"apiVersion", "kind", "metadata"}


def _mark_secret(entry: RegisteredResource, given: Message) -> None:
    entry.state = entry.state | {
        name: Secret(entry.state[name]) for name in _secret_outputs(given) & entry.state.keys()
    }
