"""The read-only part of the client: discovery, get, list, watch and logs."""

import asyncio
import re
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress

import msgspec
from msgspec import Struct

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Json, Manifest
from kubewright.kube.apis import PODS
from kubewright.kube.config import Connection
from kubewright.kube.discovery import AGGREGATED, Api, Discovery, discover
from kubewright.kube.errors import ApiError, Unreachable
from kubewright.kube.loop_local import LoopLocal
from kubewright.kube.requests import Request
from kubewright.kube.session import Session

PAGE_SIZE = 5000
_MAX_LIST_RESTARTS = 3
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
_LOG_BYTES = 1 << 20


class Listing(Struct):
    items: list[Manifest]
    resource_version: str


class WatchEvent(Struct):
    type: str
    """ADDED, MODIFIED or DELETED."""
    object: Manifest


class Reader:
    def __init__(self, connection: Connection, warn: Callable[[str], None], spare_connections: int = 0) -> None:
        self.connection = connection
        self._session = Session(connection, warn, spare_connections)
        self._urgent = False
        self._discovering = LoopLocal(asyncio.Lock)
        self._discoveries_begun = 0
        self._discovery: Discovery | None = None
        self._discovery_number = 0
        self._asking_version = LoopLocal(asyncio.Lock)
        self._version: dict[str, Json] = {}

    async def discover(self, refresh: bool = False) -> Discovery:
        """Return the cached result or, with `refresh`, one requested after this call. Concurrent callers share it."""
        oldest_accepted = self._discoveries_begun + 1 if refresh else 0
        async with self._discovering.get():
            if self._discovery is None or self._discovery_number < oldest_accepted:
                self._discoveries_begun += 1
                try:
                    self._discovery = await discover(
                        lambda path: self._session.send(Request("GET", path, accept=AGGREGATED)),
                        lambda path: self._session.send(Request("GET", path, optional=True)),
                    )
                except msgspec.DecodeError:
                    raise self._not_kubernetes() from None
                self._discovery_number = self._discoveries_begun
            return self._discovery

    def deprecation(self, api: Api) -> str | None:
        """Return the warning that the server gave when objects of this kind and version were read, if any."""
        root, _, plural = api.collection("").rpartition("/")
        pattern = f"{re.escape(root)}(/namespaces/[^/]+)?/{re.escape(plural)}(/[^/]+)?"
        return next((text for path, text in self._session.deprecations.items() if re.fullmatch(pattern, path)), None)

    async def version(self) -> dict[str, Json]:
        """It is read once, and concurrent callers share it."""
        async with self._asking_version.get():
            self._version = self._version or await self._send_json(Request("GET", "/version"))
            return self._version

    async def get_json(self, path: str, **query: object) -> Json:
        return await self._send_json(Request("GET", path, {key: str(value) for key, value in query.items()}))

    async def get(self, api: Api, namespace: str, name: str) -> Manifest | None:
        try:
            return await self._send_json(Request("GET", api.path(namespace, name), urgent=self._urgent))
        except ApiError as error:
            if error.says_missing(name):
                return None
            raise

    async def list(
        self,
        api: Api,
        namespace: str,
        *,
        labels: str | None = None,
        fields: str | None = None,
        metadata_only: bool = False,
    ) -> Listing:
        query = _selectors(labels, fields) | {"limit": str(PAGE_SIZE)}
        accept = _METADATA_ONLY if metadata_only else "application/json"
        type_fields = {"apiVersion": api.api_version, "kind": api.kind}
        listing, continuation, restarts = Listing([], ""), dict[str, str](), 0
        while True:
            try:
                page = await self._send_json(
                    Request("GET", api.collection(namespace), query | continuation, accept=accept)
                )
            except ApiError as error:
                if error.status != 410 or restarts == _MAX_LIST_RESTARTS:
                    raise
                # The continue token has expired, so start again to get a consistent list.
                listing.items, continuation, restarts = [], {}, restarts + 1
                continue
            if "items" not in page:
                raise self._not_kubernetes()
            for item in page["items"] or ():
                item.update(type_fields)
                listing.items.append(item)
            if not (token := page["metadata"].get("continue")):
                listing.resource_version = page["metadata"].get("resourceVersion", "")
                return listing
            continuation = {"continue": token}

    async def watch(
        self, api: Api, namespace: str, *, labels: str | None = None, fields: str | None = None
    ) -> AsyncGenerator[Listing | WatchEvent, None]:
        """Yield a Listing, then each change, forever. If changes were missed, yield a new Listing."""
        query = _selectors(labels, fields) | {"watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": "60"}
        version: str | None = None
        while True:
            if version is None:
                listing = await self.list(api, namespace, labels=labels, fields=fields)
                version = listing.resource_version
                yield listing
            try:
                request = Request("GET", api.collection(namespace), query | {"resourceVersion": version})
                chunks = await self._session.open_stream(request)
            except ApiError as error:
                if error.status != 410:
                    raise
                version = None
            else:
                async with aclosing(chunks), aclosing(_events(chunks)) as events:
                    async for event in events:
                        if event.type == "ERROR":
                            version = None
                            break
                        version = event.object["metadata"]["resourceVersion"]
                        if event.type != "BOOKMARK":
                            yield event
            await asyncio.sleep(0.1)

    async def logs(self, namespace: str, pod: str, container: str, *, tail: int, previous: bool = False) -> str:
        query = {"container": container, "tailLines": str(tail), "limitBytes": str(_LOG_BYTES)}
        query["previous"] = str(previous).lower()
        request = Request("GET", PODS.path(namespace, pod) + "/log", query, accept="*/*", optional=True)
        return (await self._session.send(request)).decode(errors="replace")

    async def _send_json(self, request: Request) -> Manifest:
        try:
            return msgspec.json.decode(await self._session.send(request), type=Manifest)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise self._not_kubernetes() from None

    def _not_kubernetes(self) -> KubewrightError:
        return KubewrightError(
            f"{self.connection.server} did not answer as a Kubernetes API server does",
            remedy="Check the server's address, and whether a proxy or a login page is in the way.",
        )


def _selectors(labels: str | None, fields: str | None) -> dict[str, str]:
    return {key: value for key, value in (("labelSelector", labels), ("fieldSelector", fields)) if value}


async def _events(chunks: AsyncGenerator[bytes, None]) -> AsyncGenerator[WatchEvent, None]:
    """Parse one event from each line. A dropped connection ends the stream without an error."""
    pending = bytearray()
    with suppress(Unreachable):
        async for chunk in chunks:
            pending += chunk
            if b"\n" in chunk:
                *lines, pending = pending.split(b"\n")
                for line in filter(None, lines):
                    yield msgspec.json.decode(line, type=WatchEvent)
