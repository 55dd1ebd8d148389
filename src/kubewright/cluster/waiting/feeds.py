"""Watches that many waits share. Each keeps what it has seen, and wakes only the waits that a change concerns."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import aclosing
from typing import Literal, NamedTuple

import msgspec

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Manifest
from kubewright.kube.client import Client, Listing, WatchEvent
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.readiness.status import generation

POLL_SECONDS = 0.5
# How many narrow watches of a kind are opened before one wider watch serves the rest. Without a label selector the
# wider one also carries everyone else's objects, so it has to save more.
_NAMES, _LABELLED_NAMESPACES, _UNLABELLED_NAMESPACES = 8, 2, 24


class Subject(NamedTuple):
    """Which objects to follow, and under which topics each is filed."""

    api: Api
    topics_of: Callable[[Manifest], Sequence[Hashable]]
    labels: str | None = None
    fields: str | None = None


class Feed:
    def __init__(self, client: Client, subject: Subject, namespace: str) -> None:
        self.state: Literal["loading", "live", "down", "refused"] = "loading"
        self.topics: defaultdict[Hashable, dict[str, Manifest]] = defaultdict(dict)
        self.departed: dict[str, Manifest] = {}
        """By UID, the last form of each object that was deleted, or that the selectors no longer match."""
        self.listeners: defaultdict[Hashable, set[asyncio.Event]] = defaultdict(set)
        self.failure: KubewrightError | None = None
        """Why it is down, after the client's own retries."""
        self._filed: dict[str, Sequence[Hashable]] = {}
        self._client, self._subject, self._namespace = client, subject, namespace
        self.task = asyncio.create_task(self._run())

    async def _run(self) -> None:
        """Watch; where that is refused, list again and again; where that is refused too, give up."""
        api, _, labels, fields = self._subject
        may_watch = "watch" in api.verbs
        while self.state != "refused":
            try:
                if may_watch:
                    await self._watch()
            except (KubewrightError, msgspec.DecodeError) as error:
                may_watch = not _is_refusal(error)
            try:
                self._replace(await self._client.list(api, self._namespace, labels=labels, fields=fields))
            except KubewrightError as error:
                self.failure = error
                self._become("refused" if _is_refusal(error) else "down")
            await asyncio.sleep(POLL_SECONDS)

    async def _watch(self) -> None:
        api, _, labels, fields = self._subject
        async with aclosing(self._client.watch(api, self._namespace, labels=labels, fields=fields)) as news:
            async for item in news:
                if isinstance(item, Listing):
                    self._replace(item)
                else:
                    self._take(item)

    def _replace(self, listing: Listing) -> None:
        self.topics.clear()
        self._filed.clear()
        for obj in listing.items:
            self._file(obj)
        self._become("live")

    def _take(self, event: WatchEvent) -> None:
        uid = uid_of(event.object)
        for topic in self._filed.pop(uid, ()):
            del self.topics[topic][uid]
            self._wake(topic)
        if event.type == "DELETED":
            self.departed[uid] = event.object
        else:
            for topic in self._file(event.object):
                self._wake(topic)

    def _file(self, obj: Manifest) -> Sequence[Hashable]:
        uid = uid_of(obj)
        topics = self._filed[uid] = self._subject.topics_of(obj)
        for topic in topics:
            self.topics[topic][uid] = obj
        return topics

    def _become(self, state: Literal["live", "down", "refused"]) -> None:
        self.state = state
        for topic in self.listeners:
            self._wake(topic)

    def _wake(self, topic: Hashable) -> None:
        for listener in self.listeners.get(topic, ()):
            listener.set()


class Feeds:
    """Opens each feed once, and as few as will do."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._open: dict[tuple[Subject, str], Feed] = {}
        self._named: Counter[Api] = Counter()
        self._namespaces: Counter[Subject] = Counter()

    def covering(self, subject: Subject, namespace: str, name: str | None = None) -> Feed | None:
        """A feed that holds the namespace's objects, or at least the one named. None if all are refused."""
        return next((feed for feed in self._candidates(subject, namespace, name) if feed.state != "refused"), None)

    async def close(self) -> None:
        tasks = [feed.task for feed in self._open.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _candidates(self, subject: Subject, namespace: str, name: str | None) -> Iterator[Feed]:
        if name and not subject.labels:
            single = subject._replace(fields=f"metadata.name={_escaped(name)}")
            if (single, namespace) not in self._open and self._named[subject.api] < _NAMES:
                self._named[subject.api] += 1
                self._feed(single, namespace)
            if (single, namespace) in self._open:
                yield self._open[single, namespace]
                return
        most = _LABELLED_NAMESPACES if subject.labels else _UNLABELLED_NAMESPACES
        if (subject, namespace) not in self._open and self._namespaces[subject] >= most:
            yield self._feed(subject, "")
        yield self._feed(subject, namespace)

    def _feed(self, subject: Subject, namespace: str) -> Feed:
        if (subject, namespace) not in self._open:
            self._open[subject, namespace] = Feed(self.client, subject, namespace)
            self._namespaces[subject] += 1
        return self._open[subject, namespace]


def uid_of(obj: Manifest) -> str:
    return str(obj["metadata"].get("uid"))


def namespace_of(obj: Manifest) -> str:
    return str(obj["metadata"].get("namespace", ""))


def is_older(seen: Manifest, known: Manifest) -> bool:
    """Resource versions grow, where they are numbers: an aggregated API's need not be."""
    first, second = (obj["metadata"].get("resourceVersion", "") for obj in (seen, known))
    if first.isdecimal() and second.isdecimal():
        return int(first) < int(second)
    return generation(seen) < generation(known)


def _is_refusal(error: Exception) -> bool:
    return isinstance(error, ApiError) and error.status in (403, 405)


def _escaped(value: str) -> str:
    return value.replace("\\", "\\\\").replace(",", "\\,").replace("=", "\\=")
