"""The names that a program, or one instance of a component, can refer to. Their order in the file does not matter."""

from __future__ import annotations

from msgspec import Struct

from kubewright.graph.errors import KubewrightError, did_you_mean
from kubewright.graph.values import Call, Default, Json, Path, Ref, Secret, Value
from kubewright.hosts.yaml.evaluation import descend
from kubewright.hosts.yaml.expressions import Compiler
from kubewright.hosts.yaml.interpolation import ESCAPE_HINT, Access
from kubewright.hosts.yaml.tokens import Token
from kubewright.project.fields import field


class Resource(Struct):
    """One entry of `resources`, in one scope."""

    node: int
    name: str
    token: Token
    written: dict[str, Json]
    scope: Scope
    properties: Lazy
    inner: Scope | None = None
    """For an instance of a component, the scope of its body."""
    inputs: dict[str, Lazy] = {}


class Lazy(Struct):
    """An entry of the file that is compiled when it is first used."""

    container: Json
    key: str
    scope: Scope
    started: bool = False
    size: int | None = None
    value: Value = None

    def get(self) -> Value:
        compiler = self.scope.compiler
        if self.size is not None:
            compiler.grow(self.size)
            return self.value
        if self.started:
            raise KubewrightError(f"{self.key} is defined in terms of itself")
        self.started, before = True, compiler.size
        try:
            self.value = self.compute()
        finally:
            self.started = False
        self.size = compiler.size - before
        return self.value

    def compute(self) -> Value:
        return self.scope.compile(self.container, self.key)


class Scope:
    def __init__(self, compiler: Compiler, resources: list[Resource], body: dict[str, Json]) -> None:
        """`resources` is the whole program's, by node."""
        self.compiler = compiler
        self.names: dict[str, Resource | Lazy | Value] = {}
        self._resources = resources
        variables, outputs = (field(compiler.file, body, key, dict) for key in ("variables", "outputs"))
        self.variables = {name: Lazy(variables, name, self) for name in variables}
        self.outputs = {name: Lazy(outputs, name, self) for name in outputs}

    def compile(self, container: Json, key: str) -> Value:
        return self.compiler.compile(container, key, self) if key in container else None

    def describe(self, node: int) -> tuple[str, str]:
        return self._resources[node].name, self._resources[node].written["type"]

    def resolve(self, access: Access) -> Value:
        if access.name not in self.names:
            message = f"there is no resource, variable or setting named {access.name[:60]!r}"
            raise KubewrightError(message, remedy=did_you_mean(access.name, self.names) or ESCAPE_HINT)
        named = self.names[access.name]
        value = Ref(named.node) if isinstance(named, Resource) else named.get() if isinstance(named, Lazy) else named
        try:
            for done, step in enumerate(access.path):
                if isinstance(value, Ref) and not value.path:
                    return self._property(self._resources[value.node], access.path[done:])
                if not isinstance(value, dict | list):
                    return descend(value, access.path[done:])
                value = descend(value, (step,))
        except KubewrightError as error:
            raise error if error.source else error.about(access.name) from None
        return value

    def _property(self, resource: Resource, path: Path) -> Value:
        node, first = resource.node, str(path[0])
        if resource.inner:
            if first in resource.inner.outputs:
                return descend(resource.inner.outputs[first].get(), path[1:])
            if first in resource.inputs:
                return descend(resource.inputs[first].get(), path[1:])
            if first != "resources":
                raise KubewrightError(f"has no output {first!r}", remedy=did_you_mean(first, resource.inner.outputs))
        if first == "urn":
            raise KubewrightError("has no urn", remedy="An object is known by its kind, namespace and name.")
        if path == ("id",) and resource.token.type in ("object", "patch"):
            return Call(
                _identifier, (Default(Ref(node, ("metadata", "namespace")), ""), Ref(node, ("metadata", "name")))
            )
        options = resource.written.get("options")
        secret_outputs = options.get("additionalSecretOutputs") if isinstance(options, dict) else None
        is_secret = secret_outputs and first in _first_steps(resource.scope.compile(options, "additionalSecretOutputs"))
        return Secret(Ref(node, path)) if is_secret else Ref(node, path)


def _first_steps(names: Value) -> list[str]:
    return [str(name).partition(".")[0] for name in (names if isinstance(names, list) else [names])]


def _identifier(namespace: str, name: str) -> str:
    return f"{namespace}/{name}" if namespace else name
