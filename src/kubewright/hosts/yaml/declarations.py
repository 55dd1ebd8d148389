"""The first pass over a program. It adds a node for every resource, so that any resource can refer to any other."""

from kubewright.graph.errors import KubewrightError, Source, did_you_mean, raise_all
from kubewright.graph.nodes import Node
from kubewright.graph.values import Json, Value
from kubewright.hosts.yaml.expressions import Compiler
from kubewright.hosts.yaml.scope import LazyValue, ResourceEntry, Scope
from kubewright.hosts.yaml.settings import convert_to_declared_type, read_declaration
from kubewright.hosts.yaml.tokens import Token, parse_token
from kubewright.project.fields import check_keys, field

_RESOURCE_KEYS = ("type", "name", "properties", "options", "defaultProvider", "get")
_COMPONENT_KEYS = ("type", "name", "description", "inputs", "variables", "resources", "outputs")
_BYTES_PER_NODE = 512


class ComponentInput(LazyValue, kw_only=True):
    """One input of a component instance. `container` holds the input declarations, and `scope` is the component's."""

    properties: LazyValue
    """The instance's `properties`."""
    source: Source

    def compute(self) -> Value:
        file = self.scope.compiler.file
        properties = self.properties.get()
        value = properties.get(self.key) if isinstance(properties, dict) else None
        if value is None:
            value = read_declaration(file, self.container, self.key).get("default")
        if value is None:
            raise KubewrightError(f"the input {self.key} is missing", source=self.source)
        try:
            return convert_to_declared_type(file, self.container, self.key, value)
        except KubewrightError as error:
            error.source = self.source if error.subject == self.key else error.source
            raise


class Declarations:
    def __init__(self, compiler: Compiler, project: str, built_in: dict[str, Value]) -> None:
        self.nodes: list[Node] = []
        self.resources: list[ResourceEntry] = []
        self.scopes: list[Scope] = []
        self._compiler, self._file = compiler, compiler.file
        self._built_in = built_in
        components = field(self._file, self._file.value, "components", dict)
        self._components: dict[str, dict[str, Json]] = {}
        for name in components:
            body: dict[str, Json] = field(self._file, components, name, dict)
            check_keys(self._file, body, _COMPONENT_KEYS)
            self._components |= dict.fromkeys((f"{project}:index:{name}", f"{project}:{name}"), body)

    def declare_program(self, config: dict[str, Value]) -> Scope:
        scope = Scope(self._compiler, self.resources, self._file.value)
        scope.names = self._built_in | config
        declared = {*field(self._file, self._file.value, "config", dict), *self._built_in}
        self._declare_body(scope, self._file.value, declared, None, ())
        return scope

    def _declare_body(
        self,
        scope: Scope,
        body: dict[str, Json],
        used_names: set[str],
        parent: int | None,
        enclosing_components: tuple[int, ...],
    ) -> None:
        """Declare the variables and resources of a program or of a component instance.

        `enclosing_components` holds the `id` of each component body around this one, to detect recursion.
        """
        self.scopes.append(scope)
        errors: list[KubewrightError] = []
        for section in ("variables", "resources"):
            entries = field(self._file, body, section, dict)
            for key in entries:
                source = self._file.source_of(entries, key)
                try:
                    if key in used_names:
                        raise KubewrightError("this name is in use already")
                    used_names.add(key)
                    if section == "variables":
                        scope.names[key] = scope.variables[key]
                    else:
                        raw = field(self._file, entries, key, dict)
                        scope.names[key] = self._declare(key, raw, source, scope, parent, enclosing_components)
                except KubewrightError as error:
                    if enclosing_components or self._compiler.is_too_large:
                        raise error.about(key, source) from None
                    errors.append(error.about(key, source))
        raise_all(errors)

    def _declare(
        self,
        key: str,
        raw: Json,
        source: Source,
        scope: Scope,
        parent: int | None,
        enclosing_components: tuple[int, ...],
    ) -> ResourceEntry:
        self._compiler.add_size(_BYTES_PER_NODE)
        check_keys(self._file, raw, _RESOURCE_KEYS)
        type_name = field(self._file, raw, "type", str)
        name = field(self._file, raw, "name", str) or key
        name = name if parent is None else f"{self.nodes[parent].name}-{name}"
        token = self._token(type_name, self._file.source_of(raw, "type"))
        resource = ResourceEntry(len(self.nodes), name, token, raw, scope, LazyValue(raw, "properties", scope))
        self.resources.append(resource)
        self.nodes.append(Node(token.type, name, {}, parent=parent, source=source))
        if token.type == "group":
            self.nodes[-1].component = type_name
            resource.component_scope = self._instantiate(
                resource, self._components[type_name], source, enclosing_components
            )
        return resource

    def _token(self, type_name: str | None, source: Source) -> Token:
        if type_name is None:
            raise KubewrightError("has no type", remedy="Add one such as `type: kubernetes:apps/v1:Deployment`.")
        try:
            return Token("group") if type_name in self._components else parse_token(type_name)
        except KubewrightError as error:
            error.remedy, error.source = did_you_mean(type_name, self._components) or error.remedy, source
            raise

    def _instantiate(
        self, resource: ResourceEntry, body: dict[str, Json], source: Source, enclosing_components: tuple[int, ...]
    ) -> Scope:
        if id(body) in enclosing_components:
            raise KubewrightError("a component cannot contain itself")
        component_scope = Scope(self._compiler, self.resources, body)
        declared = field(self._file, body, "inputs", dict)
        resource.inputs = {
            name: ComponentInput(declared, name, component_scope, properties=resource.properties, source=source)
            for name in declared
        }
        component_scope.names = self._built_in | resource.inputs
        self._declare_body(
            component_scope, body, set(component_scope.names), resource.node, (*enclosing_components, id(body))
        )
        return component_scope
