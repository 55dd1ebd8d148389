"""The second pass: each node gets its inputs and its options."""

from typing import Any

from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.nodes import Node, Options
from kubewright.graph.values import Manifest, Ref, Secret, Value
from kubewright.hosts.yaml import inputs
from kubewright.hosts.yaml.options import CLUSTER_TYPES, OptionReader, flag
from kubewright.hosts.yaml.scope import Resource
from kubewright.manifest.lines import Located
from kubewright.project.fields import check_keys, field, unknown

_COMPONENT_TYPES = ("configFile", "configGroup", "directory", "chart", "release")
_NOT_IN_A_CLUSTER = (*CLUSTER_TYPES, "gkeNodePool")


class Definitions:
    def __init__(self, file: Located, nodes: list[Node], resources: list[Resource]) -> None:
        self._file = file
        self._nodes = nodes
        self._resources = resources
        self._options = OptionReader(file, nodes)
        self._default_cluster = self._find_default_cluster()

    def define(self, resource: Resource) -> None:
        node = self._nodes[resource.node]
        properties = dict(inputs.need_mapping(resource.properties.get()))
        written_options = field(self._file, resource.written, "options", dict)
        options = {name: resource.scope.compile(written_options, name) for name in written_options}
        fields = self._options.read(options, written_options)
        node.parent = fields.pop("parent", node.parent)
        for name in (properties.keys() - {"metadata"}) & set(fields.pop("secret_outputs", ())):
            properties[name] = Secret(properties[name])
        if "get" in resource.written:
            self._define_lookup(resource, node, properties)
        else:
            node.inputs = self._inputs(resource, node, properties, fields)
        node.options = Options(**self._from_provider(node, fields) | fields)

    def _inputs(self, resource: Resource, node: Node, properties: dict[str, Value], fields: dict[str, Any]) -> Manifest:
        if node.type in ("object", "patch"):
            manifest = inputs.object_inputs(resource.token, properties)
            if "items" in manifest and (resource.token.kind or "").endswith("List"):
                node.type = "configGroup"
                return {"objs": [manifest]}
            return manifest
        if node.type == "group":
            for name in properties.keys() - resource.inputs.keys():
                raise unknown("input", name, resource.inputs, self._source_of(resource, name))
            return {name: one.get() for name, one in resource.inputs.items()}
        if node.type == "cluster":
            for name in properties:
                inputs.check_cluster_property(name, self._source_of(resource, name))
            return inputs.cluster_inputs(properties)
        if node.type in _COMPONENT_TYPES:
            properties.pop("resourcePrefix", None)  # It only names children in Pulumi's state.
            if "skipAwait" in properties:
                fields.setdefault("skip_await", self._flag(resource, "skipAwait", properties.pop("skipAwait")))
        return properties

    def _define_lookup(self, resource: Resource, node: Node, properties: dict[str, Value]) -> None:
        """`get` reads an object that exists already or, with `from`, one that a component makes."""
        written = field(self._file, resource.written, "get", dict)
        source = self._file.source_of(resource.written, "get")
        check_keys(self._file, written, ("id", "from", "state"))
        if node.type != "object" or "id" not in written or properties.keys() - {"apiVersion", "kind"}:
            raise KubewrightError("get takes an id, on an object's type and in place of properties", source=source)
        identifier, component, state = (resource.scope.compile(written, key) for key in ("id", "from", "state"))
        manifest = inputs.object_inputs(resource.token, inputs.need_mapping(state) | properties)
        if component is None:
            node.type, node.inputs = "read", inputs.read_inputs(manifest, identifier, source)
            return
        if not isinstance(component, Ref) or self._nodes[component.node].type not in (*_COMPONENT_TYPES, "group"):
            raise KubewrightError("from takes a component, such as ${chart}", source=source)
        node.type, node.parent = "child", component.node
        node.inputs = {"apiVersion": manifest["apiVersion"], "kind": manifest["kind"], "name": identifier}

    def _from_provider(self, node: Node, fields: dict[str, Any]) -> dict[str, Any]:
        """The default provider, where nothing nearer gives one, and the options that a provider's properties imply."""
        inherits = node.parent is not None and self._nodes[node.parent].type not in _NOT_IN_A_CLUSTER
        cluster = fields.get("cluster", None if inherits else self._default_cluster)
        if cluster is None or node.type in _NOT_IN_A_CLUSTER:
            return {}
        provider = self._resources[cluster]
        written = provider.written.get("properties") or {}
        if isinstance(written, dict) and written.keys().isdisjoint(inputs.PROVIDER_OPTIONS):
            return {"cluster": cluster}
        properties = inputs.need_mapping(provider.properties.get())
        implied = {option: name for name, option in inputs.PROVIDER_OPTIONS.items() if name in properties}
        return {"cluster": cluster} | {
            option: self._flag(provider, name, properties[name]) for option, name in implied.items()
        }

    def _find_default_cluster(self) -> int | None:
        defaults = [one for one in self._resources if field(self._file, one.written, "defaultProvider", bool)]
        for number, resource in enumerate(defaults):
            if number or resource.token.type not in CLUSTER_TYPES or self._nodes[resource.node].parent is not None:
                raise KubewrightError(
                    "defaultProvider goes on one provider or gke:Cluster of a program, outside its components",
                    source=self._file.source_of(resource.written, "defaultProvider"),
                )
        return defaults[0].node if defaults else None

    def _flag(self, resource: Resource, name: str, value: Value) -> bool:
        try:
            return flag(value)
        except KubewrightError as error:
            raise error.about(name, self._source_of(resource, name)) from None

    def _source_of(self, resource: Resource, property_name: str) -> Source:
        written = resource.written["properties"]
        if isinstance(written, dict) and property_name in written:
            return self._file.source_of(written, property_name)
        return self._file.source_of(resource.written, "properties")
