"""Applying a manifest: by server-side apply or, where that cannot express it, by an update with the same effect."""

import asyncio
from collections.abc import Collection

from kubewright.cluster import managed_fields
from kubewright.graph.errors import KubewrightError
from kubewright.graph.kinds import is_built_in
from kubewright.graph.values import Json, Manifest
from kubewright.kube.client import Client
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.ssa import additions, errors, local_apply, managers
from kubewright.ssa.fields import Leaf

_DECLARED_METADATA = ("labels", "annotations", "finalizers", "ownerReferences")


def create_only(manifest: Manifest) -> Manifest:
    """No object has this resourceVersion, so an apply of the result either creates the object or answers 409."""
    return manifest | {"metadata": manifest["metadata"] | {"resourceVersion": "1"}}


async def create(client: Client, api: Api, manifest: Manifest, manager: str, *, dry_run: bool = False) -> Manifest:
    """Create the object, with the manager as the applier of its fields. One that exists is answered with 409."""
    try:
        sent = manifest if dry_run else create_only(manifest)
        return await client.apply(api, sent, manager=manager, dry_run=dry_run)
    except ApiError as error:
        if not errors.cannot_key_list(error):
            raise
    created = await client.create(api, manifest, manager=manager, dry_run=dry_run)
    _require_tracking(created)
    return await _as_applied(client, api, manifest, created, manager, dry_run)


async def update(
    client: Client,
    api: Api,
    manifest: Manifest,
    live: Manifest,
    manager: str,
    *,
    former: Collection[str] = (),
    removing: Collection[Leaf] = (),
    force: bool = False,
    dry_run: bool = False,
) -> Manifest:
    """Apply the manifest to an existing object. The `former` managers' fields count as the manager's own.

    `removing` names fields that people added. They go in the same write, so a workload rolls out only once.
    """
    owners = {manager, *former}
    if not (removing or local_apply.is_needed(manifest, live, manager, owners)):
        try:
            return await client.apply(api, manifest, manager=manager, force=force, dry_run=dry_run)
        except ApiError as error:
            if not (errors.cannot_key_list(error) or errors.is_owned_in_other_version(error)):
                raise
    metadata, pauses = live["metadata"], iter(managed_fields.PAUSES_AFTER_CONFLICT)
    namespace, name = metadata.get("namespace", ""), metadata["name"]
    while True:
        if not dry_run:
            live = await client.get(api, namespace, name) or live
            if live["metadata"]["uid"] != metadata["uid"]:
                raise ApiError(409, "Conflict", "it was deleted and created again")
        before = additions.removed_from(live, removing)
        after = local_apply.applied(manifest, before, owners)
        if not force and (found := local_apply.conflicts(before, after, manager)):
            raise errors.conflict_error(found)
        patch = replacement_patch(live, after, with_status="status" in manifest)
        if (entries := _in_version(live, api)) is not None:
            patch.append({"op": "add", "path": "/metadata/managedFields", "value": entries})
        if not dry_run:
            version = live["metadata"]["resourceVersion"]
            patch.append({"op": "replace", "path": "/metadata/resourceVersion", "value": version})
        try:
            written = await client.patch(api, namespace, name, patch, manager=manager, dry_run=dry_run, strict=True)
        except ApiError as error:
            if error.status != 409 or (pause := next(pauses, None)) is None:
                raise
            await asyncio.sleep(pause)
        else:
            if managers.entries(live):
                _require_tracking(written)
            return await _as_applied(client, api, manifest, written, manager, dry_run, removing)


def replacement_patch(before: Manifest, after: Manifest, *, with_status: bool = False) -> list[Json]:
    """A JSON Patch that sets all that a manifest can declare. Unlike an update, it needs no resourceVersion."""
    left_out = ("metadata",) if with_status else ("metadata", "status")
    parts = {name: after.get(name) for name in {**before, **after} if name not in left_out}
    values = {name.replace("~", "~0").replace("/", "~1"): value for name, value in parts.items()}
    values |= {f"metadata/{name}": after["metadata"].get(name) for name in _DECLARED_METADATA}
    patch: list[Json] = [{"op": "add", "path": f"/{path}", "value": value} for path, value in values.items()]
    return patch + [{"op": "remove", "path": f"/{path}"} for path, value in values.items() if value is None]


def _in_version(live: Manifest, api: Api) -> list[Manifest] | None:
    """A custom resource's entries, moved to this version. The server cannot track a field that an older one lacks."""
    entries = live["metadata"].get("managedFields", ())
    if is_built_in(api.group) or all(entry["apiVersion"] == api.api_version for entry in entries):
        return None
    return managers.merge_entries(entry | {"apiVersion": api.api_version} for entry in entries)


def _require_tracking(written: Manifest) -> None:
    """The server drops all managedFields of an object in which it cannot key an item, and no apply works afterwards."""
    if not managers.entries(written):
        raise KubewrightError(
            "an item of one of its lists lacks its key, so Kubernetes cannot track who owns its fields",
            remedy="Give each item its key, such as `name`, or remove the empty item.",
        )


async def _as_applied(
    client: Client,
    api: Api,
    manifest: Manifest,
    written: Manifest,
    manager: str,
    dry_run: bool,
    removed: Collection[Leaf] = (),
) -> Manifest:
    def entries(current: Manifest) -> list[Manifest]:
        return additions.released(local_apply.managed_fields(manifest, current, manager), removed)

    if dry_run:
        return written | {"metadata": written["metadata"] | {"managedFields": entries(written)}}
    return await managed_fields.rewrite(client, api, written, manager, entries)
