"""Turning a value's expressions into JSON, as far as what they refer to is known."""

from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

from msgspec import Struct

from kubewright.graph.errors import KubewrightError
from kubewright.graph.fieldpath import spell
from kubewright.graph.identity import Key
from kubewright.graph.secrets import Redactor
from kubewright.graph.values import (
    UNKNOWN,
    Call,
    Default,
    Expr,
    Get,
    Json,
    Path,
    Ref,
    Secret,
    SecretConfig,
    Unknown,
    Value,
    dig,
    overlap,
)

NO_NODE = -1
"""What an unknown value waits for where the program has not said what it comes from."""
_SCALARS = frozenset({str, int, float, bool, type(None)})


class Need(NamedTuple):
    """What must happen before a value is known."""

    node: int
    key: Key | None = None
    """None while the node itself waits."""
    path: Path | None = None
    """The field that must exist once the object is written; None for its readiness."""


class Evaluated(Struct):
    value: Json = UNKNOWN
    """Holds UNKNOWN in place of each part that waits for one of the needs."""
    needs: list[Need] = []
    secret: list[Path] = []
    reads: set[Key] = set()
    """The live objects that it was taken from."""

    def absorb(self, part: "Evaluated", at: Path) -> Json:
        self.needs += part.needs
        self.secret += [(*at, *path) for path in part.secret]
        self.reads |= part.reads
        return part.value


class Absent(KubewrightError):
    def __init__(self, owner: object, what: Path | str, remedy: str | None = None) -> None:
        message = f"{owner} has no {what if isinstance(what, str) else spell(what)}"
        super().__init__(message, remedy=remedy or "Check the path, or give the value a default.")


def locate(value: Json, path: Path) -> Path | None:
    """The path as it reads in `value`, or None where nothing stands there. A number may name a map's key."""
    found: list[str | int] = []
    for step in path:
        step = str(step) if isinstance(value, dict) else step
        if (item := dig(value, step)) is None:
            return None
        found.append(step % len(value) if isinstance(step, int) else step)
        value = item
    return tuple(found)


def part_of(whole: Evaluated, path: Path, owner: object) -> Evaluated:
    if whole.needs:
        return Evaluated(UNKNOWN, whole.needs)
    if (found := locate(whole.value, path)) is None:
        raise Absent(owner, path)
    secret = [place[len(found) :] for place in whole.secret if overlap(place, found)]
    return Evaluated(dig(whole.value, *found), [], secret, whole.reads)


def _innermost_first(outermost: Call, done: Container[int]) -> Iterator[Call]:
    """The calls that this one needs, and then itself, but for those whose id is done. A fallback may not be needed."""
    stack: list[tuple[Value, bool]] = [(outermost, False)]
    while stack:
        value, has_arguments = stack.pop()
        match value:
            case Call() if id(value) in done:
                pass
            case Call() if has_arguments:
                yield value
            case Call(_, arguments):
                stack += [(value, True), (arguments, False)]
            case Get(inner, _) | Default(inner, _) | Secret(inner, _):
                stack.append((inner, False))
            case dict() | list() | tuple():
                stack += [(item, False) for item in reversed(value.values() if isinstance(value, dict) else value)]


class Evaluator:
    def __init__(
        self, resolve: Callable[[Ref, bool], Evaluated], read_secret: Callable[[str], str], secrets: Redactor
    ) -> None:
        """`resolve` is told whether the reference has a default, in which case it need not wait for the value."""
        self._resolve, self._read_secret, self._secrets = resolve, read_secret, secrets
        self._returned: dict[int, tuple[Call, Value]] = {}
        self._outcomes: dict[int, tuple[Call, Evaluated | KubewrightError]] | None = None
        """Of the calls within the outermost one that is being evaluated. Later on, more may be known."""
        self._settings: dict[str, str] = {}

    def evaluate(self, value: Value, optional: bool = False) -> Evaluated:
        """The result shares nothing with `value`."""
        if isinstance(value, Expr):
            return self._expression(value, optional)
        result = Evaluated()
        result.value = self._walk(value, (), result)
        return result

    def _walk(self, value: Value, at: Path, result: Evaluated) -> Json:
        if isinstance(value, dict):
            return {
                name: item if type(item) in _SCALARS else self._walk(item, (*at, name), result)
                for name, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self._walk(item, (*at, index), result) for index, item in enumerate(value)]
        if isinstance(value, Expr):
            return self._walk(result.absorb(self._expression(value, False), at), at, result)
        return value

    def _expression(self, expression: Expr, optional: bool) -> Evaluated:
        match expression:
            case Ref():
                return self._resolve(expression, optional)
            case Get(Ref(node, start), path):
                return self._resolve(Ref(node, (*start, *path)), optional)
            case Get(value, path):
                return part_of(self.evaluate(value, optional), path, "the value")
            case Default(value, fallback):
                try:
                    found = self.evaluate(value, optional=True)
                except Absent:
                    return self.evaluate(fallback)
                return self.evaluate(fallback) if found.value is None else found
            case Secret(value, hidden):
                return self._marked(self.evaluate(value, optional), hidden)
            case SecretConfig(name):
                if name not in self._settings:
                    self._settings[name] = self._read_secret(name)
                return self._marked(Evaluated(self._settings[name]), True)
            case Call():
                return self._call(expression)
            case Unknown(nodes):
                return Evaluated(UNKNOWN, [Need(node) for node in nodes] or [Need(NO_NODE)])

    def _call(self, call: Call) -> Evaluated:
        """Calls are evaluated from the innermost outwards and once each, so a long chain needs no deep recursion."""
        is_outermost = self._outcomes is None
        outcomes = self._outcomes = {} if self._outcomes is None else self._outcomes
        try:
            for inner in _innermost_first(call, outcomes):
                try:
                    outcomes[id(inner)] = inner, self._invoke(inner)
                except KubewrightError as error:  # It is raised where the value is used, which may have a default.
                    outcomes[id(inner)] = inner, error
        finally:
            self._outcomes = None if is_outermost else outcomes
        if isinstance(outcome := outcomes[id(call)][1], KubewrightError):
            raise outcome.with_traceback(None)
        return outcome

    def _invoke(self, call: Call) -> Evaluated:
        arguments = self.evaluate(call.arguments)
        if arguments.needs:
            return Evaluated(UNKNOWN, list(dict.fromkeys(arguments.needs)))
        if id(call) not in self._returned:  # A callback runs once, however often its result is used.
            self._returned[id(call)] = call, call.function(*arguments.value)
        returned = self.evaluate(self._returned[id(call)][1])
        result = Evaluated(returned.value, returned.needs, returned.secret, returned.reads | arguments.reads)
        return self._marked(result, True) if arguments.secret else result

    def _marked(self, found: Evaluated, hidden: bool) -> Evaluated:
        if hidden and not found.needs:
            self._secrets.add(found.value)
        return Evaluated(found.value, found.needs, [()] if hidden else [], found.reads)
