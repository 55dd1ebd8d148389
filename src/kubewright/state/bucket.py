"""State in an S3 or Google Cloud Storage bucket, by conditional writes."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import timedelta
from time import perf_counter
from typing import TYPE_CHECKING, TypeVar

import msgspec

from kubewright.graph.errors import KubewrightError
from kubewright.logs import log_request
from kubewright.state.bucket_credentials import AwsCredentials, GoogleCredentials
from kubewright.state.lock import Lock, Lockable
from kubewright.state.store import StackId, StateMoved, Stored

if TYPE_CHECKING:
    from obstore import PutMode, PutResult
    from obstore.store import ObjectStore, RetryConfig

T = TypeVar("T")
Credentials = AwsCredentials | GoogleCredentials | None


class ObjectSlot:
    """One object in a bucket.

    It makes obstore's blocking calls on a thread of its own. obstore's async calls re-enter Python from native threads,
    which is not safe while the interpreter exits, and the vendors' credential libraries block anyway.
    """

    def __init__(self, bucket: "ObjectStore", credentials: Credentials, url: str, name: str) -> None:
        self._bucket, self._credentials, self._name = bucket, credentials, name
        self._thread = ThreadPoolExecutor(1)
        self.location = f"{url.rstrip('/')}/{name}"

    async def read(self) -> Stored | None:
        def get() -> Stored:
            found = self._bucket.get(self._name)
            version = _version({"e_tag": found.meta["e_tag"], "version": found.meta["version"]})
            return Stored(bytes(found.bytes()), version)

        with _translated_errors(self.location):
            try:
                return await self._request("GET", get)
            except FileNotFoundError as error:
                if "NoSuchBucket" in str(error):
                    raise
                return None

    async def write(self, data: bytes, expected: str | None) -> str:
        from obstore.exceptions import AlreadyExistsError, PreconditionError

        def put() -> str:
            mode: PutMode = "create" if expected is None else msgspec.json.decode(expected)
            return _version(self._bucket.put(self._name, data, mode=mode, use_multipart=False))

        with _translated_errors(self.location), suppress(AlreadyExistsError, PreconditionError):
            return await self._request("PUT", put)
        # A write that is retried after a lost reply conflicts with its own first attempt.
        if (found := await self.read()) and found.data == data:
            return found.version
        raise StateMoved(self.location)

    async def remove(self, expected: str | None) -> None:
        """A delete takes no condition, so this reads first and relies on the lock for the moment in between."""
        if found := await self.read():
            if found.version != expected:
                raise StateMoved(self.location)
            with _translated_errors(self.location), suppress(FileNotFoundError):
                await self._request("DELETE", lambda: self._bucket.delete(self._name))

    async def names_below(self) -> list[str]:
        with _translated_errors(self.location):
            listing = await self._request("GET", lambda: self._bucket.list_with_delimiter(self._name or None))
        return [found["path"] for found in listing["objects"]]

    async def _request(self, method: str, call: Callable[[], T]) -> T:
        def with_credentials() -> T:
            if self._credentials:
                self._credentials()  # Fail here, with the remedy. obstore would bury the error in one of its own.
            return call()

        outcome, started = "no answer", perf_counter()
        try:
            result = await asyncio.get_running_loop().run_in_executor(self._thread, with_credentials)
            outcome = "ok"
            return result
        except Exception as error:
            outcome = type(error).__name__  # obstore does not give the HTTP status.
            raise
        finally:
            log_request(method, self.location, outcome, started)


class BucketStore(ObjectSlot, Lockable):
    def __init__(self, url: str, stack: StackId) -> None:
        bucket, credentials = _connect(url)
        super().__init__(bucket, credentials, url, f"{stack.slug}.json")
        self._lock_slot = ObjectSlot(bucket, credentials, url, f"{stack.slug}.lock")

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


async def json_objects(url: str) -> dict[str, ObjectSlot]:
    """The JSON objects right below a bucket's prefix, by their names without `.json`."""
    bucket, credentials = _connect(url)
    names = await ObjectSlot(bucket, credentials, url, "").names_below()
    return {
        name.removesuffix(".json"): ObjectSlot(bucket, credentials, url, name)
        for name in names
        if name.endswith(".json")
    }


def _connect(url: str) -> tuple["ObjectStore", Credentials]:
    try:
        with _translated_errors(url):
            return _open_bucket(url)
    except ImportError as error:
        remedy = "In a clone of kubewright, run: pip install '.[buckets]'"
        raise KubewrightError(f"state in a bucket needs the {error.name} package", remedy=remedy) from None


def _open_bucket(url: str) -> tuple["ObjectStore", Credentials]:
    from obstore.store import GCSStore, S3Store

    retries: RetryConfig = {"max_retries": 5, "retry_timeout": timedelta(seconds=30)}
    if url.startswith("gs://"):
        google = GoogleCredentials()
        return GCSStore.from_url(url, retry_config=retries, credential_provider=google), google
    if os.environ.get("AWS_ACCESS_KEY_ID"):  # These keys come first in AWS's chain too, and obstore reads them itself.
        return S3Store.from_url(url, retry_config=retries), None
    aws = AwsCredentials()
    return S3Store.from_url(url, config=aws.profile_settings(), retry_config=retries, credential_provider=aws), aws


def _version(result: "PutResult") -> str:
    return msgspec.json.encode({key: value for key, value in result.items() if value}, order="sorted").decode()


@contextmanager
def _translated_errors(location: str) -> Iterator[None]:
    from obstore.exceptions import BaseError

    try:
        yield
    except (BaseError, OSError, ValueError) as error:
        cause = str(error).partition("\n\nDebug source")[0]
        remedy = "Check that the bucket exists, and that your credentials may use it."
        raise KubewrightError(f"cannot use {location}: {cause}", remedy=remedy) from None
