"""CRDs that drop a version, whose objects are first moved out of it."""

import asyncio
import time
from base64 import b64encode
from hashlib import sha256

from msgspec.structs import replace

from kubewright.graph.errors import KubewrightError, raise_all
from kubewright.graph.fieldpath import spell
from kubewright.graph.identity import key_of
from kubewright.graph.values import Manifest, dig
from kubewright.kube.definitions import apis_of, versions_of
from kubewright.kube.discovery import Api, Discovery
from kubewright.kube.errors import ApiError
from kubewright.providers.base import Step
from kubewright.providers.context import gather_all
from kubewright.providers.objects import ownership, schemas
from kubewright.providers.objects.checking import Check
from kubewright.providers.objects.describing import some

_SETTLING = 1.0
"""Seconds for a cluster's other API servers to learn what one has confirmed."""


def _storage(crd: Manifest) -> str | None:
    return next((one.get("name") for one in versions_of(crd) if one.get("storage")), None)


def _by_webhook(crd: Manifest) -> bool:
    return bool(dig(crd, "spec", "conversion", "strategy") == "Webhook")


class DefinitionCheck(Check):
    _interim: Manifest | None = None
    """The declared CRD with the dropped versions still in it, under which the objects are rewritten."""
    _note = ""

    async def decide(self) -> Step:
        step = await super().decide()
        if step.action != "unchanged":
            raise_all(self._stranded())
            step.change.notes += [self._note] * bool(self._note)
        return step

    def _stranded(self) -> list[KubewrightError]:
        """The program's objects in a version that the CRD serves today, and will not."""
        served = [api.api_version for api in apis_of(self.form)]
        going = {(api.api_version, api.kind) for api in apis_of(self.live or {})}
        return [
            KubewrightError(
                f"its CRD no longer serves {one.record.api_version}",
                remedy=f"Write it as {served[0]}." if served else None,
                subject=key,
                source=one.source,
            )
            for key, one in (self.context.desired.items() if going else ())
            if (one.record.api_version, key.kind) in going
            and one.record.api_version not in served
            and key.cluster == self.key.cluster
        ]

    async def _preview(self, live: Manifest) -> Manifest:
        names = [one.get("name") for one in versions_of(self.form)]
        dropped = [one | {"storage": False} for one in versions_of(live) if one["name"] not in names]
        if not dropped or not apis_of(self.form):
            return await super()._preview(live)
        declared, spec = self.form, self.form["spec"]
        conversion = {"conversion": live["spec"]["conversion"]} if _by_webhook(live) else {}
        interim = {name: part for name, part in spec.items() if name != "conversion"} | conversion
        self.form = self._interim = declared | {"spec": interim | {"versions": [*spec["versions"], *dropped]}}
        try:
            preview = await super()._preview(live)
        finally:
            self.form = declared
        await self._check_migration(live, [str(one["name"]) for one in dropped])
        del preview["spec"]["versions"][len(spec["versions"]) :]
        preview["spec"]["conversion"] = spec.get("conversion") or {"strategy": "None"}
        return preview

    async def _check_migration(self, live: Manifest, dropped: list[str]) -> None:
        stored = [name for name in dropped if name in (dig(live, "status", "storedVersions") or ())]
        # A chart's author may count on an operator to convert the objects, and its user did not write the change.
        if stored and self.record.origin[-1].startswith("Chart:") and not self.context.settings.allow_data_loss:
            raise KubewrightError(
                f"the chart drops the stored version {some(stored)}",
                remedy="Follow the chart's upgrade notes, or pass --allow-data-loss to have its objects rewritten.",
            )
        try:
            items, obstacle = await self._survey(live, bool(stored))
        except ApiError as error:
            items, obstacle = [], f"they cannot be rewritten: {error.message}" if stored else None
        if obstacle:
            raise KubewrightError(
                f"objects may still be stored as {some(stored)}, and {obstacle}",
                remedy=f"Keep {some(stored)} in the CRD, with `storage: false`, until that is put right.",
            )
        if stored:
            self._note = f"storage migration: its objects ({len(items)}) are first rewritten as {_storage(self.form)}"
        elif stale := [item for item in items if _managed_in(item) & set(dropped)]:
            self._note = f"the field ownership of its objects ({len(stale)}) first moves out of {some(dropped)}"
        else:
            self._interim = None

    async def _survey(self, live: Manifest, migrating: bool) -> tuple[list[Manifest], str | None]:
        """The CRD's objects, and why rewriting them would not be safe."""
        served, storage = apis_of(live), _storage(self.form) or ""
        if not served:
            return [], "no version is served to read them by" if migrating else None
        api = next((api for api in served if api.version == _storage(live)), served[0])
        items = (await self.client.list(api, "")).items
        if not (migrating and items):
            return items, None
        if (_by_webhook(live) or _by_webhook(self.form)) and not (
            _by_webhook(live) and schemas.schema_of(live, storage)
        ):
            return items, f"the webhook that converts them to {storage} is not in use yet"
        for item in () if _by_webhook(live) else items:
            key = key_of(item, self.key.cluster)
            lost = [
                spell(path) for path, _ in schemas.unknown_fields(item, schemas.schema_of(self.form, storage) or {})
            ]
            if lost and key not in self.context.desired:
                return items, f"{key} would lose {some(lost)} as {storage}"
        await gather_all(
            self.client.patch(api, key.namespace, key.name, {}, manager=self.manager, dry_run=True)
            for key in map(key_of, items)
        )
        return items, None

    async def prepare(self, step: Step) -> None:
        """Each part is safe to repeat, and the server refuses to drop a stored version until the last is done."""
        if self._interim is None or self.live is None or step.action == "replace":
            return
        storage, served = _storage(self.form), apis_of(self.form)
        api = next((api for api in served if api.version == storage), served[0])
        self.context.reporter(self.key)(f"rewriting its objects as {storage}")
        await self.client.apply(self.api, self._interim, manager=self.manager, force=self.force)
        await self._await_storage(api, self.context.timeout(step))
        kept = {f"{api.group}/{one['name']}" for one in versions_of(self.form)}
        items = (await self.client.list(api, "")).items
        await gather_all(ownership.move_to_version(self.client, api, item, self.manager, kept) for item in items)
        status = {"status": {"storedVersions": [storage]}}
        await self.client.patch(self.api, "", self.key.name, status, manager=self.manager, subresource="status")

    async def _await_storage(self, api: Api, timeout: float) -> None:
        """Discovery tells, by a hash, in which version the server writes a kind."""
        named = f"{api.group}/{_storage(self.form)}/{api.kind}"
        wanted, deadline = b64encode(sha256(named.encode()).digest()[:8]).decode(), time.monotonic() + timeout
        while time.monotonic() < deadline:
            try:
                found = await self.client.get_json(f"/apis/{api.api_version}")
            except ApiError as error:
                if error.status != 404:
                    raise
                found = {}
            if any(one.get("storageVersionHash") == wanted for one in found.get("resources", ())):
                return await asyncio.sleep(_SETTLING)
            await asyncio.sleep(0.1)
        raise KubewrightError(f"the server did not begin to store its objects as {_storage(self.form)}")

    async def finish(self, step: Step, live: Manifest) -> Manifest:
        """What is recorded under a version that has just gone is read and deleted by another."""
        served, discovery = apis_of(live), self.cluster.discovery
        if served and (known := discovery.versions(served[0].group, served[0].kind)):
            others = [api for api in discovery.apis if api not in known]
            fresh = [replace(api, verbs=known[0].verbs) for api in served]
            self.cluster.discovery = Discovery(others + fresh, discovery.broken)
        return live


def _managed_in(item: Manifest) -> set[str]:
    return {entry["apiVersion"].rpartition("/")[2] for entry in item["metadata"].get("managedFields", ())}
