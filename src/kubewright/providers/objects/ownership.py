"""Whose an object is, and how it changes hands."""

from collections.abc import Callable, Collection

from kubewright.graph.errors import KubewrightError
from kubewright.graph.identity import Key
from kubewright.graph.values import Json, Manifest, dig
from kubewright.kube.client import Client
from kubewright.kube.discovery import Api
from kubewright.kube.errors import ApiError
from kubewright.providers.cluster import PART_OF, Cluster
from kubewright.providers.objects import fields
from kubewright.state.document import Record
from kubewright.state.store import Stack

_ATTEMPTS = 5


def label_of(live: Manifest) -> str | None:
    label: str | None = dig(live, "metadata", "labels", PART_OF)
    return label


def is_ours(live: Manifest, record: Record | None, stack: Stack) -> bool:
    """A label alone proves nothing, since controllers copy labels."""
    if label_of(live) not in (None, stack.applyset_id):
        return False
    return bool(record and record.uid == live["metadata"]["uid"]) or fields.owned_by(live, stack.manager) is not None


def owner_of(live: Manifest) -> str:
    """In words."""
    managers = [entry.get("manager", "") for entry in fields.entries(live)]
    for stack in filter(None, map(Stack.of_manager, managers)):
        if stack.applyset_id == label_of(live):
            return f"the stack {stack} (state in namespace {stack.namespace})"
    if release := dig(live, "metadata", "annotations", "meta.helm.sh/release-name"):
        return f"the Helm release {release}"
    return managers[0] if managers else "someone else"


def not_ours(live: Manifest) -> KubewrightError:
    return KubewrightError(
        f"it exists already and belongs to {owner_of(live)}",
        remedy="Pass --adopt to take it over, or give it another name.",
    )


def _split(live: Manifest, manager: str) -> tuple[list[Manifest], list[Manifest]]:
    """The entries that adoption merges into ours, and the rest."""
    taken: list[Manifest] = []
    left: list[Manifest] = []
    for entry in live["metadata"].get("managedFields", ()):
        stack = Stack.of_manager(entry.get("manager", ""))
        whole_stack = stack is not None and stack.manager == entry["manager"] != manager
        (taken if whole_stack or fields.is_deploy_tool(entry) else left).append(entry)
    return taken, left


def former_owners(live: Manifest, manager: str) -> set[str]:
    return {entry["manager"] for entry in _split(live, manager)[0]}


async def preview_adoption(client: Client, api: Api, applied: Manifest, manager: str) -> Manifest:
    """From a forced dry-run, the object once the fields that only its former owners set are gone, or defaulted."""
    taken, left = (fields.union(one.get("fieldsV1", {}) for one in part) for part in _split(applied, manager))
    bare = fields.without(applied, taken, left)
    if bare == applied:
        return applied
    del bare["metadata"]["resourceVersion"]
    patch: list[Json] = [{"op": "replace", "path": "", "value": bare}]
    metadata = applied["metadata"]
    return await client.patch(
        api, metadata.get("namespace", ""), metadata["name"], patch, manager=manager, dry_run=True
    )


async def set_managed_fields(client: Client, api: Api, live: Manifest, managed: list[Json], manager: str) -> Manifest:
    """The server answers 409 if the object has changed since `live`."""
    metadata = live["metadata"]
    patch = [
        {"op": "replace", "path": "/metadata/resourceVersion", "value": metadata["resourceVersion"]},
        # The server ignores an empty list; one empty entry clears it.
        {"op": "add", "path": "/metadata/managedFields", "value": managed or [{}]},
    ]
    return await client.patch(api, metadata.get("namespace", ""), metadata["name"], patch, manager=manager)


async def rewrite(
    client: Client, api: Api, live: Manifest, manager: str, managed: Callable[[Manifest], list[Manifest]]
) -> Manifest:
    """Set the managedFields that `managed` works out from the object, anew if that changes meanwhile."""
    metadata, attempts = live["metadata"], iter(range(_ATTEMPTS - 1))
    while True:
        try:
            return await set_managed_fields(client, api, live, managed(live), manager)
        except ApiError as error:
            again = error.status == 409 and next(attempts, None) is not None
            current = await client.get(api, metadata.get("namespace", ""), metadata["name"]) if again else None
            if not current or current["metadata"]["uid"] != metadata["uid"]:
                raise
            live = current


async def take_over(client: Client, api: Api, live: Manifest, manager: str) -> None:
    """Merge the former owners' fields into ours, so that the next apply removes those that it leaves out."""

    def merged(live: Manifest) -> list[Manifest]:
        taken, left = _split(live, manager)
        owned = fields.union([fields.owned_by(live, manager) or {}, *(entry.get("fieldsV1", {}) for entry in taken)])
        ours = {"manager": manager, "operation": "Apply", "apiVersion": api.api_version, "fieldsType": "FieldsV1"}
        return [ours | {"fieldsV1": owned}, *(entry for entry in left if entry.get("manager") != manager)]

    if former_owners(live, manager):
        await rewrite(client, api, live, manager, merged)


async def move_to_version(client: Client, api: Api, live: Manifest, manager: str, kept: Collection[str]) -> None:
    """Put the entries of versions that are not `kept` into that of `api`. This also stores the object anew."""

    def moved(live: Manifest) -> list[Manifest]:
        entries = live["metadata"].get("managedFields", ())
        return fields.merged(
            one if one["apiVersion"] in kept else one | {"apiVersion": api.api_version} for one in entries
        )

    try:
        await rewrite(client, api, live, manager, moved)
    except ApiError as error:
        if not error.says_missing(live["metadata"]["name"]):
            raise


async def leave_removed_versions(cluster: Cluster, api: Api, key: Key, manager: str) -> None:
    if live := await cluster.client.get(api, key.namespace, key.name):
        served = [one.api_version for one in cluster.discovery.versions(api.group, api.kind)]
        await move_to_version(cluster.client, api, live, manager, served)
