"""The client of one cluster. It adds the writes to `Reader`."""

from collections.abc import AsyncGenerator, Callable
from copy import copy
from typing import Self

import msgspec

from kubewright.graph.values import Json, Manifest, dig
from kubewright.kube.config import Connection
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.kube.reader import Listing, Reader, WatchEvent
from kubewright.kube.requests import Request
from kubewright.manifest.writing import to_json

__all__ = ["Client", "Listing", "WatchEvent"]


class Client(Reader):
    def __init__(
        self, connection: Connection, warn: Callable[[str], None], before_write: Callable[[], None] | None = None
    ) -> None:
        super().__init__(connection, warn)
        self.before_write = before_write
        """Called before each attempt at a real write; may raise."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._session.close()

    def urgent(self) -> Self:
        """This client, for keeping a lock: its gets and writes neither queue nor ask `before_write`."""
        twin = copy(self)
        twin._urgent, twin.before_write = True, None
        return twin

    async def apply(
        self, api: Api, manifest: Manifest, *, manager: str, force: bool = False, dry_run: bool = False
    ) -> Manifest:
        query = _strict(manager) | ({"force": "true"} if force else {})
        path = api.path(*_place(manifest))
        return await self._write("PATCH", path, query, manifest, dry_run, "application/apply-patch+yaml")

    async def create(self, api: Api, manifest: Manifest, *, manager: str, dry_run: bool = False) -> Manifest:
        path = api.collection(_place(manifest)[0])
        return await self._write_once("POST", path, api, manifest, manager, dry_run)

    async def update(self, api: Api, manifest: Manifest, *, manager: str) -> Manifest:
        """With `metadata.resourceVersion`, a compare-and-swap that fails with 409."""
        return await self._write_once("PUT", api.path(*_place(manifest)), api, manifest, manager, False)

    async def patch(
        self,
        api: Api,
        namespace: str,
        name: str,
        patch: dict[str, Json] | list[Json],
        *,
        manager: str,
        dry_run: bool = False,
        subresource: str = "",
    ) -> Manifest:
        """A merge patch, or a JSON Patch. That is sent twice only if it pins the resourceVersion."""
        if isinstance(patch, dict):
            form, repeatable = "application/merge-patch+json", True
        else:
            form = "application/json-patch+json"
            repeatable = any(step["path"] == "/metadata/resourceVersion" for step in patch)
        path = api.path(namespace, name) + (subresource and f"/{subresource}")
        return await self._write("PATCH", path, {"fieldManager": manager}, patch, dry_run, form, repeatable)

    async def delete(
        self,
        api: Api,
        namespace: str,
        name: str,
        *,
        uid: str,
        resource_version: str | None = None,
        propagation: str = "Background",
        dry_run: bool = False,
    ) -> Manifest | None:
        """The object while it lingers; None once it is gone, also where another has taken its name."""
        preconditions = {"uid": uid} | ({"resourceVersion": resource_version} if resource_version else {})
        # Where a delete has a body, the server reads its options from there alone.
        options = {"preconditions": preconditions, "propagationPolicy": propagation, "dryRun": ["All"] * dry_run}
        try:
            answer = await self._write("DELETE", api.path(namespace, name), {}, options, dry_run)
        except ApiError as error:
            if error.says_missing(name) or (error.status == 409 and "UID in" in error.message):
                return None
            raise
        return answer if _lingers(answer) else None

    async def relay(self, request: Request) -> bytes | AsyncGenerator[bytes, None]:
        """Send another program's request as one of the run's own. A watch gives its chunks."""
        if request.query.get("watch") == "true":
            return await self._session.open_stream(request)
        guard = self.before_write if request.writes else None
        return await self._session.send(msgspec.structs.replace(request, repeatable=not request.writes, guard=guard))

    async def _write_once(
        self, method: str, path: str, api: Api, manifest: Manifest, manager: str, dry_run: bool
    ) -> Manifest:
        """A write that, sent again after a lost reply, conflicts with its own first attempt."""
        namespace, name = _place(manifest)
        try:
            return await self._write(method, path, _strict(manager), manifest, dry_run, repeatable=bool(name))
        except ApiError as error:
            if error.status == 409 and error.repeated and not dry_run:
                live = await self.get(api, namespace, name)
                if live and _is_result(live, manifest, manager):
                    return live
            raise

    async def _write(
        self,
        method: str,
        path: str,
        query: dict[str, str],
        body: Json,
        dry_run: bool,
        content_type: str = "application/json",
        repeatable: bool = True,
    ) -> Manifest:
        request = Request(method, path, query, to_json(body), content_type, urgent=self._urgent)
        if dry_run:
            return await self._call(msgspec.structs.replace(request, query=query | {"dryRun": "All"}))
        return await self._call(msgspec.structs.replace(request, repeatable=repeatable, guard=self.before_write))


def _strict(manager: str) -> dict[str, str]:
    return {"fieldManager": manager, "fieldValidation": "Strict"}


def _place(manifest: Manifest) -> tuple[str, str]:
    return manifest["metadata"].get("namespace", ""), manifest["metadata"].get("name", "")


def _lingers(answer: Manifest) -> bool:
    """Some kinds answer a finished delete with the object's last form."""
    metadata = answer.get("metadata", {})
    held = metadata.get("finalizers") or metadata.get("deletionGracePeriodSeconds") or dig(answer, "spec", "finalizers")
    return bool(metadata.get("deletionTimestamp") and held)


def _is_result(live: Manifest, sent: Manifest, manager: str) -> bool:
    managers = [entry["manager"] for entry in live["metadata"].get("managedFields", [])]
    metadata = {key: sent["metadata"].get(key) for key in ("uid", "labels", "annotations")}
    # An update may have meant to remove something, which only an exact comparison shows.
    body = (key for key in live if key not in ("metadata", "status"))
    exact = "resourceVersion" not in sent["metadata"] or all(_holds(sent.get(key), live[key]) for key in body)
    return manager in managers and exact and _holds(live, sent | {"metadata": metadata})


def _holds(live: Json, sent: Json) -> bool:
    """Whether all that was sent is there. The server adds defaults and leaves out what is empty."""
    if isinstance(sent, dict) and isinstance(live, dict):
        return all(value is None or _holds(live.get(key), value) for key, value in sent.items())
    if isinstance(sent, list) and isinstance(live, list):
        return len(live) >= len(sent) and all(map(_holds, live, sent))
    return bool(live == sent or (live is None and not sent))
