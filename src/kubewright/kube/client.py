"""The API client of one cluster: `Reader`, plus the requests that write."""

from collections.abc import AsyncGenerator, Callable
from copy import copy
from typing import Self

import msgspec

from kubewright.graph.errors import KubewrightError
from kubewright.graph.values import Json, Manifest, dig
from kubewright.kube.config import Connection
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.kube.reader import Listing, Reader, WatchEvent
from kubewright.kube.requests import APPLY_PATCH, Request
from kubewright.manifest.serializer import to_json

__all__ = ["Client", "Listing", "WatchEvent"]


class Client(Reader):
    def __init__(
        self,
        connection: Connection,
        warn: Callable[[str], None],
        before_write: Callable[[], None] | None = None,
        spare_connections: int = 0,
    ) -> None:
        super().__init__(connection, warn, spare_connections)
        self.before_write = before_write
        """Called before each attempt at a write that is not a dry-run. It raises to stop the write."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._session.close()

    def urgent(self) -> Self:
        """Return a view of this client for renewing a lock. Its gets and writes skip the queue and `before_write`."""
        view = copy(self)
        view._urgent, view.before_write = True, None
        return view

    async def apply(
        self, api: Api, manifest: Manifest, *, manager: str, force: bool = False, dry_run: bool = False
    ) -> Manifest:
        query = _strict_query(manager) | ({"force": "true"} if force else {})
        path = api.path(*_namespace_and_name(manifest))
        return await self._write("PATCH", path, query, manifest, dry_run, APPLY_PATCH)

    async def create(self, api: Api, manifest: Manifest, *, manager: str, dry_run: bool = False) -> Manifest:
        path = api.collection(_namespace_and_name(manifest)[0])
        return await self._create_or_update("POST", path, api, manifest, manager, dry_run)

    async def update(self, api: Api, manifest: Manifest, *, manager: str) -> Manifest:
        """Replace the object. If the manifest has a `metadata.resourceVersion` that is stale, this fails with 409."""
        return await self._create_or_update(
            "PUT", api.path(*_namespace_and_name(manifest)), api, manifest, manager, False
        )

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
        strict: bool = False,
    ) -> Manifest:
        """Send a dict as a merge patch, or a list as a JSON Patch. With `strict`, an unknown field is an error.

        After a lost reply, a JSON Patch is retried only if it pins the resourceVersion.
        """
        if isinstance(patch, dict):
            content_type, repeatable = "application/merge-patch+json", True
        else:
            content_type = "application/json-patch+json"
            repeatable = any(step["path"] == "/metadata/resourceVersion" for step in patch)
        path = api.path(namespace, name) + (subresource and f"/{subresource}")
        query = _strict_query(manager) if strict else {"fieldManager": manager}
        return await self._write("PATCH", path, query, patch, dry_run, content_type, repeatable)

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
        """Return the object if it is still terminating, or None if it is gone or its name now has another UID."""
        preconditions = {"uid": uid} | ({"resourceVersion": resource_version} if resource_version else {})
        # When a delete has a body, the server ignores the options in its query.
        options = {
            "preconditions": preconditions,
            "propagationPolicy": propagation,
            "dryRun": ["All"] if dry_run else [],
        }
        try:
            response = await self._write("DELETE", api.path(namespace, name), {}, options, dry_run)
        except ApiError as error:
            if error.says_missing(name) or (error.status == 409 and "UID in" in error.message):
                return None
            raise
        return response if _is_terminating(response) else None

    async def own_user_name(self) -> str | None:
        """Who the server takes this client for. None if it does not say."""
        review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
        request = Request(
            "POST", f"/apis/{review['apiVersion']}/selfsubjectreviews", {}, to_json(review), optional=True
        )
        try:
            name: str | None = dig(await self._send_json(request), "status", "userInfo", "username")
        except KubewrightError:
            return None
        return name

    async def relay(self, request: Request) -> bytes | AsyncGenerator[bytes, None]:
        """Send another program's request with this client's credentials and retries. A watch returns its chunks."""
        if request.query.get("watch") == "true":
            return await self._session.open_stream(request)
        guard = self.before_write if request.writes else None
        return await self._session.send(msgspec.structs.replace(request, repeatable=not request.writes, guard=guard))

    async def _create_or_update(
        self, method: str, path: str, api: Api, manifest: Manifest, manager: str, dry_run: bool
    ) -> Manifest:
        """After a lost reply, the retry may conflict with the first attempt. Read the object back to find out."""
        namespace, name = _namespace_and_name(manifest)
        try:
            return await self._write(method, path, _strict_query(manager), manifest, dry_run, repeatable=bool(name))
        except ApiError as error:
            if error.status == 409 and error.repeated and not dry_run:
                live = await self.get(api, namespace, name)
                if live and _is_own_write(live, manifest, manager):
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
            return await self._send_json(msgspec.structs.replace(request, query=query | {"dryRun": "All"}))
        return await self._send_json(msgspec.structs.replace(request, repeatable=repeatable, guard=self.before_write))


def _strict_query(manager: str) -> dict[str, str]:
    return {"fieldManager": manager, "fieldValidation": "Strict"}


def _namespace_and_name(manifest: Manifest) -> tuple[str, str]:
    return manifest["metadata"].get("namespace", ""), manifest["metadata"].get("name", "")


def _is_terminating(deleted: Manifest) -> bool:
    """Some kinds return the object even when the delete has finished, so look for what delays it."""
    metadata = deleted.get("metadata", {})
    finalizers = metadata.get("finalizers") or dig(deleted, "spec", "finalizers")
    return bool(metadata.get("deletionTimestamp") and (finalizers or metadata.get("deletionGracePeriodSeconds")))


def _is_own_write(live: Manifest, sent: Manifest, manager: str) -> bool:
    """Whether the live object is the result of this manager's request."""
    managers = [entry["manager"] for entry in live["metadata"].get("managedFields", [])]
    metadata = {key: sent["metadata"].get(key) for key in ("uid", "labels", "annotations")}
    if manager not in managers or not _contains(live, sent | {"metadata": metadata}):
        return False
    if "resourceVersion" not in sent["metadata"]:
        return True
    # An update may have removed fields, so the live object must also hold nothing more than was sent.
    return all(_contains(sent.get(key), live[key]) for key in live if key not in ("metadata", "status"))


def _contains(whole: Json, part: Json) -> bool:
    """Whether `whole` has every value of `part`. Empty values may be missing, because the server omits them."""
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(value is None or _contains(whole.get(key), value) for key, value in part.items())
    if isinstance(part, list) and isinstance(whole, list):
        return len(whole) >= len(part) and all(map(_contains, whole, part))
    return bool(whole == part or (whole is None and not part))
