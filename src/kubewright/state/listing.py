"""Finding the stacks that a namespace, a folder or a bucket holds."""

import re
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Manifest
from kubewright.kube.apis import SECRETS
from kubewright.kube.client import Client
from kubewright.kube.errors import Unreachable
from kubewright.state import document
from kubewright.state.document import State
from kubewright.state.labels import ROLE, owner_of
from kubewright.state.secrets import SecretSlot
from kubewright.state.store import Slot, StackId
from kubewright.tools.tasks import gather_all

_SLUG = re.compile(r"([a-z0-9-]+)\.([a-z0-9-]+)(?:\.[0-9a-f]{12})?")
"""What `StackId.slug` gives."""


class Found(Struct, frozen=True):
    stack: StackId
    """Where the state cannot be read, this is as much as its name or its annotations tell."""
    location: str
    state: State | None = None
    problem: str | None = None
    """Why the state cannot be read."""


async def in_cluster(client: Client, namespace: str) -> list[Found]:
    """The empty namespace stands for all. Raises ApiError if the user may not list its Secrets."""

    async def read_head(head: Manifest) -> Found | None:
        stack, name = owner_of(head), head["metadata"]["name"]
        if name == stack.state_name:
            return await _read(SecretSlot(client, stack, "state"), stack)
        location = f"Secret {stack.namespace}/{name}"
        return Found(
            stack, location, problem=f"the name of {location} does not fit the stack that it is annotated with"
        )

    heads = await client.list(SECRETS, namespace, labels=f"{ROLE}=state", metadata_only=True)
    return [found for found in await gather_all(map(read_head, heads.items)) if found]


async def in_files(path: Path) -> list[Found]:
    """`path` is a folder unless it ends in `.json`."""
    from kubewright.state.file import AnyStateFile, json_files

    if path.suffix.lower() != ".json":
        return await _read_by_slug(json_files(path))
    found = await _read(AnyStateFile(path), StackId("?", "?", ""))
    return [found] if found else []


async def in_bucket(url: str) -> list[Found]:
    from kubewright.state.bucket import json_objects

    return await _read_by_slug(await json_objects(url))


async def _read_by_slug(slots: Mapping[str, Slot]) -> list[Found]:
    """What is not named as a stack's state would be is someone else's."""
    matches = filter(None, map(_SLUG.fullmatch, slots))
    reads = (_read(slots[match[0]], StackId(match[1], match[2], "")) for match in matches)
    return [found for found in await gather_all(reads) if found]


async def _read(slot: Slot, presumed: StackId) -> Found | None:
    """None if the place is empty, as after a `destroy` that has just ended."""
    try:
        if (stored := await slot.read()) is None:
            return None
        state = document.decode(stored.data, slot.location)
    except Unreachable:
        raise
    except KubewrightError as error:
        return Found(
            presumed, slot.location, problem=f"{error.source} {error.message}" if error.source else error.message
        )
    return Found(StackId(state.project, state.stack, presumed.namespace or state.namespace), slot.location, state)
