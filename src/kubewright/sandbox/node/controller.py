"""A controller that watches one kind and reconciles each of its objects."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Manifest
from kubewright.kube.client import Listing
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.sandbox.node.client import NamespacedName, NodeClient, key_of

RETRY_SECONDS = 1

Reconcile = Callable[[NodeClient, Manifest], Awaitable[float | None]]
"""Reconciles one object, and may return the seconds after which to be called again."""


class Controller:
    """Calls `reconcile` with the latest version of each object, one call at a time for each."""

    def __init__(self, client: NodeClient, api: Api, reconcile: Reconcile, fields: str | None = None) -> None:
        self._client, self._api, self._reconcile, self._fields = client, api, reconcile, fields
        self.objects: dict[NamespacedName, Manifest] = {}
        self._changed: dict[NamespacedName, asyncio.Event] = {}
        """Holds a key for as long as a task works on that object."""

    async def run(self) -> None:
        async with asyncio.TaskGroup() as self._workers:
            while True:
                try:
                    await self._watch()
                except KubewrightError as error:
                    logging.warning("watching %s: %s", self._api.plural, error)
                    await asyncio.sleep(RETRY_SECONDS)

    async def _watch(self) -> None:
        async for event in self._client.watch(self._api, "", fields=self._fields):
            if isinstance(event, Listing):
                self.objects.clear()
                for live in event.items:
                    self._enqueue(live)
            elif event.type == "DELETED":
                self.objects.pop(key_of(event.object), None)
            else:
                self._enqueue(event.object)

    def _enqueue(self, live: Manifest) -> None:
        live["metadata"].pop("managedFields", None)
        self.objects[key := key_of(live)] = live
        if key not in self._changed:
            self._changed[key] = asyncio.Event()
            self._workers.create_task(self._work(key))
        self._changed[key].set()

    async def _work(self, key: NamespacedName) -> None:
        changed = self._changed[key]
        while live := self.objects.get(key):
            changed.clear()
            pause = await self._attempt(live) or math.inf
            if pause == math.inf and not changed.is_set():
                break
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), None if pause == math.inf else pause)
        del self._changed[key]

    async def _attempt(self, live: Manifest) -> float | None:
        try:
            return await self._reconcile(self._client, live)
        except Exception as error:  # One odd object must not stop the node.
            if not (isinstance(error, ApiError) and error.status in (404, 409)):
                logging.warning("%s %s: %r", self._api.kind, key_of(live), error)
            return RETRY_SECONDS
