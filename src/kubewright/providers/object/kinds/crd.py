"""A CRD that drops a version, whose objects are first migrated out of that version."""

import asyncio
import time
from base64 import b64encode
from hashlib import sha256
from typing import Self

from msgspec.structs import replace

from kubewright.cluster import managed_fields
from kubewright.contracts.steps import Step
from kubewright.contracts.view import ApplyIO
from kubewright.graph.errors import KubewrightError, raise_all
from kubewright.graph.fieldpath import spell
from kubewright.graph.identity import key_of
from kubewright.graph.values import Manifest, dig
from kubewright.graph.words import first_few
from kubewright.kube.client import Client
from kubewright.kube.definitions import apis_of, versions_of
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.providers.object.plan import DryRun, ObjectPlanner
from kubewright.providers.object.target import KindWork, ObjectWrite
from kubewright.ssa.schema import schema_of, unknown_fields
from kubewright.tools.tasks import gather_all

_PROPAGATION_SECONDS = 1.0
"""For a cluster's other API servers to learn what one has confirmed."""


class CrdPlanner(ObjectPlanner):
    async def dry_run(self, live: Manifest, manifest: Manifest) -> DryRun:
        """The server refuses to drop a stored version before the migration, so the interim CRD is what is tried."""
        if (interim := _interim(live, manifest)) is None:
            return await super().dry_run(live, manifest)
        dry_run = await super().dry_run(live, interim)
        spec = dry_run.result["spec"]
        del spec["versions"][len(manifest["spec"]["versions"]) :]
        spec["conversion"] = manifest["spec"].get("conversion") or {"strategy": "None"}
        return dry_run

    async def update(self, live: Manifest) -> Step[ObjectWrite]:
        step = await super().update(live)
        manifest = step.payload.manifest
        raise_all(self._stranded_objects(live, manifest))
        if step.preview is None or (interim := _interim(live, manifest)) is None:
            return step
        dropped = {version["name"] for version in _dropped_versions(live, manifest)}
        stored = [name for name in dig(live, "status", "storedVersions") or () if name in dropped]
        objects, operation = await self._objects_to_migrate(live, manifest, stored), step.own
        if stored:
            note = f"storage migration: its objects ({len(objects)}) are first rewritten as {_storage(manifest)}"
            if self.target.from_chart:
                # The chart's author may count on an operator to convert the objects, and its user did not write this.
                loss = f"the chart drops the stored version {first_few(stored)}; see its upgrade notes"
                operation = replace(operation, losses=(loss,))
        elif stale := [item for item in objects if _managed_versions(item) & dropped]:
            note = (
                f"the managedFields of its objects ({len(stale)}) are first migrated from {first_few(sorted(dropped))}"
            )
        else:
            return step
        step = step.with_own(operation.with_notes(note))
        return replace(step, payload=replace(step.payload, work=Migration(interim)))

    def _stranded_objects(self, live: Manifest, manifest: Manifest) -> list[KubewrightError]:
        """The program's objects in a version that the CRD serves today, and will not."""
        served = [api.api_version for api in apis_of(manifest)]
        going = {(api.api_version, api.kind) for api in apis_of(live) if api.api_version not in served}
        return [
            KubewrightError(
                f"its CRD no longer serves {resource.record.api_version}",
                remedy=f"Write it as {served[0]}." if served else None,
                subject=key,
                source=resource.source,
            )
            for key, resource in (self.view.desired.items() if going else ())
            if (resource.record.api_version, key.kind) in going and key.cluster == self.key.cluster
        ]

    async def _objects_to_migrate(self, live: Manifest, manifest: Manifest, stored: list[str]) -> list[Manifest]:
        """List the CRD's objects. Raises if some may be stored in a dropped version and cannot be rewritten safely."""
        served, objects, obstacle = apis_of(live), [], None
        try:
            if served:
                api = next((api for api in served if api.version == _storage(live)), served[0])
                objects = (await self.client.list(api, "")).items
                obstacle = await self._why_unsafe(live, manifest, api, objects) if stored and objects else None
            else:
                obstacle = "the CRD serves no version in which to read them"
        except ApiError as error:
            obstacle = f"they cannot be rewritten: {error.message}"
        if stored and obstacle:
            raise KubewrightError(
                f"objects may still be stored as {first_few(stored)}, and {obstacle}",
                remedy=f"Keep {first_few(stored)} in the CRD, with `storage: false`, until that is resolved.",
            )
        return objects

    async def _why_unsafe(self, live: Manifest, manifest: Manifest, api: Api, objects: list[Manifest]) -> str | None:
        storage = _storage(manifest) or ""
        if _converts_by_webhook(live) or _converts_by_webhook(manifest):
            if not (_converts_by_webhook(live) and schema_of(live, storage)):
                return f"the webhook that converts them to {storage} is not in use yet"
        else:
            for item in objects:
                key = key_of(item, self.key.cluster)
                lost = [spell(path) for path, _ in unknown_fields(item, schema_of(manifest, storage) or {})]
                if lost and not self.neighbours.declared(key):
                    return f"{key} would lose {first_few(lost)} as {storage}"
        await gather_all(
            self.client.patch(api, key.namespace, key.name, {}, manager=self.manager, dry_run=True)
            for key in map(key_of, objects)
        )
        return None


class Migration(KindWork, frozen=True):
    interim: Manifest
    """The declared CRD with the dropped versions still in it, under which the objects are rewritten."""

    @property
    def is_due(self) -> bool:
        return True

    async def before_write(self, step: Step[ObjectWrite], io: ApplyIO) -> Self:
        """Each part is safe to repeat, and the server refuses to drop a stored version until the last is done."""
        write, client = step.payload, io.cluster(step.key).client
        crds, manager = write.target.api, write.target.manager
        storage, served = _storage(write.manifest), apis_of(write.manifest)
        api = next((api for api in served if api.version == storage), served[0])
        io.reporter(step.key)(f"rewriting its objects as {storage}")
        await client.apply(crds, self.interim, manager=manager, force=write.force)
        await _await_storage_version(client, api, storage, io.timeout(step))
        kept = {f"{api.group}/{version['name']}" for version in versions_of(write.manifest)}
        objects = (await client.list(api, "")).items
        await gather_all(managed_fields.move_to_version(client, api, item, manager, kept) for item in objects)
        status = {"status": {"storedVersions": [storage]}}
        await client.patch(crds, "", step.key.name, status, manager=manager, subresource="status")
        return self


async def _await_storage_version(client: Client, api: Api, storage: str | None, timeout: float) -> None:
    """Discovery tells, by a hash, in which version the server stores a kind."""
    wanted = b64encode(sha256(f"{api.group}/{storage}/{api.kind}".encode()).digest()[:8]).decode()
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        try:
            found = await client.get_json(f"/apis/{api.api_version}")
        except ApiError as error:
            if error.status != 404:
                raise
            found = {}
        if any(resource.get("storageVersionHash") == wanted for resource in found.get("resources", ())):
            return await asyncio.sleep(_PROPAGATION_SECONDS)
        await asyncio.sleep(0.1)
    raise KubewrightError(f"the server did not begin to store its objects as {storage}")


def _storage(crd: Manifest) -> str | None:
    return next((version.get("name") for version in versions_of(crd) if version.get("storage")), None)


def _converts_by_webhook(crd: Manifest) -> bool:
    return bool(dig(crd, "spec", "conversion", "strategy") == "Webhook")


def _dropped_versions(live: Manifest, manifest: Manifest) -> list[Manifest]:
    names = [version.get("name") for version in versions_of(manifest)]
    return [version for version in versions_of(live) if version["name"] not in names]


def _interim(live: Manifest, manifest: Manifest) -> Manifest | None:
    dropped = [version | {"storage": False} for version in _dropped_versions(live, manifest)]
    if not dropped or not apis_of(manifest):
        return None
    return with_versions(manifest, [*manifest["spec"]["versions"], *dropped], live)


def with_versions(manifest: Manifest, versions: list[Manifest], live: Manifest) -> Manifest:
    """Return the CRD with these versions, which still need the live CRD's conversion webhook if it has one."""
    spec = {name: part for name, part in manifest["spec"].items() if name != "conversion"}
    if _converts_by_webhook(live):
        spec["conversion"] = live["spec"]["conversion"]
    return manifest | {"spec": spec | {"versions": versions}}


def _managed_versions(item: Manifest) -> set[str]:
    return {entry["apiVersion"].rpartition("/")[2] for entry in item["metadata"].get("managedFields", ())}
