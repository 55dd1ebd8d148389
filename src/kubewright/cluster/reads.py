"""Reading objects where the user's rights may be narrow, and reading many objects in few requests."""

import asyncio
import time
from collections.abc import Collection

from kubewright.graph.identity import Key
from kubewright.graph.values import Manifest
from kubewright.kube.client import Client
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.tools.tasks import gather_all

_FEW_NAMESPACES = 4
_FEW_OBJECTS = 16
_POLL_SECONDS = 0.25


async def get_if_allowed(client: Client, api: Api, namespace: str, name: str) -> Manifest | None:
    try:
        return await client.get(api, namespace, name)
    except ApiError as error:
        if error.status == 403:
            return None
        raise


async def list_if_allowed(
    client: Client, api: Api, namespaces: Collection[str], *, labels: str | None = None, metadata_only: bool = False
) -> list[Manifest] | None:
    """The objects in these namespaces, and maybe in others. None if they cannot be listed."""

    async def list_one(namespace: str) -> list[Manifest] | None:
        try:
            return (await client.list(api, namespace, labels=labels, metadata_only=metadata_only)).items
        except ApiError as error:
            if error.status in (403, 405):
                return None
            raise

    if len(namespaces) > _FEW_NAMESPACES and (everywhere := await list_one("")) is not None:
        return everywhere
    parts = await gather_all(map(list_one, namespaces))
    return None if None in parts else [item for part in parts for item in part or ()]


async def await_creation(client: Client, api: Api, namespace: str, name: str, timeout: float) -> Manifest | None:
    """Wait for an object that a controller is about to create. None if it does not come in time."""
    deadline = time.monotonic() + timeout
    while (live := await client.get(api, namespace, name)) is None and time.monotonic() < deadline:
        await asyncio.sleep(_POLL_SECONDS)
    return live


async def read_many(
    client: Client, api: Api, likely_labels: str, keys: list[Key], *, are_new: bool = False
) -> dict[Key, Manifest]:
    """Those of the objects that exist, whoever owns them. `likely_labels` selects most of them in one request.

    With `are_new`, most are expected to be missing, so a few are asked for by name at once.
    """

    async def listed(keys: list[Key], labels: str | None) -> dict[Key, Manifest] | None:
        namespaces = {key.namespace for key in keys}
        items = await list_if_allowed(client, api, namespaces, labels=labels, metadata_only=not labels)
        if items is None:
            return None
        named = {(item["metadata"].get("namespace", ""), item["metadata"]["name"]): item for item in items}
        return {key: item for key in keys if (item := named.get((key.namespace, key.name)))}

    found = (await listed(keys, likely_labels) if len(keys) > (_FEW_OBJECTS if are_new else 1) else None) or {}
    # What lacks the labels is new, or someone else's.
    rest = [key for key in keys if key not in found]
    if len(rest) > _FEW_OBJECTS and (existing := await listed(rest, None)) is not None:
        rest = list(existing)
    objects = await gather_all(client.get(api, key.namespace, key.name) for key in rest)
    return found | {key: live for key, live in zip(rest, objects, strict=True) if live}
