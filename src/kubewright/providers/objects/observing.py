"""Reading many live objects in few requests."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Collection

from kubewright.graph.identity import Key
from kubewright.graph.values import Manifest
from kubewright.kube.client import Client
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.providers.cluster import Cluster
from kubewright.providers.context import gather_all

_FEW_NAMESPACES = 4
_FEW_OBJECTS = 16
_POLL_SECONDS = 0.25


async def read_live(wanted: dict[Key, tuple[Cluster, Api]], likely: str = "") -> dict[Key, Manifest]:
    """Those of the objects that exist, whoever owns them. A failed read raises; it never counts as absent.

    `likely` selects most of them, if they lack the stack's label.
    """
    by_kind: dict[tuple[Cluster, Api], list[Key]] = defaultdict(list)
    for key, place in wanted.items():
        by_kind[place].append(key)
    found = await gather_all(_read_kind(cluster, api, keys, likely) for (cluster, api), keys in by_kind.items())
    return {key: live for part in found for key, live in part.items()}


async def list_in(
    client: Client, api: Api, namespaces: Collection[str], *, labels: str | None = None, metadata_only: bool = False
) -> list[Manifest] | None:
    """The objects in these namespaces, and maybe in others. None if they cannot be listed."""

    async def listed(namespace: str) -> list[Manifest] | None:
        try:
            return (await client.list(api, namespace, labels=labels, metadata_only=metadata_only)).items
        except ApiError as error:
            if error.status in (403, 405):
                return None
            raise

    if len(namespaces) > _FEW_NAMESPACES and (everywhere := await listed("")) is not None:
        return everywhere
    parts = await gather_all(map(listed, namespaces))
    return None if None in parts else [item for part in parts for item in part or ()]


async def existing(client: Client, api: Api, namespace: str, name: str, timeout: float) -> Manifest | None:
    """An object that a controller is about to make, or None if it does not come in time."""
    deadline = time.monotonic() + timeout
    while (live := await client.get(api, namespace, name)) is None and time.monotonic() < deadline:
        await asyncio.sleep(_POLL_SECONDS)
    return live


async def _read_kind(cluster: Cluster, api: Api, keys: list[Key], likely: str) -> dict[Key, Manifest]:
    async def listed(keys: list[Key], labels: str | None) -> dict[Key, Manifest] | None:
        items = await list_in(
            cluster.client, api, {key.namespace for key in keys}, labels=labels, metadata_only=not labels
        )
        if items is None:
            return None
        named = {(item["metadata"].get("namespace", ""), item["metadata"]["name"]): item for item in items}
        return {key: item for key in keys if (item := named.get((key.namespace, key.name)))}

    found = (await listed(keys, likely or cluster.selector) if len(keys) > 1 else None) or {}
    # What lacks the stack's label is new, or someone else's.
    rest = [key for key in keys if key not in found]
    if len(rest) > _FEW_OBJECTS and (existing := await listed(rest, None)) is not None:
        rest = list(existing)
    objects = await gather_all(cluster.client.get(api, key.namespace, key.name) for key in rest)
    return found | {key: live for key, live in zip(rest, objects, strict=True) if live}
