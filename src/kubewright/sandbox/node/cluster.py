"""The node's way to the API server: a client with a kubelet's extra calls, and a loop that follows one kind."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Manifest
from kubewright.kube.client import Client, Listing
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError

MANAGER = "sandbox-node"
RETRY_SECONDS = 1

PODS = Api("", "v1", "Pod", "pods", True, ())
EVENTS = Api("", "v1", "Event", "events", True, ())
SERVICES = Api("", "v1", "Service", "services", True, ())
CLAIMS = Api("", "v1", "PersistentVolumeClaim", "persistentvolumeclaims", True, ())
VOLUMES = Api("", "v1", "PersistentVolume", "persistentvolumes", False, ())
NODES = Api("", "v1", "Node", "nodes", False, ())
NAMESPACES = Api("", "v1", "Namespace", "namespaces", False, ())
STORAGE_CLASSES = Api("storage.k8s.io", "v1", "StorageClass", "storageclasses", False, ())

Key = tuple[str, str]


def key_of(live: Manifest) -> Key:
    return live["metadata"].get("namespace", ""), live["metadata"]["name"]


class NodeClient(Client):
    async def put(self, api: Api, manifest: Manifest) -> Manifest:
        typed = {"apiVersion": api.api_version, "kind": api.kind, **manifest}
        return await self.apply(api, typed, manager=MANAGER, force=True)

    async def set_status(self, api: Api, live: Manifest, status: Manifest) -> None:
        """Fails with 409 if the object has changed since `live`."""
        if any(live.get("status", {}).get(field) != value for field, value in status.items()):
            patch = {"metadata": {"resourceVersion": live["metadata"]["resourceVersion"]}, "status": status}
            path = f"{api.path(*key_of(live))}/status"
            await self._write("PATCH", path, {"fieldManager": MANAGER}, patch, False, "application/merge-patch+json")

    async def remove_pod(self, pod: Manifest) -> None:
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
        await self._write("DELETE", PODS.path(*key_of(pod)), {}, options, False)

    async def finalize(self, namespace: Manifest) -> None:
        others = [name for name in namespace["spec"]["finalizers"] if name != "kubernetes"]
        path = f"{NAMESPACES.path(*key_of(namespace))}/finalize"
        await self._write("PUT", path, {}, namespace | {"spec": {"finalizers": others}}, False)


Step = Callable[[NodeClient, Manifest], Awaitable[float | None]]
"""Brings one object forward, and may return the seconds after which to be called again."""


class Controller:
    """Calls `step` with the latest form of each object, one call at a time for each."""

    def __init__(self, client: NodeClient, api: Api, step: Step, fields: str | None = None) -> None:
        self._client, self._api, self._step, self._fields = client, api, step, fields
        self.objects: dict[Key, Manifest] = {}
        self._changed: dict[Key, asyncio.Event] = {}
        """Holds a key for as long as a task works on that object."""

    async def run(self) -> None:
        async with asyncio.TaskGroup() as self._workers:
            while True:
                try:
                    await self._follow()
                except KubewrightError as error:
                    logging.warning("watching %s: %s", self._api.plural, error)
                    await asyncio.sleep(RETRY_SECONDS)

    async def _follow(self) -> None:
        async for event in self._client.watch(self._api, "", fields=self._fields):
            if isinstance(event, Listing):
                self.objects.clear()
                for live in event.items:
                    self._notice(live)
            elif event.type == "DELETED":
                self.objects.pop(key_of(event.object), None)
            else:
                self._notice(event.object)

    def _notice(self, live: Manifest) -> None:
        live["metadata"].pop("managedFields", None)
        self.objects[key := key_of(live)] = live
        if key not in self._changed:
            self._changed[key] = asyncio.Event()
            self._workers.create_task(self._work(key))
        self._changed[key].set()

    async def _work(self, key: Key) -> None:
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
            return await self._step(self._client, live)
        except Exception as error:  # One odd object must not stop the node.
            if not (isinstance(error, ApiError) and error.status in (404, 409)):
                logging.warning("%s %s: %r", self._api.kind, key_of(live), error)
            return RETRY_SECONDS
