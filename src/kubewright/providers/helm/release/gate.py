"""Holding Helm to the approved plan. Every request of Helm passes through here."""

from collections.abc import AsyncGenerator, Collection, Iterable
from typing import Any, NamedTuple
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

from kubewright.cluster import writes
from kubewright.contracts.steps import Step
from kubewright.contracts.view import ApplyIO
from kubewright.graph.identity import Key, key_of
from kubewright.graph.kinds import CLAIM, CRD, NAMESPACE, VOLUME
from kubewright.graph.statefulsets import deletes_pvcs
from kubewright.graph.values import Manifest, dig
from kubewright.helm import records
from kubewright.helm.hooks import HOOK
from kubewright.kube.errors import ApiError
from kubewright.kube.requests import APPLY_PATCH, Request
from kubewright.manifest.serializer import to_json
from kubewright.providers.helm.release.applies import relay_apply, without_ceded_fields
from kubewright.providers.helm.release.objects import HELM
from kubewright.providers.object import apply
from kubewright.providers.object.ownership import helm_release_of
from kubewright.providers.object.target import ObjectWrite

Body = bytes | AsyncGenerator[bytes, None]


class Address(NamedTuple):
    """An object as a URL names it, whatever the API version."""

    group: str
    plural: str
    namespace: str
    name: str

    @staticmethod
    def of(path: str) -> "Address":
        root, *parts = map(unquote, path.strip("/").split("/"))
        group, parts = ("", parts[1:]) if root == "api" else (parts[0], parts[2:])
        namespace, parts = (parts[1], parts[2:]) if parts[0] == "namespaces" and len(parts) > 2 else ("", parts)
        return Address(group, parts[0], namespace, parts[1] if len(parts) > 1 else "")


def holds_data(live: Manifest) -> bool:
    return deletes_pvcs(live) or key_of(live).group_kind in (CLAIM, VOLUME, NAMESPACE, CRD)


class Gate:
    """Helm may create objects, and change those that the plan saw or that are the release's own.

    It may delete what the plan deletes. To undo a failure it may also delete what it has just created, unless that
    holds data.
    """

    def __init__(
        self,
        step: Step[Any],
        io: ApplyIO,
        object_steps: Iterable[Step[ObjectWrite | None]] = (),
        hook_keys: Collection[Key] = (),
    ) -> None:
        self._io, self._release, self._cluster, self._hook_keys = io, step.key, io.cluster(step.key), hook_keys
        seen = [operation for operation in step.operations if operation.uid and operation.action != "forget"]
        self._writable = {self._address(operation.key, operation.api_version) for operation in seen}
        self._planned_lives = {
            self._address(operation.key, operation.api_version): operation.live
            for operation in seen
            if operation.action in ("update", "unchanged")
        }
        self._deletable = {
            operation.uid for operation in seen if operation.action == "delete" or operation.deletes_live
        }
        self._planned_hooks = {operation.object_key for operation in step.operations if operation.action == "run"}
        self._created: set[str] = set()
        self._own_writes = {
            self._address(own.key, own.record.api_version): own for own in map(_own_write, object_steps) if own
        }
        self.refused_deletes: list[Key] = []

    def _address(self, key: Key, api_version: str) -> Address | None:
        api = self._cluster.served(key, api_version)
        return Address(api.group, api.plural, key.namespace, key.name) if api else None

    async def send(self, request: Request) -> Body:
        relay = self._cluster.client.relay
        if not request.writes:
            return await relay(request)
        address = Address.of(request.path)
        if request.method == "POST":
            return self._note_creation(address, await relay(request))
        if self._is_helms_record(address):
            return await relay(request)
        if request.method == "DELETE":
            return await self._delete(address, request)
        if own := self._own_writes.pop(address, None):
            await apply.write(own, self._io)
        return await (self._write if address in self._writable else self._write_unseen)(address, request)

    async def _write(self, address: Address, request: Request) -> Body:
        planned_live = self._planned_lives.get(address)
        if request.content_type == APPLY_PATCH and request.body:
            return await relay_apply(self._cluster, request, planned_live)
        if request.method == "PATCH" and request.body and planned_live:
            request = replace(request, body=without_ceded_fields(request.body, planned_live))
        return await self._cluster.client.relay(request)

    def _is_helms_record(self, address: Address) -> bool:
        is_secret = address[:3] == ("", "secrets", self._release.namespace)
        return is_secret and address.name.startswith(records.secret_prefix(self._release.name))

    def _note_creation(self, address: Address, reply: Body) -> Body:
        metadata = dig(msgspec.json.decode(reply), "metadata") if isinstance(reply, bytes) else None
        if metadata and "uid" in metadata:
            self._created.add(metadata["uid"])
            self._writable.add(address._replace(name=metadata["name"]))
        return reply

    async def _write_unseen(self, address: Address, request: Request) -> Body:
        """An object that the plan did not see is created, and never taken over."""
        client = self._cluster.client
        if request.content_type == APPLY_PATCH and request.body:
            try:
                body = to_json(writes.create_only(msgspec.json.decode(request.body)))
                return self._note_creation(address, await self._write(address, replace(request, body=body)))
            except ApiError as error:
                if error.status != 409:
                    raise
        live = await client.get_json(request.path)
        if helm_release_of(live) != (self._release.namespace, self._release.name):
            # Helm passes over this answer for crds/ and for its namespace, and fails on it elsewhere.
            raise ApiError(409, "AlreadyExists", f"{key_of(live)}: {apply.created_meanwhile(live).message}")
        return await self._write(address, request)

    async def _delete(self, address: Address, request: Request) -> Body:
        live = await self._cluster.client.get_json(request.path)
        key, uid = key_of(live, self._cluster.name), live["metadata"]["uid"]
        if not self._may_delete(key, live):
            self.refused_deletes.append(key)
            raise ApiError(403, "Forbidden", f"kubewright keeps {key}, because the plan does not delete it")
        options = msgspec.json.decode(request.body or b"{}") | {"preconditions": {"uid": uid}}
        reply = await self._cluster.client.relay(replace(request, body=to_json(options)))
        self._writable.discard(address)
        return reply

    def _may_delete(self, key: Key, live: Manifest) -> bool:
        uid = live["metadata"]["uid"]
        if uid in self._deletable or (uid in self._created and key in self._planned_hooks):
            return True
        is_hook = key in self._hook_keys and dig(live, "metadata", "annotations", HOOK) is not None
        return (uid in self._created or is_hook) and not holds_data(live)


def _own_write(step: Step[ObjectWrite | None]) -> Step[ObjectWrite] | None:
    """What Helm cannot do, such as a replacement, is done in its name at the moment that it writes the object."""
    write = step.payload
    if write is None or not (step.action == "replace" or write.manual_edits or write.work.is_due):
        return None
    target = replace(write.target, manager=HELM, other_owner=None, former=frozenset())
    return Step(step.record, step.operations, replace(write, target=target, force=True), step.resource)
