"""The names that a program, or one instance of a component, can refer to. Their order in the file does not matter."""

from __future__ import annotations

from msgspec import Struct

from kubewright.graph.config import Readings
from kubewright.graph.errors import KubewrightError, did_you_mean
from kubewright.graph.values import Call, Default, Json, Path, Ref, Secret, Value
from kubewright.hosts.yaml.evaluation import get_path
from kubewright.hosts.yaml.expressions import Compiler
from kubewright.hosts.yaml.inputs import require_mapping
from kubewright.hosts.yaml.interpolation import ESCAPE_HINT, PropertyAccess
from kubewright.hosts.yaml.pulumi import RANDOM_INPUTS, random_output
from kubewright.hosts.yaml.tokens import Token
from kubewright.project.fields import field


class ResourceEntry(Struct):
    """One entry of `resources`, in one scope."""

    node: int
    name: str
    token: Token
    raw: dict[str, Json]
    scope: Scope
    properties: LazyValue
    component_scope: Scope | None = None
    """The scope of the component's body, if this resource is an instance of a component."""
    inputs: dict[str, LazyValue] = {}


class LazyValue(Struct):
    """An entry of the file that is compiled when it is first used."""

    container: Json
    key: str
    scope: Scope
    is_computing: bool = False
    size: int | None = None
    value: Value = None

    def get(self) -> Value:
        compiler = self.scope.compiler
        if self.size is not None:
            compiler.add_size(self.size)
            return self.value
        if self.is_computing:
            raise KubewrightError(f"{self.key} is defined in terms of itself")
        self.is_computing, size_before = True, compiler.size
        try:
            self.value = self.compute()
        finally:
            self.is_computing = False
        self.size = compiler.size - size_before
        return self.value

    def compute(self) -> Value:
        return self.scope.compile(self.container, self.key)


class Scope:
    def __init__(self, compiler: Compiler, resources: list[ResourceEntry], body: dict[str, Json]) -> None:
        """`resources` lists every resource of the program, by node index."""
        self.compiler = compiler
        self.names: dict[str, ResourceEntry | LazyValue | Value] = {}
        self._resources = resources
        variables, outputs = (field(compiler.file, body, key, dict) for key in ("variables", "outputs"))
        self.variables = {name: LazyValue(variables, name, self) for name in variables}
        self.outputs = {name: LazyValue(outputs, name, self) for name in outputs}

    def compile(self, container: Json, key: str) -> Value:
        return self.compiler.compile(container, key, self) if key in container else None

    def describe(self, node: int) -> tuple[str, str]:
        return self._resources[node].name, self._resources[node].raw["type"]

    def resolve(self, access: PropertyAccess, *, in_text: bool = False) -> Value:
        if access.name not in self.names:
            message = f"there is no resource, variable or setting named {access.name[:60]!r}"
            raise KubewrightError(message, remedy=did_you_mean(access.name, self.names) or ESCAPE_HINT)
        target = self.names[access.name]
        value: Value
        if isinstance(target, ResourceEntry):
            value = Ref(target.node)
        elif isinstance(target, Readings):
            number, text = target.values
            value = text if in_text else number
        else:
            value = target.get() if isinstance(target, LazyValue) else target
        try:
            for index, step in enumerate(access.path):
                if isinstance(value, Ref) and not value.path:
                    return self._property(self._resources[value.node], access.path[index:])
                if not isinstance(value, dict | list):
                    return get_path(value, access.path[index:])
                value = get_path(value, (step,))
        except KubewrightError as error:
            raise error if error.source else error.about(access.name) from None
        return value

    def _property(self, resource: ResourceEntry, path: Path) -> Value:
        node, name = resource.node, str(path[0])
        if resource.component_scope:
            if name in resource.component_scope.outputs:
                return get_path(resource.component_scope.outputs[name].get(), path[1:])
            if name in resource.inputs:
                return get_path(resource.inputs[name].get(), path[1:])
            if name != "resources":
                raise KubewrightError(
                    f"has no output {name!r}", remedy=did_you_mean(name, resource.component_scope.outputs)
                )
        if name == "urn":
            raise KubewrightError("has no urn", remedy="An object is known by its kind, namespace and name.")
        if path == ("id",) and resource.token.type in ("object", "patch"):
            return Call(
                _identifier, (Default(Ref(node, ("metadata", "namespace")), ""), Ref(node, ("metadata", "name")))
            )
        options = resource.raw.get("options")
        secret_outputs = options.get("additionalSecretOutputs") if isinstance(options, dict) else None
        is_secret = secret_outputs and name in _first_steps(resource.scope.compile(options, "additionalSecretOutputs"))
        value: Value = Ref(node, path)
        if resource.token.pulumi_type in RANDOM_INPUTS:
            value = random_output(resource.token.pulumi_type, node, require_mapping(resource.properties.get()), path)
        return Secret(value) if is_secret else value


def _first_steps(names: Value) -> list[str]:
    return [str(name).partition(".")[0] for name in (names if isinstance(names, list) else [names])]


def _identifier(namespace: str, name: str) -> str:
    return f"{namespace}/{name}" if namespace else name
