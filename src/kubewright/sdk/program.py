"""Collects the graph that the running program declares."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from threading import Lock, RLock
from typing import ParamSpec, TypeVar

from kubewright.graph.errors import KubewrightError
from kubewright.graph.nodes import Graph, Invocation, Node, NodeType, Options
from kubewright.graph.values import Value
from kubewright.sdk import frames

P = ParamSpec("P")
R = TypeVar("R")

_running: list["GraphBuilder"] = []
_one_at_a_time = RLock()
"""Programs on different threads would declare into each other's graph, and share the working folder."""


class GraphBuilder:
    def __init__(
        self, invocation: Invocation, environment: Callable[[], AbstractContextManager[object]] = nullcontext
    ) -> None:
        """`environment` is a context manager that is entered whenever the user's code runs."""
        self.invocation = invocation
        self.graph = Graph()
        self.open_components: list[int] = []
        """The components that new declarations become children of, innermost last."""
        self._environment = environment
        self._ended = False
        self._nodes_lock = Lock()

    def run(self, main: Callable[[], object]) -> Graph:
        self.wrap_user_code(main)()
        self._ended = True
        return self.graph

    def wrap_user_code(self, function: Callable[P, R]) -> Callable[P, R]:
        """Wrap a user's function for the engine to call. Any exception that it raises becomes a KubewrightError."""

        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            with self._running_user_code():
                return function(*args, **kwargs)

        return call

    def declare(
        self,
        type_: NodeType,
        name: str,
        inputs: Value,
        options: Options,
        parent: int | None,
        component: str | None = None,
    ) -> int:
        self.check_not_in_callback(f"declare {name!r}")
        if parent is None and self.open_components:
            parent = self.open_components[-1]
        node = Node(type_, name, inputs, options, parent, frames.caller(self.invocation.directory), component)
        with self._nodes_lock:
            self.graph.nodes.append(node)
            return len(self.graph.nodes) - 1

    def check_not_in_callback(self, action: str) -> None:
        if self._ended:
            raise KubewrightError(
                f"cannot {action} inside a callback, because callbacks run after the plan is made",
                remedy="Do it outside, and pass the Output that `apply` returns as an input.",
            )

    @contextmanager
    def _running_user_code(self) -> Iterator[None]:
        with _one_at_a_time:
            _running.append(self)
            try:
                with self._environment():
                    yield
            except (Exception, SystemExit) as error:
                raise frames.explain(error, self.invocation) from None
            finally:
                _running.remove(self)


def current() -> GraphBuilder:
    if not _running:
        raise KubewrightError(
            "no kubewright program is running",
            remedy="Run this with `kubewright plan` or `kubewright up`; in a test, use kubewright.testing.render.",
        )
    return _running[-1]
