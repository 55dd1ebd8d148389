"""Queues a running program's declarations and questions, which the engine takes in batches."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from kubewright.contracts.dialogue import ObjectState, holds_unknown
from kubewright.engine.dialogue import answers
from kubewright.engine.resolve.expand import Expansion
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Emit
from kubewright.graph.identity import Key
from kubewright.graph.nodes import Node
from kubewright.graph.secrets import Redactor, secret_paths
from kubewright.graph.values import Manifest, Value, dig
from kubewright.state.document import Record

T = TypeVar("T")

_PAUSE_SECONDS = 0.03
_LONGEST_BATCH_SECONDS = 3.0
_LARGEST_PREVIEW_BATCH = 100
"""So that the program has answers to work on while it sends the rest. A real run orders its writes by whole batches."""


class CallQueue:
    """The `Engine` of contracts/dialogue.py. A call waits here until the planner has got to its node."""

    def __init__(
        self,
        expansion: Expansion,
        records: Mapping[Key, Record],
        namespace: str,
        secrets: Redactor,
        emit: Emit,
        *,
        is_preview: bool,
        waits: bool,
    ) -> None:
        """`waits` says whether the run waits for readiness."""
        self.is_preview, self.secrets, self.emit, self.namespace = is_preview, secrets, emit, namespace
        self.catalog, self._expansion, self._waits = expansion.catalog, expansion, waits
        self.has_cluster = self.catalog.progress.has_cluster
        self._names = {record.handle: key.name for key, record in records.items() if record.handle}
        self._arrivals: list[Node] = []
        self._questions: dict[int, list[Callable[[], None]]] = {}
        self._has_news = asyncio.Event()
        self.has_answered_unknown = False

    def declare(self, node: Node) -> int:
        self._arrivals.append(node)
        self._has_news.set()
        return len(self.catalog.tree.nodes) + len(self._arrivals) - 1

    async def objects(self, node: int) -> list[ObjectState] | None:
        found = await self._ask(
            node, lambda: answers.objects(self.catalog, node, doubts_status=self.is_preview and self._waits)
        )
        self.has_answered_unknown |= found is None or any(holds_unknown(state.value) for state in found)
        return found

    async def evaluate(self, node: int, value: Value) -> Value:
        found = await self._ask(node, lambda: answers.marked(self.catalog.evaluate(value)))
        self.has_answered_unknown |= holds_unknown(found)
        return found

    async def render(self, node: Node) -> list[Manifest] | None:
        if node.options.cluster is not None:
            await self._ask(node.options.cluster, lambda: None)  # It may have only just arrived.
        children = await self._expansion.contents_of(node)
        self.has_answered_unknown |= children is None
        for child in children or ():  # The program declares these as its own, and then no longer marks their secrets.
            self.secrets.add([dig(child.body, *path) for path in secret_paths(child.body, child.secret)])
        return None if children is None else answers.manifests(children)

    def name_of(self, handles: Iterable[str]) -> str | None:
        return next((self._names[handle] for handle in handles if handle in self._names), None)

    @property
    def asked(self) -> list[int]:
        """The admitted nodes about which the program waits for an answer."""
        return [node for node in self._questions if node < len(self.catalog.tree.nodes)]

    async def next_batch(self) -> None:
        """Wait until the program has said something and then pauses, so that what belongs together is one batch."""
        await self._has_news.wait()
        deadline = asyncio.get_running_loop().time() + _LONGEST_BATCH_SECONDS
        with suppress(TimeoutError):
            while asyncio.get_running_loop().time() < deadline and not self._batch_is_full():
                self._has_news.clear()
                # A longer pause for a larger batch, whose parts a busy program sends further apart.
                async with asyncio.timeout(_PAUSE_SECONDS * min(1 + len(self._arrivals) / 20, 5)):
                    await self._has_news.wait()

    def _batch_is_full(self) -> bool:
        return self.is_preview and len(self._arrivals) >= _LARGEST_PREVIEW_BATCH

    def admit(self) -> bool:
        """Put what has arrived in the catalog, and say whether that is anything. No plan may be under way."""
        arrivals, self._arrivals = self._arrivals, []
        for node in arrivals:
            self.catalog.admit(node)
        return bool(arrivals)

    def answer(self, node: int) -> None:
        for reply in self._questions.pop(node, ()):
            reply()

    async def _ask(self, node: int, compute: Callable[[], T]) -> T:
        answer: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

        def reply() -> None:
            if not answer.done():
                try:
                    answer.set_result(compute())
                except KubewrightError as error:
                    answer.set_exception(
                        error.about(self.catalog.tree.name(node), self.catalog.tree.nodes[node].source)
                    )

        self._questions.setdefault(node, []).append(reply)
        self._has_news.set()
        result: T = await answer
        return result
