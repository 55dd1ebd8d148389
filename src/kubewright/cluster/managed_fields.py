"""Rewriting an object's `metadata.managedFields`, which changes who owns its fields and none of its values."""

import asyncio
from collections.abc import Callable, Collection

from kubewright.cluster.cluster import Cluster
from kubewright.graph.identity import Key
from kubewright.graph.values import Json, Manifest
from kubewright.kube.client import Client
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.ssa import managers

PAUSES_AFTER_CONFLICT = (0, 0.05, 0.1, 0.2, 0.5, 1, 2, 4)
"""A controller writes an object's status several times in a row after each change, and would win a race at once."""


async def set_entries(client: Client, api: Api, live: Manifest, entries: list[Json], manager: str) -> Manifest:
    """The server answers 409 if the object has changed since `live`."""
    metadata = live["metadata"]
    patch = [
        {"op": "replace", "path": "/metadata/resourceVersion", "value": metadata["resourceVersion"]},
        # The server ignores an empty list; one empty entry clears it.
        {"op": "add", "path": "/metadata/managedFields", "value": entries or [{}]},
    ]
    return await client.patch(api, metadata.get("namespace", ""), metadata["name"], patch, manager=manager)


async def rewrite(
    client: Client, api: Api, live: Manifest, manager: str, entries_for: Callable[[Manifest], list[Manifest]]
) -> Manifest:
    """Set the entries that `entries_for` computes from the object, and start over if the object changes meanwhile."""
    metadata = live["metadata"]
    for pause in PAUSES_AFTER_CONFLICT:
        try:
            return await set_entries(client, api, live, entries_for(live), manager)
        except ApiError as error:
            if error.status != 409:
                raise
            await asyncio.sleep(pause)
            current = await client.get(api, metadata.get("namespace", ""), metadata["name"])
            if not current or current["metadata"]["uid"] != metadata["uid"]:
                raise
            live = current
    return await set_entries(client, api, live, entries_for(live), manager)


async def move_to_version(client: Client, api: Api, live: Manifest, manager: str, kept: Collection[str]) -> None:
    """Move the entries of API versions that are not `kept` to that of `api`. This also stores the object anew."""

    def moved(current: Manifest) -> list[Manifest]:
        return managers.merge_entries(
            entry if entry["apiVersion"] in kept else entry | {"apiVersion": api.api_version}
            for entry in current["metadata"].get("managedFields", ())
        )

    try:
        await rewrite(client, api, live, manager, moved)
    except ApiError as error:
        if not error.says_missing(live["metadata"]["name"]):
            raise


async def leave_removed_versions(cluster: Cluster, api: Api, key: Key, manager: str) -> None:
    if live := await cluster.client.get(api, key.namespace, key.name):
        served = [version.api_version for version in cluster.discovery.versions(api.group, api.kind)]
        await move_to_version(cluster.client, api, live, manager, served)
