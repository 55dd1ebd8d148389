"""A watch can lag. Its silence shows that no Pod has crashed only once it has caught up with a fresh list."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from kubewright.cluster.waiting.feeds import is_older, uid_of
from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Manifest
from kubewright.kube.apis import PODS
from kubewright.kube.client import Client


class Checkpoint:
    def __init__(self, client: Client, namespace: str, labels: dict[str, str], wake: Callable[[], None]) -> None:
        self._listing = asyncio.create_task(_list(client, namespace, labels))
        self._listing.add_done_callback(lambda _: wake())

    def is_reached(self, seen: list[Manifest]) -> bool:
        """Whether none of the Pods that have been `seen` is older than the server's answer."""
        if not self._listing.done():
            return False
        listed = {uid_of(pod): pod for pod in self._listing.result()}
        return not any(is_older(pod, listed[uid_of(pod)]) for pod in seen if uid_of(pod) in listed)

    def close(self) -> None:
        self._listing.cancel()


async def _list(client: Client, namespace: str, labels: dict[str, str]) -> list[Manifest]:
    with suppress(KubewrightError):
        selector = ",".join(f"{key}={value}" for key, value in labels.items())
        return (await client.list(PODS, namespace, labels=selector)).items
    return []
