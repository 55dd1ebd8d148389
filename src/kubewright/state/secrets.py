"""Bytes of any size in Secrets: compressed, split when large, and switched in one write.

The head Secret holds the first part and names the others. Those are written before it, under names that no other
write uses, so a reader sees the old bytes or the new, and never a mixture.
"""

import asyncio
import os
import zlib
from base64 import b64decode, b64encode
from contextlib import suppress

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Manifest, dig
from kubewright.kube.apis import SECRETS
from kubewright.kube.client import Client
from kubewright.state.labels import MANAGER, OWNER, ROLE, new_object, swapping
from kubewright.state.store import Damaged, StackId, StateMoved, Stored

PART_BYTES = 900_000
"""A Secret holds 1 MiB at most."""
_VERSION = "kubewright.dev/version"
_PARTS = "kubewright.dev/parts"
_GZIP = 31


class SecretSlot:
    def __init__(self, client: Client, stack: StackId, role: str) -> None:
        self._client, self._stack, self._role = client, stack, role
        self._name = f"kubewright-{role}.{stack.slug}"
        self._head: Manifest | None = None
        """As last seen, which saves a read before each write."""
        self.location = f"Secret {stack.namespace}/{self._name}"

    async def read(self) -> Stored | None:
        head = await self._read_head()
        while head:
            version = _version(head)
            others = await asyncio.gather(*(self._get(self._part_name(version, n)) for n in range(1, _parts(head))))
            try:
                packed = b"".join(b64decode(dig(secret, "data", "content") or "") for secret in (head, *others))
                return Stored(zlib.decompress(packed, _GZIP), version)
            except zlib.error:
                head = await self._read_head()  # A writer may have switched, and removed the parts, in between.
                if head and _version(head) == version:
                    raise Damaged(
                        f"{self.location} is damaged, or one of its parts is missing",
                        version,
                        remedy="Restore it from a backup, or delete it to start from what is in the cluster.",
                    ) from None
        return None

    async def write(self, data: bytes, expected: str | None) -> str:
        old = self._head if expected else None
        if old is None or _version(old) != expected:
            old = self._expect(await self._read_head() if expected else None, expected)
        packed = zlib.compress(data, 3, _GZIP)
        first, *others = (packed[start : start + PART_BYTES] for start in range(0, len(packed), PART_BYTES))
        version = os.urandom(8).hex()
        # Parts that exist before the switch belong to older writes, or to rivals that lose once ours has won.
        stale = await self._list_parts() if others or (old and _parts(old) > 1) else []
        await asyncio.gather(*(self._create_part(version, n, part) for n, part in enumerate(others, 1)))
        head = self._new_head(first)
        head["metadata"]["annotations"] |= {_VERSION: version, _PARTS: str(1 + len(others))}
        try:
            self._head = await self._switch(head, old)
        except StateMoved:  # A controller may only have added a label, to the old head or to ours.
            found = await self._read_head()
            if not found or _version(found) != version:
                self._head = await self._switch(head, self._expect(found, expected))
        with suppress(KubewrightError):  # The write has succeeded, and a later one deletes what is left.
            await self._delete_all(stale)
        return version

    async def remove(self, expected: str | None) -> None:
        parts, head = await asyncio.gather(self._list_parts(), self._read_head())
        if head:
            self._expect(head, expected)
            await self._delete_all([head])
        await self._delete_all(parts)

    def _new_head(self, content: bytes) -> Manifest:
        return self._secret(self._name, self._role, content)

    def _expect(self, head: Manifest | None, version: str | None) -> Manifest | None:
        if (_version(head) if head else None) != version:
            raise StateMoved(self.location) from None
        return head

    async def _switch(self, head: Manifest, old: Manifest | None) -> Manifest:
        with swapping(self._name, self.location):
            if old is None:
                return await self._client.create(SECRETS, head, manager=MANAGER)
            metadata = {key: value for key, value in old["metadata"].items() if key != "managedFields"}
            for key in ("labels", "annotations"):
                metadata[key] = metadata.get(key, {}) | head["metadata"][key]
            return await self._client.update(SECRETS, head | {"metadata": metadata}, manager=MANAGER)

    async def _read_head(self) -> Manifest | None:
        self._head = await self._get(self._name)
        return self._head

    async def _get(self, name: str) -> Manifest | None:
        return await self._client.get(SECRETS, self._stack.namespace, name)

    def _part_name(self, version: str, number: int) -> str:
        return f"kubewright-{self._role}-part.{self._stack.slug}.{version}-{number}"

    def _secret(self, name: str, role: str, content: bytes) -> Manifest:
        fields = {"type": f"kubewright.dev/{role}", "data": {"content": b64encode(content).decode()}}
        return new_object(SECRETS, name, role, self._stack) | fields

    async def _create_part(self, version: str, number: int, content: bytes) -> None:
        part = self._secret(self._part_name(version, number), f"{self._role}-part", content)
        await self._client.create(SECRETS, part, manager=MANAGER)

    async def _list_parts(self) -> list[Manifest]:
        labels = f"{ROLE}={self._role}-part,{OWNER}={self._stack.slug}"
        return (await self._client.list(SECRETS, self._stack.namespace, labels=labels, metadata_only=True)).items

    async def _delete_all(self, secrets: list[Manifest]) -> None:
        async def delete(metadata: Manifest) -> None:
            name, uid, version = metadata["name"], metadata["uid"], metadata["resourceVersion"]
            with swapping(name, self.location):
                await self._client.delete(SECRETS, self._stack.namespace, name, uid=uid, resource_version=version)

        await asyncio.gather(*(delete(secret["metadata"]) for secret in secrets))


def _version(head: Manifest) -> str:
    return str(dig(head, "metadata", "annotations", _VERSION) or head["metadata"]["uid"])


def _parts(head: Manifest) -> int:
    count = dig(head, "metadata", "annotations", _PARTS) or ""
    return int(count) if count.isdecimal() else 1
