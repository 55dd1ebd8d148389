"""Answering the resources that a program registers."""

from kubewright.contracts.dialogue import Engine
from kubewright.graph.nodes import Node, Options
from kubewright.graph.values import Value
from kubewright.hosts.pulumi import inputs
from kubewright.hosts.pulumi.context import ProgramContext
from kubewright.hosts.pulumi.declarations import PROVIDER_ID, Declarations
from kubewright.hosts.pulumi.messages import TYPES, Message
from kubewright.hosts.pulumi.names import STACK, Names
from kubewright.hosts.pulumi.queries import Queries
from kubewright.hosts.pulumi.resources import ProviderSettings, RegisteredResource, ResourceTable
from kubewright.hosts.pulumi.transforms import Callbacks

_OPTIONS = [field.name for field in TYPES["ResourceOptions"].DESCRIPTOR.fields]


class Monitor:
    def __init__(self, engine: Engine, context: ProgramContext) -> None:
        self._engine, self._context = engine, context
        self._names = Names(context.project.name, context.project.stack, context.pins, engine)
        self._resources = ResourceTable(ProviderSettings.of(context.default_provider), context.store_asset)
        self.queries = Queries(engine, context, self._names, self._resources)
        self.callbacks = Callbacks(has_cluster=engine.has_cluster)
        self._declarations = Declarations(engine, context, self._names, self._resources, self.callbacks)
        self.root = ""
        """The URN of the stack itself."""
        self.exports: dict[str, Value] | None = None
        """Set when the program has come to its end."""

    async def register(self, request: Message) -> Message:
        parent = self._resources.parent(request.parent)
        transforms = [*request.transforms, *parent.transforms]
        resource = _as_transform_request(request)
        if request.type != STACK:
            await self.callbacks.apply([*transforms, *self.callbacks.stack_transforms], resource)
        given = resource.options
        entry = RegisteredResource(
            self._names.known_as(parent.known_as, request.type, request.name, given.aliases),
            group=parent.group,
            transforms=transforms,
            protect=given.protect if given.HasField("protect") else parent.protect,
            retain=given.retain_on_delete if given.HasField("retain_on_delete") else parent.retain,
            takes_partial_values=request.supports_partial_values,
        )
        self._resources.add(entry)
        source = self._context.source_of(request)
        if request.type == STACK:
            self.root = entry.urn
        elif not (request.custom or request.remote):  # A component of the program's own.
            options = Options(depends_on=self._resources.nodes(given.depends_on))
            class_name = request.type.rpartition(":")[2]
            group = Node("group", request.name, {}, options, entry.group, source, class_name)
            entry.group = self._engine.declare(group)
        elif request.type == "pulumi:providers:random":
            entry.id = PROVIDER_ID
        else:
            properties = self._resources.decoder(given.depends_on).properties(resource.properties)
            token = inputs.token_for(request.type, properties)
            options = self._resources.options(given, entry, properties)
            node = Node(token.type, request.name, properties, options, entry.group, source)
            await self._declarations.declare(entry, token, node, given)
        return TYPES["Registered"](urn=entry.urn, id=entry.id, object=entry.encoded_state())

    async def register_outputs(self, request: Message) -> Message:
        outputs = self._resources.decoder(()).properties(request.outputs)
        if request.urn == self.root:
            self.exports = outputs
        elif entry := self._resources.entries.get(request.urn):
            entry.state = outputs
        return TYPES["Empty"]()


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
