"""Asking the server what a write would make of an object."""

from collections.abc import Collection

from msgspec import Struct

from kubewright.cluster import writes
from kubewright.graph.values import Manifest
from kubewright.kube.client import Client
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.ssa import errors, managers
from kubewright.ssa.errors import Conflict


class Conflicts(Struct, frozen=True):
    fields: tuple[Conflict, ...]
    """The fields that another manager applies. Taking them needs consent."""
    force: bool
    """Whether the apply must be forced. Where it need not be, a conflict that arises later stops it."""


async def find_conflicts(
    client: Client, api: Api, manifest: Manifest, live: Manifest, manager: str, yielding: Collection[str]
) -> Conflicts:
    """Fields that others set by an update are drift, and are taken back. Those that others apply are conflicts.

    The `yielding` managers give up their fields without a conflict.
    """
    rivals = managers.appliers(live) - {manager, *yielding}
    if not rivals:
        return Conflicts((), force=True)
    try:
        await writes.update(client, api, manifest, live, manager, dry_run=True)
    except ApiError as error:
        # Any other error comes again in the forced dry-run, which the caller makes next.
        found = errors.conflicts(error)
        return Conflicts(tuple(conflict for conflict in found if conflict.manager in rivals), force=bool(found))
    return Conflicts((), force=False)


async def dry_run_create(client: Client, api: Api, manifest: Manifest, manager: str) -> None:
    """Raise unless the server would create this object once its name is free. The name is the last thing it checks."""
    try:
        await client.create(api, manifest, manager=manager, dry_run=True)
    except ApiError as error:
        if error.reason != "AlreadyExists":
            raise


async def dry_run_update(client: Client, api: Api, before: Manifest, after: Manifest, manager: str) -> Manifest:
    """Sent as a JSON Patch, because an update names a resourceVersion, which a busy object would outrun."""
    metadata, patch = before["metadata"], writes.replacement_patch(before, after)
    namespace, name = metadata.get("namespace", ""), metadata["name"]
    result = await client.patch(api, namespace, name, patch, manager=manager, dry_run=True)
    result["metadata"]["managedFields"] = metadata.get("managedFields", [])
    return result
