"""The program that is running, and the graph that it has declared so far."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from threading import Lock
from typing import ParamSpec, TypeVar

from kubewright.graph.errors import KubewrightError
from kubewright.graph.nodes import Graph, Invocation, Node, NodeType, Options
from kubewright.graph.values import Value
from kubewright.sdk import frames

P = ParamSpec("P")
R = TypeVar("R")

_running: list["Program"] = []


class Program:
    def __init__(
        self, invocation: Invocation, surroundings: Callable[[], AbstractContextManager[object]] = nullcontext
    ) -> None:
        """`surroundings` is entered whenever the user's code runs."""
        self.invocation = invocation
        self.graph = Graph()
        self.parents: list[int] = []
        """The components being filled, innermost last."""
        self._surroundings = surroundings
        self._ended = False
        self._numbering = Lock()

    def run(self, main: Callable[[], object]) -> Graph:
        self.guarded(main)()
        self._ended = True
        return self.graph

    def guarded(self, function: Callable[P, R]) -> Callable[P, R]:
        """The user's function, made fit for the engine to call: it raises nothing but KubewrightError."""

        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            with self._users_turn():
                return function(*args, **kwargs)

        return call

    def declare(self, type_: NodeType, name: str, inputs: Value, options: Options, parent: int | None) -> int:
        self.refuse_in_callback(f"declare {name!r}")
        if parent is None and self.parents:
            parent = self.parents[-1]
        node = Node(type_, name, inputs, options, parent, frames.caller(self.invocation.directory))
        with self._numbering:
            self.graph.nodes.append(node)
            return len(self.graph.nodes) - 1

    def refuse_in_callback(self, action: str) -> None:
        if self._ended:
            raise KubewrightError(
                f"cannot {action} inside a callback, because the plan would not be whole",
                remedy="Do it outside, and pass the Output that `apply` returns as an input.",
            )

    @contextmanager
    def _users_turn(self) -> Iterator[None]:
        _running.append(self)
        try:
            with self._surroundings():
                yield
        except (Exception, SystemExit) as error:
            raise frames.explain(error, self.invocation.directory) from None
        finally:
            _running.remove(self)


def current() -> Program:
    if not _running:
        raise KubewrightError(
            "no kubewright program is running",
            remedy="Run this with `kubewright plan` or `kubewright up`; in a test, use kubewright.testing.render.",
        )
    return _running[-1]
