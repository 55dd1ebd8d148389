"""State in an S3 or Google Cloud Storage bucket, by conditional writes."""

import os
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import timedelta
from typing import TYPE_CHECKING

import msgspec

from kubewright.graph.errors import KubewrightError
from kubewright.state.lock import Lock, Lockable
from kubewright.state.store import Stack, StateMoved, Stored

if TYPE_CHECKING:
    from obstore import PutMode, PutResult
    from obstore.store import GCSCredential, ObjectStore, RetryConfig


class ObjectSlot:
    def __init__(self, bucket: "ObjectStore", url: str, name: str) -> None:
        self._bucket, self._name = bucket, name
        self.location = f"{url.rstrip('/')}/{name}"

    async def read(self) -> Stored | None:
        with _own_errors(self.location):
            try:
                found = await self._bucket.get_async(self._name)
            except FileNotFoundError as error:
                if "NoSuchBucket" in str(error):
                    raise
                return None
            version = _version({"e_tag": found.meta["e_tag"], "version": found.meta["version"]})
            return Stored(bytes(await found.bytes_async()), version)

    async def write(self, data: bytes, expected: str | None) -> str:
        from obstore.exceptions import AlreadyExistsError, PreconditionError

        mode: PutMode = "create" if expected is None else msgspec.json.decode(expected)
        with _own_errors(self.location), suppress(AlreadyExistsError, PreconditionError):
            return _version(await self._bucket.put_async(self._name, data, mode=mode, use_multipart=False))
        # A write that was sent again after a lost reply is refused because of itself.
        if (found := await self.read()) and found.data == data:
            return found.version
        raise StateMoved(self.location)

    async def remove(self, expected: str | None) -> None:
        """Deletes take no condition here, so this looks first, and relies on the lock for the moment between."""
        if found := await self.read():
            if found.version != expected:
                raise StateMoved(self.location)
            with _own_errors(self.location), suppress(FileNotFoundError):
                await self._bucket.delete_async(self._name)


class BucketStore(ObjectSlot, Lockable):
    def __init__(self, url: str, stack: Stack) -> None:
        bucket = _open(url)
        super().__init__(bucket, url, f"{stack.slug}.json")
        self._lock_slot = ObjectSlot(bucket, url, f"{stack.slug}.lock")

    @asynccontextmanager
    async def lock(self, waiting: Callable[[str], None], timeout: float) -> AsyncIterator[Lock]:
        """Some servers that speak S3 ignore conditions. On those, taking the lock a second time succeeds."""
        async with super().lock(waiting, timeout) as lock:
            with suppress(StateMoved):
                await self._lock_slot.remove(await self._lock_slot.write(b"{}", None))
                raise KubewrightError(
                    f"the server of {self.location} ignores conditional writes, so state would not be safe there",
                    remedy="Upgrade it, or choose another place for the state.",
                )
            yield lock


def _open(url: str) -> "ObjectStore":
    try:
        from obstore.store import GCSStore, S3Store
    except ImportError:
        remedy = "In a clone of kubewright, run: pip install '.[buckets]'"
        raise KubewrightError("state in a bucket needs the obstore package", remedy=remedy) from None
    retries: RetryConfig = {"max_retries": 5, "retry_timeout": timedelta(seconds=30)}
    with _own_errors(url):
        if url.startswith("s3://"):
            return S3Store.from_url(url, retry_config=retries)
        if token := os.environ.get("GOOGLE_OAUTH_ACCESS_TOKEN"):
            credential: GCSCredential = {"token": token, "expires_at": None}
            return GCSStore.from_url(url, retry_config=retries, credential_provider=lambda: credential)
        return GCSStore.from_url(url, retry_config=retries)


def _version(result: "PutResult") -> str:
    return msgspec.json.encode({key: mark for key, mark in result.items() if mark}, order="sorted").decode()


@contextmanager
def _own_errors(location: str) -> Iterator[None]:
    from obstore.exceptions import BaseError

    try:
        yield
    except (BaseError, OSError, ValueError) as error:
        cause = str(error).partition("\n\nDebug source")[0]
        remedy = "Check that the bucket exists, and that the environment holds credentials that may use it."
        raise KubewrightError(f"cannot use {location}: {cause}", remedy=remedy) from None
