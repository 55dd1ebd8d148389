"""Answering what a program reads and invokes. None of it becomes a resource of the stack."""

from dataclasses import replace

from kubewright.contracts.dialogue import Engine
from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.nodes import Node
from kubewright.graph.values import Ref
from kubewright.hosts.pulumi import inputs, values
from kubewright.hosts.pulumi.context import ProgramContext
from kubewright.hosts.pulumi.invokes import objects_from
from kubewright.hosts.pulumi.messages import TYPES, Message
from kubewright.hosts.pulumi.names import Names
from kubewright.hosts.pulumi.resources import RegisteredResource, ResourceTable
from kubewright.hosts.yaml.inputs import read_inputs
from kubewright.hosts.yaml.pulumi import reference_inputs


class Queries:
    def __init__(self, engine: Engine, context: ProgramContext, names: Names, resources: ResourceTable) -> None:
        self._engine, self._context, self._names, self._resources = engine, context, names, resources

    async def read(self, request: Message) -> Message:
        resources, parent = self._resources, self._resources.parent(request.parent)
        entry = RegisteredResource([self._names.urn(parent.urn, request.type, request.name)], id=request.id)
        resources.entries[entry.urn] = entry
        source = self._context.source_of(request) or Source("the program")
        decoder = resources.decoder(request.depends_on)
        wanted = decoder.unknown if request.id in ("", values.UNKNOWN) else request.id
        options = replace(resources.provider(request.provider).options, depends_on=resources.nodes(request.depends_on))
        node = Node("read", request.name, {}, options, parent.group, source)
        if request.type == "pulumi:pulumi:StackReference":
            given = reference_inputs({"name": wanted}, "", self._context.project.name, source)
            entry.node = self._engine.declare(replace(node, type="stackReference", inputs=given))
            outputs = {name: Ref(entry.node, (name,)) for name in ("outputs", "secretOutputNames")}
            entry.state = await self._engine.evaluate(entry.node, outputs) | {"name": wanted}
        else:
            token = inputs.token_for(request.type, decoder.properties(request.properties))
            if token.type != "object":
                raise KubewrightError(f"a {request.type} cannot be read", remedy="Read one of its objects instead.")
            given = read_inputs({"apiVersion": token.api_version, "kind": token.kind}, wanted, source)
            entry.node = self._engine.declare(replace(node, inputs=given))
            if found := await self._engine.objects(entry.node):
                entry.take(found[0])
        return TYPES["WasRead"](urn=entry.urn, properties=values.encode(entry.state, partial=False))

    async def invoke(self, request: Message) -> Message:
        arguments = values.revealed(self._resources.decoder(()).properties(request.arguments))
        if request.token == "pulumi:pulumi:getResource":
            return self._resource(arguments["urn"])
        options = self._resources.provider(request.provider).options
        objects = await objects_from(request.token, arguments, options, self._engine)
        return TYPES["Invoked"](result=values.encode({"result": objects or []}))

    def _resource(self, urn: str) -> Message:
        if (entry := self._resources.entries.get(urn)) is None:
            raise KubewrightError(f"the program has no resource {urn}")
        answer = TYPES["Invoked"](result=values.encode({"urn": entry.urn, "id": entry.id}))
        answer.result.fields["state"].struct_value.CopyFrom(entry.encoded_state())
        return answer
