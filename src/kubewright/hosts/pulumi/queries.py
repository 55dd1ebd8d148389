"""Answering what a program reads and invokes. None of it becomes a resource of the stack."""

from dataclasses import replace

from kubewright.contracts.dialogue import Desk
from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.nodes import Node
from kubewright.graph.values import Ref
from kubewright.hosts.pulumi import inputs, values
from kubewright.hosts.pulumi.invokes import objects_from
from kubewright.hosts.pulumi.messages import TYPES, Message
from kubewright.hosts.pulumi.names import Names
from kubewright.hosts.pulumi.registry import Entry, Registry
from kubewright.hosts.pulumi.surroundings import Surroundings
from kubewright.hosts.yaml.inputs import read_inputs
from kubewright.hosts.yaml.pulumi import reference_inputs


class Queries:
    def __init__(self, desk: Desk, surroundings: Surroundings, names: Names, registry: Registry) -> None:
        self._desk, self._surroundings, self._names, self._registry = desk, surroundings, names, registry

    async def read(self, request: Message) -> Message:
        registry, parent = self._registry, self._registry.parent(request.parent)
        entry = Entry([self._names.urn(parent.urn, request.type, request.name)], id=request.id)
        registry.entries[entry.urn] = entry
        source = self._surroundings.source_of(request) or Source("the program")
        decoder = registry.decoder(request.depends_on, self._surroundings.store)
        wanted = decoder.unknown if request.id in ("", values.UNKNOWN) else request.id
        options = replace(registry.placed(request.provider), depends_on=registry.nodes(request.depends_on))
        node = Node("read", request.name, {}, options, parent.group, source)
        if request.type == "pulumi:pulumi:StackReference":
            given = reference_inputs({"name": wanted}, "", self._surroundings.project.name, source)
            entry.node = self._desk.declare(replace(node, type="stackReference", inputs=given))
            outputs = {name: Ref(entry.node, (name,)) for name in ("outputs", "secretOutputNames")}
            entry.state = await self._desk.evaluate(entry.node, outputs) | {"name": wanted}
        else:
            token = inputs.token_for(request.type, decoder.properties(request.properties))
            if token.type != "object":
                raise KubewrightError(f"a {request.type} cannot be read", remedy="Read one of its objects instead.")
            given = read_inputs({"apiVersion": token.api_version, "kind": token.kind}, wanted, source)
            entry.node = self._desk.declare(replace(node, inputs=given))
            if found := await self._desk.objects(entry.node):
                entry.take(found[0])
        return TYPES["WasRead"](urn=entry.urn, properties=values.encode(entry.state, partial=False))

    async def invoke(self, request: Message) -> Message:
        arguments = values.revealed(self._registry.decoder((), self._surroundings.store).properties(request.arguments))
        if request.token == "pulumi:pulumi:getResource":
            return self._resource(arguments["urn"])
        objects = await objects_from(request.token, arguments, self._registry.placed(request.provider), self._desk)
        return TYPES["Invoked"](result=values.encode({"result": objects or []}))

    def _resource(self, urn: str) -> Message:
        if (entry := self._registry.entries.get(urn)) is None:
            raise KubewrightError(f"the program has no resource {urn}")
        answer = TYPES["Invoked"](result=values.encode({"urn": entry.urn, "id": entry.id}))
        state = values.encode(entry.state, partial=entry.takes_partial_values)
        answer.result.fields["state"].struct_value.CopyFrom(state)
        return answer
