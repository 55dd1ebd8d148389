"""Answering the resources that a program registers."""

from collections.abc import Iterable
from dataclasses import replace

from kubewright.contracts.dialogue import Desk
from kubewright.graph.errors import Source
from kubewright.graph.nodes import Node, Options
from kubewright.graph.values import Secret, Unknown, Value
from kubewright.hosts.pulumi import inputs, values
from kubewright.hosts.pulumi.messages import TYPES, Message
from kubewright.hosts.pulumi.names import STACK, Names, child_name, handle_of, pinned, token_of
from kubewright.hosts.pulumi.queries import Queries
from kubewright.hosts.pulumi.registry import Entry, Registry, provider_options
from kubewright.hosts.pulumi.surroundings import Surroundings
from kubewright.hosts.pulumi.transforms import Callbacks
from kubewright.hosts.yaml.pulumi import RANDOM_INPUTS, ignored_inputs, password_inputs, random_output
from kubewright.hosts.yaml.tokens import Token

_OPTIONS = [field.name for field in TYPES["ResourceOptions"].DESCRIPTOR.fields]
_PROVIDER_ID = "provider"
_RANDOM_RESULTS = {
    "RandomId": ("hex", "dec", "b64Std", "b64Url"),
    "RandomString": ("result",),
    "RandomPassword": ("result", "bcryptHash"),
}


class Monitor:
    def __init__(self, desk: Desk, surroundings: Surroundings) -> None:
        self._desk, self._surroundings = desk, surroundings
        self._names = Names(surroundings.project.name, surroundings.project.stack, surroundings.pins, desk)
        self._registry = Registry(provider_options(surroundings.default_provider))
        self.queries = Queries(desk, surroundings, self._names, self._registry)
        self.callbacks = Callbacks()
        self.stack_transforms: list[Message] = []
        self.root = ""
        self.exports: dict[str, Value] | None = None
        """Set when the program has come to its end."""

    async def register(self, request: Message) -> Message:
        parent = self._registry.parent(request.parent)
        transforms = [*request.transforms, *parent.transforms]
        resource = _as_transform_request(request)
        if callbacks := [*transforms, *self.stack_transforms] if request.type != STACK else []:
            await self.callbacks.apply(callbacks, resource)
        given = resource.options
        entry = self._registry.add(
            Entry(
                self._names.known_as(parent.known_as, request.type, request.name, given.aliases),
                group=parent.group,
                transforms=transforms,
                protect=given.protect if given.HasField("protect") else parent.protect,
                retain=given.retain_on_delete if given.HasField("retain_on_delete") else parent.retain,
                takes_partial_values=request.supports_partial_values,
            )
        )
        source = self._surroundings.source_of(request)
        if request.type == STACK:
            self.root = entry.urn
        elif not (request.custom or request.remote):
            options = Options(depends_on=self._registry.nodes(given.depends_on))
            class_name = request.type.rpartition(":")[2]
            entry.group = self._desk.declare(Node("group", request.name, {}, options, entry.group, source, class_name))
        elif request.type == "pulumi:providers:random":
            entry.id = _PROVIDER_ID
        else:
            properties = self._decoder(given.depends_on).properties(resource.properties)
            token = inputs.token_for(request.type, properties)
            options = self._registry.options(given, entry, properties)
            await self._declare(
                entry, token, Node(token.type, request.name, properties, options, entry.group, source), given
            )
        state = values.encode(entry.state, partial=entry.takes_partial_values)
        return TYPES["Registered"](urn=entry.urn, id=entry.id, object=state)

    async def _declare(self, entry: Entry, token: Token, node: Node, given: Message) -> None:
        """`node` has the resource's properties in the place of its inputs."""
        if node.type == "cluster":
            cluster = self._desk.declare(
                replace(node, inputs=inputs.provider_inputs(node.inputs, node.source), options=Options())
            )
            entry.for_its_users, entry.state = replace(provider_options(node.inputs), cluster=cluster), node.inputs
            entry.id = _PROVIDER_ID
        elif token.pulumi_type in RANDOM_INPUTS:
            await self._declare_random(entry, str(token.pulumi_type), node, given.import_id)
        elif node.type in ("object", "patch", "release"):
            await self._declare_single(entry, token, node, given)
        else:
            await self._declare_component(entry, node)

    async def _declare_single(self, entry: Entry, token: Token, node: Node, given: Message) -> None:
        def choose_name(stem: str | None) -> str:
            node.handle = handle_of(entry.urn)
            name = given.import_id.rpartition("/")[2] or self._names.choose(entry.known_as, stem or f"{node.name}-")
            if token.api_version == "v1" and token.kind in ("ConfigMap", "Secret"):
                entry.rolling_name = name
            return name

        secret = set(given.additional_secret_outputs) - {"apiVersion", "kind", "metadata"}
        properties = {name: Secret(value) if name in secret else value for name, value in node.inputs.items()}
        if node.type == "release":
            node.inputs = inputs.component_inputs(properties)
            node.inputs["name"] = values.revealed(properties.get("name")) or choose_name(None)
            node.options = replace(node.options, ignore_changes=(), replace_on_changes=())
        else:
            node.inputs = inputs.manifest_of(token, properties, choose_name)
        entry.node = self._desk.declare(node)
        if found := await self._desk.objects(entry.node):
            entry.take(found[0])
            entry.state |= {name: Secret(entry.state[name]) for name in secret & entry.state.keys()}

    async def _declare_component(self, entry: Entry, node: Node) -> None:
        prefix = values.revealed(node.inputs.pop("resourcePrefix", node.name))
        node.inputs = inputs.component_inputs(node.inputs)
        if node.type == "directory":
            node.inputs |= inputs.KUSTOMIZE_AS_IN_PULUMI
        if callbacks := [*entry.transforms, *self.stack_transforms]:
            manifests = await self._desk.render(node) or []
            transform = await self.callbacks.for_children(callbacks, manifests, entry.urn, prefix, self._decoder(()))
            node.options = replace(node.options, transforms=(transform,))
        entry.node = self._desk.declare(node)
        if (found := await self._desk.objects(entry.node)) is None:
            entry.state = {"resources": Unknown()}
            return
        children = []
        for seen in found:
            type, name = token_of(seen.value["apiVersion"], seen.key.kind), child_name(prefix, *seen.key[2:4])
            child = replace(entry, known_as=[self._names.urn(entry.urn, type, name)])
            child.take(seen)
            self._registry.entries[child.urn] = child
            children.append(values.reference(child.urn, child.id))
        entry.state = {"resources": children}

    async def _declare_random(self, entry: Entry, kind: str, node: Node, imported: str) -> None:
        properties, pins, source = node.inputs, self._surroundings.pins, node.source or Source("the program")
        initial: Value = imported or pinned(pins.values, entry.known_as)
        if (setting := pinned(pins.secrets, entry.known_as)) and not self._names.recorded(entry.known_as):
            initial = Secret(self._surroundings.read_secret(setting))
        entry.node = self._desk.declare(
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
        names = ("id", *RANDOM_INPUTS[kind], *_RANDOM_RESULTS[kind])
        outputs = {name: random_output(kind, entry.node, properties, (name,)) for name in names}
        entry.state = await self._desk.evaluate(entry.node, outputs)
        entry.id = known if isinstance(known := values.revealed(entry.state.pop("id")), str) else ""

    async def register_outputs(self, request: Message) -> Message:
        outputs = self._decoder(()).properties(request.outputs)
        if request.urn == self.root:
            self.exports = outputs
        elif entry := self._registry.entries.get(request.urn):
            entry.state = outputs
        return TYPES["Empty"]()

    def _decoder(self, depends_on: Iterable[str]) -> values.Decoder:
        return self._registry.decoder(depends_on, self._surroundings.store)


def _as_transform_request(request: Message) -> Message:
    """Transforms get, and return, a resource in this form."""
    resource = TYPES["Transform"](
        type=request.type,
        name=request.name,
        custom=request.custom,
        parent=request.parent,
        properties=request.object,
        options={field.name: value for field, value in request.ListFields() if field.name in _OPTIONS},
    )
    for urn in request.alias_urns:
        resource.options.aliases.add(urn=urn)
    return resource
