"""What a stack must remember and its state must not hold. It stays in the cluster, wherever state is kept."""

import asyncio
import hmac
import os

import msgspec
from msgspec import Struct

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Json
from kubewright.kube.client import Client
from kubewright.kube.errors import ApiError
from kubewright.state.secrets import SecretSlot
from kubewright.state.store import StackId, Stored

_CACHE = "cache of "


class _Contents(Struct):
    key: bytes
    entries: dict[str, Json] = {}


def output_entry(name: str) -> str:
    """The entry that holds a secret output."""
    return f"output:{name}"


class Vault:
    def __init__(self, slot: SecretSlot, stored: Stored | None, *, is_forbidden: bool = False) -> None:
        self.location = slot.location
        self.is_forbidden = is_forbidden
        """The user may not read it, so it is not known what it holds."""
        self._slot = slot
        self._stored = stored
        self._saving = asyncio.Lock()
        self._used_caches: set[str] = set()
        try:
            self._contents = msgspec.json.decode(stored.data, type=_Contents) if stored else _Contents(os.urandom(32))
        except msgspec.DecodeError:
            raise KubewrightError(f"{slot.location} is not a vault that this version can read") from None

    @staticmethod
    async def open(client: Client, stack: StackId) -> "Vault":
        """Never writes. A vault that is missing, or that the user may not read, has a fresh key and no entries."""
        slot = SecretSlot(client, stack, "vault")
        try:
            return Vault(slot, await slot.read())
        except ApiError as error:
            if error.status == 403:
                return Vault(slot, None, is_forbidden=True)
            raise

    @property
    def is_new(self) -> bool:
        return self._stored is None

    @property
    def unsaved(self) -> bool:
        return self._stored is None or self._encode() != self._stored.data

    def digest(self, data: bytes) -> str:
        """Keyed, so that state does not let anyone test guesses at a secret."""
        return hmac.digest(self._contents.key, data, "sha256")[:12].hex()

    def __contains__(self, name: str) -> bool:
        return name in self._contents.entries

    def get(self, name: str) -> Json:
        return self._contents.entries.get(name)

    def put(self, name: str, value: Json) -> None:
        self._contents.entries[name] = value

    def drop(self, name: str) -> None:
        self._contents.entries.pop(name, None)

    def cached(self, name: str) -> str | None:
        """Text that can be computed again, and is kept only for as long as runs ask for it."""
        self._used_caches.add(_CACHE + name)
        text: str | None = self.get(_CACHE + name)
        return text

    def cache(self, name: str, text: str) -> None:
        self._used_caches.add(_CACHE + name)
        self.put(_CACHE + name, text)

    def drop_unused_caches(self) -> None:
        for name in self._contents.entries.keys() - self._used_caches:
            if name.startswith(_CACHE):
                self.drop(name)

    async def save(self) -> None:
        """Writes only what is new or changed. StateMoved if another run saved since `open`."""
        async with self._saving:
            if self.unsaved:
                data = self._encode()
                self._stored = Stored(data, await self._slot.write(data, self._version))

    async def remove(self) -> None:
        async with self._saving:
            await self._slot.remove(self._version)
            self._stored = None

    def _encode(self) -> bytes:
        return msgspec.json.encode(self._contents, order="deterministic")

    @property
    def _version(self) -> str | None:
        return self._stored.version if self._stored else None
