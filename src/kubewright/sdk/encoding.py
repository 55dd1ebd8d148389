"""Writes graphs and values as the JSON that graph/protocol.py reads."""

from collections.abc import Callable
from typing import Any

from kubewright.graph.nodes import NO_OPTIONS, Graph, Node, Options, Transform
from kubewright.graph.values import Call, Default, Get, Json, Manifest, Path, Ref, Secret, SecretConfig, Value
from kubewright.graph.wire import FUNCTIONS, MARKER, options_from_json, options_to_json

_ENGINE_FUNCTIONS = {function: name for name, function in FUNCTIONS.items()}
_SCALARS = frozenset({str, int, float, bool, type(None)})


class Encoder:
    """It serves one conversation, in which callbacks and definitions keep their numbers."""

    def __init__(self) -> None:
        self.callbacks: list[Callable[..., Json]] = []
        """Each takes the arguments that the engine sent, and returns an encoded result."""
        self._defined: dict[int, tuple[int, Call]] = {}
        """The number of each call, by its id. Holding the call keeps that id from being used again."""
        self._unsent: list[Json] = []

    def take_definitions(self) -> list[Json]:
        """Return the definitions that have not been sent yet. Each comes after those that it uses."""
        unsent, self._unsent = self._unsent, []
        return unsent

    def graph(self, graph: Graph) -> Json:
        return {"nodes": [self._node(node) for node in graph.nodes], "exports": self._value(graph.exports)}

    def _node(self, node: Node) -> Json:
        source = node.source and vars(node.source)
        return vars(node) | {
            "inputs": self._value(node.inputs),
            "options": self._options(node.options),
            "source": source,
        }

    def _options(self, options: Options) -> Json:
        if options is NO_OPTIONS:
            return {}
        return options_to_json(options) | {"transforms": [self._transform(each) for each in options.transforms]}

    def _transform(self, transform: Transform) -> int:
        def callback(manifest: Manifest, options: Json) -> Json:
            if (result := transform(manifest, options_from_json(options))) is None:
                return None
            return {"object": self._value(result[0]), "options": options_to_json(result[1])}

        return self._register(callback)

    def _register(self, callback: Callable[..., Json]) -> int:
        self.callbacks.append(callback)
        return len(self.callbacks) - 1

    def _value(self, value: Value) -> Json:
        return _encode(value, self._call)

    def _call(self, outermost: Call) -> Json:
        """Define a call after the calls among its arguments. A chain may be too long for recursion."""
        pending = [outermost]

        def name_or_postpone(call: Call) -> Json:
            if id(call) in self._defined:
                return _expression("defined", self._defined[id(call)][0])
            pending.append(call)
            return None

        while pending:
            call = pending[-1]
            if id(call) in self._defined:
                pending.pop()
                continue
            arguments = _encode(call.arguments, name_or_postpone)
            if pending[-1] is call:
                self._define(call, arguments)
        return name_or_postpone(outermost)

    def _define(self, call: Call, arguments: list[Json]) -> None:
        if name := _ENGINE_FUNCTIONS.get(call.function):
            expression = _expression(name, *arguments)
        else:
            callback = self._register(lambda *known: self._value(call.function(*known)))
            expression = _expression("call", callback, *arguments)
        number = len(self._defined)
        self._defined[id(call)] = number, call
        self._unsent.append(_expression("define", number, expression))


def _encode(value: Any, encode_call: Callable[[Call], Json]) -> Json:
    match value:
        case dict():
            entries = {
                key: item if type(item) in _SCALARS else _encode(item, encode_call) for key, item in value.items()
            }
            return _expression("map", *entries.items()) if MARKER in entries else entries
        case list() | tuple():
            return [_encode(item, encode_call) for item in value]
        case Ref(node, path):
            return _at(_expression("ref", node), path)
        case Get(inner, path):
            return _at(_encode(inner, encode_call), path)
        case Call():
            return encode_call(value)
        case Default(inner, fallback):
            return _expression("default", _encode(inner, encode_call), _encode(fallback, encode_call))
        case Secret(inner, hidden):
            return _expression("secret", _encode(inner, encode_call), hidden)
        case SecretConfig(name):
            return _expression("config", name)
    return value


def _at(encoded: Json, path: Path) -> Json:
    for step in path:
        encoded = _expression("get", encoded, step)
    return encoded


def _expression(operation: str, *operands: Json) -> Json:
    return {MARKER: [operation, *operands]}
