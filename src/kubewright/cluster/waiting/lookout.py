"""One wait's view of the shared feeds. Reading never blocks, and whatever was read wakes the wait when it changes."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from typing import Self, TypeVar

from kubewright.cluster.waiting.checkpoint import Checkpoint
from kubewright.cluster.waiting.feeds import Feed, Feeds, Subject, namespace_of
from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Manifest, dig

T = TypeVar("T")
_BATCH_SECONDS = 0.02


class Lookout:
    def __init__(self, feeds: Feeds, labels: str) -> None:
        self._feeds, self._labels = feeds, labels
        self._changed = asyncio.Event()
        self._listening: set[tuple[Feed, Hashable]] = set()
        self._checkpoints: list[Checkpoint] = []
        self._alarm: float | None = None
        self.loading = False
        """Whether something read since the last change has yet to arrive."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for feed, topic in self._listening:
            feed.listeners[topic].discard(self._changed)
        for checkpoint in self._checkpoints:
            checkpoint.close()

    def checkpoint(self, beside: Manifest, labels: dict[str, str]) -> Checkpoint:
        """Start to list the Pods that have these labels. The wait is woken when the answer is in."""
        self._checkpoints.append(Checkpoint(self._feeds.client, namespace_of(beside), labels, self._changed.set))
        return self._checkpoints[-1]

    def selector_for(self, obj: Manifest) -> str | None:
        """The stack's label selector, if `obj` has those labels."""
        labels = dig(obj, "metadata", "labels") or {}
        terms = (term.partition("=") for term in self._labels.split(","))
        matches = all(key in labels and (not sign or labels[key] == value) for key, sign, value in terms)
        return self._labels if matches else None

    def feed(self, subject: Subject, namespace: str, topic: Hashable, name: str | None = None) -> Feed | None:
        feed = self._feeds.covering(subject, namespace if subject.api.namespaced else "", name)
        if feed:
            feed.listeners[topic].add(self._changed)
            self._listening.add((feed, topic))
            self.loading |= feed.state == "loading"
        return feed

    def read(self, subject: Subject, beside: Manifest, topic: Hashable, vital: bool = False) -> list[Manifest] | None:
        """A topic's objects in the namespace of `beside`. None if the user may not read them.

        While their feed is down these are the last that were seen, or an error if the verdict hangs on them.
        """
        # Events of objects without a namespace are kept in `default`.
        feed = self.feed(subject, namespace_of(beside) or "default", topic)
        if vital and feed and feed.state == "down":
            raise KubewrightError(f"cannot list {subject.api.plural}: {feed.failure}")
        return None if feed is None else list(feed.topics.get(topic, {}).values())

    def narrowest(self, subject: Subject, beside: Manifest, topics: Sequence[Hashable]) -> Hashable:
        """Return the topic that holds the fewest objects, so that reading it wakes the wait least often."""
        feed = self._feeds.covering(subject, namespace_of(beside))
        return min(topics, key=lambda topic: len(feed.topics.get(topic, ())) if feed else 0)

    def failure(self, subject: Subject, beside: Manifest) -> KubewrightError | None:
        """Return why the feed is down, if it is."""
        feed = self._feeds.covering(subject, namespace_of(beside))
        return feed.failure if feed and feed.state == "down" else None

    def reached(self, moment: float) -> bool:
        """Whether the loop's clock has reached `moment`. If not, the wait is woken then."""
        if now() >= moment:
            return True
        self._alarm = min(moment, self._alarm or moment)
        return False

    async def change(self) -> None:
        alarm = self._alarm and asyncio.get_running_loop().call_at(self._alarm, self._changed.set)
        try:
            await self._changed.wait()
        finally:
            if alarm:
                alarm.cancel()
        if not self.loading:
            # A burst of events, such as a large workload's Pods starting, is judged once.
            await asyncio.sleep(_BATCH_SECONDS)
        self._changed.clear()
        self._alarm, self.loading = None, False

    async def settled(self, look: Callable[[], T]) -> T:
        """What `look` returns once all that it reads has arrived."""
        self.loading = False
        while True:
            seen = look()
            if not self.loading:
                return seen
            await self.change()


def now() -> float:
    return asyncio.get_running_loop().time()
