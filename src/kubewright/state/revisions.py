"""Where a stack's revisions are kept: a Secret for each, beside the vault, since they hold the values of Secrets."""

import re
from typing import NamedTuple

from kubewright.kube.apis import SECRETS
from kubewright.kube.client import Client
from kubewright.state.labels import OWNER, ROLE
from kubewright.state.secrets import SecretSlot
from kubewright.state.store import Damaged, StackId, StateMoved
from kubewright.tools.tasks import gather_all

_ROLE = re.compile(r"revision-(\d+)(-part)?")


class RevisionSecret(NamedTuple):
    """A Secret that holds a revision, or a part of a large one."""

    revision: int
    name: str
    uid: str


class RevisionStore:
    """A stack's revisions in one cluster. Only the holder of the stack's lock writes to it."""

    def __init__(self, client: Client, stack: StackId) -> None:
        self._client, self._stack = client, stack
        self._slots: dict[int, SecretSlot] = {}
        self._versions: dict[int, str] = {}

    async def read(self, number: int) -> bytes | None:
        stored = await self._slot(number).read()
        return stored.data if stored else None

    async def write(self, number: int, data: bytes) -> None:
        slot = self._slot(number)
        try:
            self._versions[number] = await slot.write(data, self._versions.get(number))
        except StateMoved:  # The number was used before, by a history that has since been replaced.
            self._versions[number] = await slot.write(data, await _version_in(slot))

    async def contents(self) -> list[RevisionSecret]:
        labels = f"{OWNER}={self._stack.slug}"
        listing = await self._client.list(SECRETS, self._stack.namespace, labels=labels, metadata_only=True)
        return [
            RevisionSecret(int(role[1]), metadata["name"], metadata["uid"])
            for metadata in (secret["metadata"] for secret in listing.items)
            if (role := _ROLE.fullmatch(metadata["labels"].get(ROLE, "")))
        ]

    async def discard(self, items: list[RevisionSecret]) -> None:
        await gather_all(self._client.delete(SECRETS, self._stack.namespace, item.name, uid=item.uid) for item in items)

    async def clear(self) -> None:
        await self.discard(await self.contents())

    def _slot(self, number: int) -> SecretSlot:
        return self._slots.setdefault(number, SecretSlot(self._client, self._stack, f"revision-{number}"))


async def _version_in(slot: SecretSlot) -> str | None:
    try:
        stored = await slot.read()
    except Damaged as error:
        return error.version
    return stored.version if stored else None
