"""The second pass over a program. It gives each node its inputs and its options."""

from typing import Any

from kubewright.graph.errors import KubewrightError, Source
from kubewright.graph.nodes import Node, Options
from kubewright.graph.values import Manifest, Ref, Secret, Value
from kubewright.hosts.yaml import inputs, pulumi
from kubewright.hosts.yaml.options import CLUSTER_TYPES, OptionReader, require_bool
from kubewright.hosts.yaml.scope import ResourceEntry
from kubewright.manifest.lines import Located
from kubewright.project.fields import check_keys, field, unknown_name_error

_COMPONENT_TYPES = ("configFile", "configGroup", "directory", "chart", "release")
_TYPES_OUTSIDE_CLUSTERS = (*CLUSTER_TYPES, "gkeNodePool")


class Definitions:
    def __init__(self, file: Located, nodes: list[Node], resources: list[ResourceEntry], project: str) -> None:
        self._file = file
        self._project = project
        self._nodes = nodes
        self._resources = resources
        self._options = OptionReader(file, nodes)
        self._default_cluster = self._find_default_cluster()

    def define(self, resource: ResourceEntry) -> None:
        node = self._nodes[resource.node]
        properties = dict(inputs.require_mapping(resource.properties.get()))
        raw_options = field(self._file, resource.raw, "options", dict)
        options = {name: resource.scope.compile(raw_options, name) for name in raw_options}
        fields = self._options.read(options, raw_options)
        node.parent = fields.pop("parent", node.parent)
        for name in (properties.keys() - {"metadata"}) & set(fields.pop("secret_outputs", ())):
            properties[name] = Secret(properties[name])
        if "get" in resource.raw:
            self._define_lookup(resource, node, properties)
        elif node.type in ("password", "certificate"):
            node.inputs = self._generated_inputs(resource, properties, options, fields)
        else:
            node.inputs = self._inputs(resource, node, properties, fields)
        node.options = Options(**self._provider_options(node, fields) | fields)

    def _inputs(
        self, resource: ResourceEntry, node: Node, properties: dict[str, Value], fields: dict[str, Any]
    ) -> Manifest:
        if node.type in ("object", "patch"):
            manifest = inputs.object_inputs(resource.token, properties)
            if "items" in manifest and (resource.token.kind or "").endswith("List"):
                node.type = "configGroup"
                return {"objs": [manifest]}
            return manifest
        if node.type == "group":
            for name in properties.keys() - resource.inputs.keys():
                raise unknown_name_error("input", name, resource.inputs, self._source_of(resource, name))
            return {name: lazy_value.get() for name, lazy_value in resource.inputs.items()}
        if node.type == "cluster":
            for name in properties:
                inputs.check_cluster_property(name, self._source_of(resource, name))
            return inputs.cluster_inputs(properties)
        if resource.token.pulumi_type == "StackReference":
            assert node.source
            return pulumi.reference_inputs(properties, node.name, self._project, node.source)
        if node.type in _COMPONENT_TYPES:
            properties.pop("resourcePrefix", None)  # It only affects the names in Pulumi's state.
            if "skipAwait" in properties:
                fields.setdefault("skip_await", self._bool_property(resource, "skipAwait", properties.pop("skipAwait")))
        return properties

    def _generated_inputs(
        self, resource: ResourceEntry, properties: dict[str, Value], options: dict[str, Value], fields: dict[str, Any]
    ) -> Manifest:
        """Pulumi's `aliases`, `import` and `ignoreChanges` each keep a value that would otherwise be lost."""
        if kind := resource.token.pulumi_type:
            known, source = pulumi.RANDOM_INPUTS[kind], self._file.source_of(resource.raw, "type")
            for name in properties.keys() - known.keys():
                raise unknown_name_error("property", name, known, self._source_of(resource, name))
            properties = pulumi.password_inputs(kind, properties, options.get("import"), source)
            fields["ignore_changes"] = pulumi.ignored_inputs(kind, fields.get("ignore_changes", ()))
        if former_names := pulumi.former_names(options.get("aliases")):
            return {"renamedFrom": former_names} | properties
        return properties

    def _define_lookup(self, resource: ResourceEntry, node: Node, properties: dict[str, Value]) -> None:
        """Define a resource with `get`.

        It reads an existing object or, with `from`, an object that a component creates.
        """
        raw = field(self._file, resource.raw, "get", dict)
        source = self._file.source_of(resource.raw, "get")
        check_keys(self._file, raw, ("id", "from", "state"))
        if node.type != "object" or "id" not in raw or properties.keys() - {"apiVersion", "kind"}:
            raise KubewrightError(
                "get needs an id and the type of a Kubernetes object, and cannot be combined with properties",
                source=source,
            )
        identifier, component, state = (resource.scope.compile(raw, key) for key in ("id", "from", "state"))
        manifest = inputs.object_inputs(resource.token, inputs.require_mapping(state) | properties)
        if component is None:
            node.type, node.inputs = "read", inputs.read_inputs(manifest, identifier, source)
            return
        if not isinstance(component, Ref) or self._nodes[component.node].type not in (*_COMPONENT_TYPES, "group"):
            raise KubewrightError("from takes a component, such as ${chart}", source=source)
        node.type, node.parent = "child", component.node
        node.inputs = {"apiVersion": manifest["apiVersion"], "kind": manifest["kind"], "name": identifier}

    def _provider_options(self, node: Node, fields: dict[str, Any]) -> dict[str, Any]:
        """Return the node's cluster, which may be the default provider, and the options that the provider implies."""
        inherits = node.parent is not None and self._nodes[node.parent].type not in _TYPES_OUTSIDE_CLUSTERS
        cluster = fields.get("cluster", None if inherits else self._default_cluster)
        if cluster is None or node.type in (*_TYPES_OUTSIDE_CLUSTERS, "stackReference"):
            return {}
        provider = self._resources[cluster]
        raw = provider.raw.get("properties") or {}
        if isinstance(raw, dict) and raw.keys().isdisjoint(inputs.PROVIDER_OPTIONS):
            return {"cluster": cluster}
        properties = inputs.require_mapping(provider.properties.get())
        implied = {option: name for name, option in inputs.PROVIDER_OPTIONS.items() if name in properties}
        return {"cluster": cluster} | {
            option: self._bool_property(provider, name, properties[name]) for option, name in implied.items()
        }

    def _find_default_cluster(self) -> int | None:
        defaults = [
            resource for resource in self._resources if field(self._file, resource.raw, "defaultProvider", bool)
        ]
        for position, resource in enumerate(defaults):
            if (
                position > 0
                or resource.token.type not in CLUSTER_TYPES
                or self._nodes[resource.node].parent is not None
            ):
                raise KubewrightError(
                    "defaultProvider can be set on only one provider or gke:Cluster, and not inside a component",
                    source=self._file.source_of(resource.raw, "defaultProvider"),
                )
        return defaults[0].node if defaults else None

    def _bool_property(self, resource: ResourceEntry, name: str, value: Value) -> bool:
        try:
            return require_bool(value)
        except KubewrightError as error:
            raise error.about(name, self._source_of(resource, name)) from None

    def _source_of(self, resource: ResourceEntry, property_name: str) -> Source:
        raw = resource.raw["properties"]
        if isinstance(raw, dict) and property_name in raw:
            return self._file.source_of(raw, property_name)
        return self._file.source_of(resource.raw, "properties")
